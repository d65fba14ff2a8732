import { pairResults } from "../../core/calls.ts";
import type { StreamEvent } from "../../core/events.ts";
import type { JsonValue } from "../../core/json.ts";
import { block, indent, line } from "../format.ts";
import type { Style } from "../style.ts";

const MESSAGE_LINES = 200;
const TOOL_LINES = 12;

/** The conversation in order. Long tool output is cut, and whole in `--json`. */
export function executionLines(events: StreamEvent[] | undefined, style: Style): string[] {
  if (!events?.length) return ["No event was stored with this attempt."];
  const calls = pairResults(events);
  const lines = events.flatMap((event, index) => describe(event, events[calls.get(index) ?? index], style));
  return lines[0] === "" ? lines.slice(1) : lines;
}

function describe(event: StreamEvent, call: StreamEvent | undefined, style: Style): string[] {
  switch (event.type) {
    case "message":
      return [
        "",
        style.bold(event.role === "user" ? style.cyan("user") : "assistant"),
        ...indent(text(event.text, MESSAGE_LINES)),
      ];
    case "thinking":
      return indent(["thinking", ...indent(text(event.text, TOOL_LINES))].map(style.dim));
    case "action.called":
      return indent([
        `${style.cyan("→")} ${line(event.name)} ${style.dim(line(JSON.stringify(event.input ?? null), 400))}`,
      ]);
    case "subagent.called":
      return indent([`${style.cyan("→")} subagent ${line(event.name)}`]);
    case "action.result":
    case "subagent.completed": {
      const status = (event.status === "completed" ? style.green : style.red)(line(event.status));
      const output = event.output === undefined ? [] : indent(text(event.output, TOOL_LINES).map(style.dim));
      return indent([
        `${style.cyan("←")} ${line(call && "name" in call ? call.name : event.callId)} ${status}`,
        ...output,
      ]);
    }
    case "input.requested": {
      const { prompt, display, action, options } = event.request;
      const choices = options?.length ? ` [${options.map(({ id }) => id).join(", ")}]` : "";
      return indent([`${style.yellow("asks:")} ${line((prompt ?? display ?? action ?? "") + choices, 400)}`]);
    }
    case "skill.loaded":
      return indent([style.dim(`skill loaded: ${line(event.skill)}`)]);
    case "error":
      return indent([style.red("error"), ...indent(text(event.message, TOOL_LINES))]);
    default:
      return indent([style.dim(line(event.type))]);
  }
}

function text(value: JsonValue, maxLines: number): string[] {
  return block(typeof value === "string" ? value : JSON.stringify(value ?? null), maxLines, 2000);
}
