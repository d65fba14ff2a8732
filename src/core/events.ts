import type { JsonValue } from "./json.ts";

export type ToolName =
  | "file_read"
  | "file_write"
  | "file_edit"
  | "shell"
  | "web_fetch"
  | "web_search"
  | "glob"
  | "grep"
  | "list_dir"
  | "agent_task"
  | "unknown";

export type ToolStatus = "completed" | "failed" | "rejected";

/** A place in the user's source. `file` is relative to the project. */
export interface SourceLocation {
  file: string;
  line: number;
  column?: number;
  /** Where this place is in a function of the user's own: the calls that led to it, innermost first. */
  callers?: SourceLocation[];
}

export interface Truncation {
  path: string;
  originalBytes: number;
}

export interface InputRequest {
  id?: string;
  prompt?: string;
  display?: string;
  action?: string;
  input?: JsonValue;
  options?: { id: string; label?: string }[];
}

export type StreamEvent = { truncated?: Truncation[] } & (
  | { type: "message"; role: "assistant" | "user"; text: string; loc?: SourceLocation }
  | { type: "action.called"; callId: string; name: string; input: JsonValue; tool?: ToolName }
  | { type: "action.result"; callId: string; status: ToolStatus; output?: JsonValue }
  | { type: "skill.loaded"; skill: string; callId?: string }
  | { type: "subagent.called"; callId: string; name: string; remoteUrl?: string }
  | { type: "subagent.completed"; callId: string; status: "completed" | "failed"; output?: JsonValue }
  | { type: "input.requested"; request: InputRequest }
  | { type: "thinking"; text: string }
  | { type: "compaction"; reason?: string }
  | { type: "error"; message: string }
);

export function assistantTexts(events: readonly StreamEvent[]): string[] {
  const texts: string[] = [];
  for (const event of events) if (event.type === "message" && event.role === "assistant") texts.push(event.text);
  return texts;
}

/** The last assistant message that is not blank. */
export function lastReply(events: readonly StreamEvent[]): string {
  return assistantTexts(events).findLast((text) => text.trim() !== "") ?? "";
}
