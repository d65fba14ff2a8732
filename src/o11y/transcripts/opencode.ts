import type { StreamEvent } from "../../core/events.ts";
import { disjointUsage } from "../../core/token-counts.ts";
import { sumUsage, type Usage } from "../../core/usage.ts";
import { fieldsOf, jsonOf, numberOf, stringOf, type Fields } from "../../core/wire.ts";
import { called, resulted, said, thought } from "../make-events.ts";
import { codingTool } from "../tool-names.ts";
import { SUBAGENT_UNSEEN, USAGE_CUT, Transcript, creditCodeIn, modelFailure, type Failure } from "./transcript.ts";

/** After a model stream that closes early, opencode asks again at once and without end. */
const MAX_CUTS_IN_A_ROW = 4;

/** The output of `opencode run --format json`, with its error log on stderr. */
export class OpencodeTranscript extends Transcript {
  #cuts = 0;

  override noteStderr(chunk: string): void {
    const servers = chunk.matchAll(/message="server unavailable" key="?(.*?)"? type=\w+ status=(\S+)/g);
    for (const [, name = "", status = ""] of servers) this.failedServers.set(name, status);
    const message = chunk.match(
      /message="stream error" .*\bsmall=false .*\berror\.error="?(.*?)"?(?: error\.|$)/m,
    )?.[1];
    if (!message) return;
    const body = creditCodeIn(`${message} ${/providerID=\S+/.exec(chunk)?.[0]}`);
    this.retry = { ...modelFailure(message, undefined), body, attempt: (this.retry?.attempt ?? 0) + 1 };
  }

  protected read(frame: Fields): StreamEvent[] {
    this.sessionId ??= stringOf(frame.sessionID);
    const part = fieldsOf(frame.part);
    switch (frame.type) {
      case "step_start":
        this.ended = false;
        this.retry = undefined;
        return [];
      case "text":
        return said(part.text);
      case "reasoning":
        return thought(part.text);
      case "tool_use":
        this.#cuts = 0;
        return this.#tool(String(part.callID), String(part.tool), fieldsOf(part.state));
      case "step_finish":
        this.#finishStep(part);
        return [];
      case "error":
        return this.fail(failureOf(fieldsOf(frame.error)));
      default:
        return [];
    }
  }

  /** No frame ends a turn. */
  #finishStep(part: Fields): void {
    const isCut = part.reason === "unknown" || part.reason === "other";
    const usage = stepUsage(part);
    if (isCut && !usage?.outputTokens) this.miss(["usage"], USAGE_CUT);
    else this.usage = sumUsage([this.usage, usage]);
    this.ended = part.reason === "stop" || part.reason === "length";
    this.#cuts = isCut ? this.#cuts + 1 : 0;
    if (this.#cuts >= MAX_CUTS_IN_A_ROW)
      this.stuck = { by: "agent", message: `the model's stream closed early ${MAX_CUTS_IN_A_ROW} times in a row` };
  }

  #tool(callId: string, name: string, state: Fields): StreamEvent[] {
    const tool = codingTool(name);
    const exitCode = numberOf(fieldsOf(state.metadata).exit) ?? null;
    // A command that was killed has no exit code.
    const succeeded = state.status === "completed" && (tool !== "shell" || exitCode === 0);
    if (name === "skill" && succeeded)
      return [{ type: "skill.loaded", skill: String(fieldsOf(state.input).name), callId }];
    if (tool === "agent_task") this.miss(["events", "actions", "usage"], SUBAGENT_UNSEEN);
    const output = stringOf(state.output ?? state.error) ?? "";
    return [
      called(callId, name, jsonOf(state.input), tool),
      resulted(callId, succeeded ? "completed" : "failed", tool === "shell" ? { output, exit_code: exitCode } : output),
    ];
  }
}

function stepUsage(part: Fields): Usage | undefined {
  const { input, output, reasoning, cache } = fieldsOf(part.tokens);
  const visible = numberOf(output);
  return disjointUsage({
    input,
    output: visible === undefined ? undefined : visible + (numberOf(reasoning) ?? 0),
    cacheRead: fieldsOf(cache).read,
    cacheWrite: fieldsOf(cache).write,
    // It says 0 for a model whose price it does not know.
    cost: part.cost || undefined,
  });
}

function failureOf(error: Fields): Failure {
  const data = fieldsOf(error.data);
  const message = stringOf(data.message) ?? String(error.name);
  if (error.name === "APIError")
    return { ...modelFailure(message, numberOf(data.statusCode)), body: stringOf(data.responseBody) };
  if (error.name === "ProviderAuthError") return modelFailure(message, 401);
  return { by: /model not found|Unexpected server error/i.test(message) ? "startup" : "agent", message };
}
