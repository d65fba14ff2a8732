import type { StreamEvent } from "../../core/events.ts";
import { isRecord, type JsonValue } from "../../core/json.ts";
import { chatCompletionUsage } from "../../core/token-counts.ts";
import { sumUsage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, stringOf, textOfContent, type Fields } from "../../core/wire.ts";
import { called, parseArguments, resulted, said, skillRead } from "../make-events.ts";
import { codingTool } from "../tool-names.ts";
import { Transcript, failureIn, statusIn, type Exit, type Failure } from "./transcript.ts";

interface Call {
  id: string;
  name: string;
  input: JsonValue;
}

/** The entries of a tape, which is bub's record of a session. */
export class BubTranscript extends Transcript {
  /** Results name no call, and come in the order of these. */
  #waiting: Call[] = [];
  #callCount = 0;
  #hasEntries = false;
  /** The last error, unless the model has answered since. */
  #error: string | undefined;
  #lastStderrLine = "";

  override noteStderr(lines: string): void {
    this.#lastStderrLine = lines.trim().split("\n").at(-1) || this.#lastStderrLine;
  }

  /** No entry ends a turn. */
  override end(exit?: Exit): StreamEvent[] {
    this.ended = exit?.exitCode === 0 && this.#hasEntries;
    // The last line of a Python traceback is its error.
    const crash = exit?.exitCode ? failureOf(this.#lastStderrLine) : undefined;
    if (this.#error !== undefined) this.failure = failureOf(this.#error);
    else if (crash?.by === "service") this.failure = crash;
    return [];
  }

  protected read({ kind, payload }: Fields): StreamEvent[] {
    this.#hasEntries = true;
    const fields = fieldsOf(payload);
    switch (kind) {
      case "message":
        return fields.role === "assistant" ? this.#answer(fields) : [];
      case "tool_call":
        return [...this.#answer(fields), ...this.#calls(itemsOf(fields.calls))];
      case "tool_result":
        return (Array.isArray(fields.results) ? fields.results : []).flatMap((result) => this.#result(result));
      case "event":
        if (fields.name === "run")
          this.usage = sumUsage([this.usage, chatCompletionUsage(fieldsOf(fields.data).usage)]);
        return [];
      case "anchor":
        return fields.name === "session/start" ? [] : [{ type: "compaction", reason: stringOf(fields.name) }];
      case "error":
        this.#error = stringOf(fields.message) ?? String(fields.kind);
        return [{ type: "error", message: this.#error }];
      default:
        return [];
    }
  }

  #answer({ content }: Fields): StreamEvent[] {
    this.#error = undefined;
    return said(textOfContent(content));
  }

  #calls(calls: Fields[]): StreamEvent[] {
    this.#waiting = calls.map((call) => {
      const { name, arguments: written } = fieldsOf(call.function);
      const input = parseArguments(written);
      // Other agents call it `command`, and one eval should fit all.
      const named = isRecord(input) && name === "bash" && input.cmd ? { command: input.cmd, ...input } : input;
      return { id: stringOf(call.id) ?? `call-${++this.#callCount}`, name: String(name), input: named };
    });
    return this.#waiting.map(({ id, name, input }) => called(id, name, input, codingTool(name.replace(".", "_"))));
  }

  #result(result: unknown): StreamEvent[] {
    const { id, name, input } = this.#waiting.shift() ?? { id: `call-${++this.#callCount}`, name: "", input: null };
    const { kind, message } = fieldsOf(result);
    if (typeof kind === "string" && typeof message === "string") return [resulted(id, "failed", jsonOf(result))];
    const { path, name: skill } = fieldsOf(input);
    const done = resulted(id, "completed", jsonOf(result));
    if (name === "skill" && typeof skill === "string") return [done, { type: "skill.loaded", skill, callId: id }];
    return [done, ...(/^fs[._]read$/.test(name) ? skillRead(id, path) : [])];
  }
}

/** OpenAI's Python SDK writes `Error code: 401 - {…}`. */
function failureOf(message: string): Failure {
  return failureIn(message, statusIn(message.replace("Error code:", "HTTP")));
}
