import type { StreamEvent, ToolStatus } from "../core/events.ts";
import type { JsonValue } from "../core/json.ts";
import { canonicalTool } from "./tool-names.ts";

export function called(callId: string, name: string, input: JsonValue, tool = canonicalTool(name)): StreamEvent {
  return { type: "action.called", callId, name, input, tool };
}

export function resulted(callId: string, status: ToolStatus, output?: JsonValue): StreamEvent {
  return { type: "action.result", callId, status, ...(output !== undefined && { output }) };
}

/** Nothing for empty text. */
export function said(text: unknown): StreamEvent[] {
  return typeof text === "string" && text !== "" ? [{ type: "message", role: "assistant", text }] : [];
}

export function thought(text: unknown): StreamEvent[] {
  return typeof text === "string" && text !== "" ? [{ type: "thinking", text }] : [];
}
