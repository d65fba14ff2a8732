import type { StreamEvent } from "../../core/events.ts";
import { inclusiveUsage } from "../../core/token-counts.ts";
import { fieldsOf, jsonOf, numberOf, stringOf, type Fields } from "../../core/wire.ts";
import { called, resulted, said } from "../make-events.ts";
import { codingTool } from "../tool-names.ts";
import { SUBAGENT_UNSEEN, Transcript, modelFailure, statusIn, type Exit } from "./transcript.ts";

/** Gemini CLI's `stream-json`. */
export class GeminiTranscript extends Transcript {
  /** No frame holds a whole message. */
  #text = "";
  #lastError: string | undefined;
  #isModelUnknown = false;
  readonly #open = new Map<string, Fields>();

  /** Something is amiss with an MCP server. Only the debug log says which, and whether it runs all the same. */
  hasServerIssue = false;

  noteDebugLog(log: string): void {
    const errors = log.matchAll(
      /\[MCP error\] Error during discovery for MCP server '(.*?)': (.*?)(?: \w*Error: |$)/gm,
    );
    for (const [, name = "", reason = ""] of errors) this.failedServers.set(name, reason);
  }

  override noteStderr(chunk: string): void {
    this.hasServerIssue ||= chunk.includes("MCP issues detected");
    this.#isModelUnknown ||= /^Error when talking to Gemini API .* ModelNotFoundError: /m.test(chunk);
    const [message, attempt] = chunk.match(/^Attempt (\d+) failed\b.*/m) ?? [];
    if (message) this.retry = { ...modelFailure(message, statusIn(message)), attempt: Number(attempt) };
  }

  override end(exit?: Exit): StreamEvent[] {
    // The status is not on stdout. The exit code is the status modulo 256, except for a 404.
    if (this.failure?.by === "service" && exit) {
      this.failure.status ??= exit.exitCode >= 400 - 256 ? exit.exitCode + 256 : this.#isModelUnknown ? 404 : undefined;
    }
    return this.#flush();
  }

  protected read(frame: Fields): StreamEvent[] {
    if (frame.role === "assistant" || frame.type === "tool_use") this.retry = undefined;
    switch (frame.type) {
      case "init":
        this.sessionId = stringOf(frame.session_id);
        return [];
      case "message":
        if (frame.role === "assistant") this.#text = this.joined(this.#text, stringOf(frame.content) ?? "");
        return frame.delta ? [] : this.#flush();
      case "tool_use":
        return [...this.#flush(), ...this.#toolUse(frame)];
      case "tool_result":
        return [...this.#flush(), ...this.#toolResult(frame)];
      case "error":
        // Only the result is fatal, and it does not always repeat the reason.
        this.#lastError = stringOf(frame.message);
        return [];
      case "result":
        return [...this.#flush(), ...this.#result(frame)];
      default:
        return [];
    }
  }

  #flush(): StreamEvent[] {
    const events = said(this.#text);
    this.#text = "";
    return events;
  }

  #toolUse(frame: Fields): StreamEvent[] {
    const [callId, name] = [String(frame.tool_id), String(frame.tool_name)];
    this.#open.set(callId, frame);
    if (codingTool(name) === "agent_task") this.miss(["events", "actions"], SUBAGENT_UNSEEN);
    return name === "activate_skill" ? [] : [called(callId, name, jsonOf(frame.parameters), codingTool(name))];
  }

  #toolResult(frame: Fields): StreamEvent[] {
    const callId = String(frame.tool_id);
    const { tool_name: name, parameters } = this.#open.get(callId) ?? {};
    this.#open.delete(callId);
    const status = frame.status === "success" ? "completed" : "failed";
    const output = stringOf(frame.output ?? fieldsOf(frame.error).message);
    if (name === "run_shell_command") return [resulted(callId, status, { output: output ?? "", exit_code: null })];
    if (name !== "activate_skill") return [resulted(callId, status, output)];
    if (status === "failed") return [called(callId, name, jsonOf(parameters)), resulted(callId, status, output)];
    return [{ type: "skill.loaded", skill: String(fieldsOf(parameters).name), callId }];
  }

  #result(frame: Fields): StreamEvent[] {
    const stats = fieldsOf(frame.stats);
    const [input, total] = [numberOf(stats.input_tokens), numberOf(stats.total_tokens)];
    // `output_tokens` leaves out reasoning.
    const output = input !== undefined && total !== undefined ? total - input : stats.output_tokens;
    // It counts 0 when no request came to an end.
    this.usage = total === 0 ? undefined : inclusiveUsage({ input, output, cacheRead: stats.cached });
    this.ended = true;
    if (frame.status === "success") return [];
    const message = stringOf(fieldsOf(frame.error).message) ?? this.#lastError ?? "the turn failed";
    return this.fail(
      message.includes("API Error") ? modelFailure(message, statusIn(message)) : { by: "agent", message },
    );
  }
}
