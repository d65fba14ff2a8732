import { type ConversationTurn, describeFile, type Entry, nameOf, type Prompt } from "../../results/conversation.ts";
import { block, indent, line } from "../format.ts";
import type { Style } from "../style.ts";

const MESSAGE_LINES = 200;
const TOOL_LINES = 12;

/** The conversation in order. Long tool output is cut, and whole in `--json`. */
export function executionLines(turns: ConversationTurn[], style: Style): string[] {
  if (turns.length === 0) return ["No event was stored with this attempt."];
  const linesOf = (turn: ConversationTurn): string[] => [
    "",
    style.dim(`── ${line(turn.title)}`) + statusOf(turn, style),
    ...turn.entries.flatMap((entry) => describe(entry, style)),
  ];
  return turns.flatMap(linesOf).slice(1);
}

function statusOf({ status = "completed" }: ConversationTurn, style: Style): string {
  return status === "completed" ? "" : ` ${(status === "waiting" ? style.yellow : style.red)(line(status))}`;
}

function describe(entry: Entry, style: Style): string[] {
  switch (entry.type) {
    case "prompt":
      return ["", ...promptLines(entry, style)];
    case "reply":
      return ["", style.bold("assistant"), ...indent(text(entry.text, MESSAGE_LINES))];
    case "data":
      return ["", style.bold("data"), ...indent(text(JSON.stringify(entry.data, null, 2), MESSAGE_LINES))];
    case "user.ended":
      return ["", style.cyan(`simulated user: ${entry.outcome}`), ...indent(text(entry.reasons).map(style.dim))];
    case "thinking":
      return indent(["thinking", ...indent(text(entry.text))].map(style.dim));
    case "call": {
      const input = entry.isSubagent ? "" : ` ${style.dim(line(JSON.stringify(entry.input ?? null), 400))}`;
      const note = entry.isAnswered ? "" : style.yellow(" (no result)");
      return indent([`${style.cyan("→")} ${line(nameOf(entry))}${input}${note}`]);
    }
    case "result": {
      const status = (entry.status === "completed" ? style.green : style.red)(line(entry.status));
      const output = entry.output === undefined ? [] : indent(text(entry.output).map(style.dim));
      return indent([`${style.cyan("←")} ${line(nameOf(entry))} ${status}`, ...output]);
    }
    case "input.requested": {
      const { prompt, display, action, options } = entry.request;
      const choices = options?.length ? ` [${options.map(({ id }) => id).join(", ")}]` : "";
      return indent([`${style.yellow("asks:")} ${line((prompt ?? display ?? action ?? "") + choices, 400)}`]);
    }
    case "skill.loaded":
      return indent([style.dim(`skill loaded: ${line(entry.skill)}`)]);
    case "error":
      return indent([style.red("error"), ...indent(text(entry.message))]);
    default:
      return indent([style.dim(line(entry.type))]);
  }
}

function promptLines({ text: said, files = [], responses, simulated }: Prompt, style: Style): string[] {
  const speaker = simulated ? "simulated user" : responses ? "user answers" : "user";
  return [
    style.bold(style.cyan(speaker)),
    ...indent(said ? text(said, MESSAGE_LINES) : []),
    ...indent(files.map((file) => style.dim(`attached: ${line(describeFile(file))}`))),
  ];
}

function text(value: unknown, maxLines = TOOL_LINES): string[] {
  return block(typeof value === "string" ? value : JSON.stringify(value ?? null), maxLines, 2000);
}
