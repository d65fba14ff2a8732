import type { StreamEvent, ToolStatus } from "../core/events.ts";
import type { JsonValue } from "../core/json.ts";
import { jsonOf, parseJson, stringOf } from "../core/wire.ts";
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

/** For an agent that has no tool for skills, and reads the file. `subject` is the path or the command. */
export function skillRead(callId: string, subject: unknown): StreamEvent[] {
  const skill = stringOf(subject)?.match(/\bskills\/([\w.-]+)\/SKILL\.md/)?.[1];
  return skill ? [{ type: "skill.loaded", skill, callId }] : [];
}

/** A model's arguments for a tool. When they are not JSON they stay text. */
export function parseArguments(written: unknown): JsonValue {
  return typeof written === "string" ? (parseJson(written || "{}") ?? written) : jsonOf(written);
}
