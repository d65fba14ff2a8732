import type { StreamEvent, ToolName } from "../../core/events.ts";
import { disjointUsage } from "../../core/token-counts.ts";
import { sumUsage, type Usage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, numberOf, stringOf, textOfContent, type Fields } from "../../core/wire.ts";
import { called, resulted, said, skillRead, thought } from "../make-events.ts";
import { codingTool } from "../tool-names.ts";
import { CONTENT, SUBAGENT_UNSEEN, USAGE_CUT, Transcript, modelFailure, statusIn, type Failure } from "./transcript.ts";

/** The model reaches most tools, those of MCP servers too, through this one. */
const DISPATCHER = "tool_call";

const OWN_TOOLS = new Map<string, ToolName>([
  ["exec", "shell"],
  ["sessions_spawn", "agent_task"],
]);

/** The entries that one turn adds to an OpenClaw session, then its `--json` output as `outcome`. Its log is on stderr. */
export class OpenClawTranscript extends Transcript {
  readonly #inputs = new Map<string, unknown>();
  /** Calls of the dispatcher, held back in favour of the calls that they make. */
  readonly #dispatches = new Map<string, StreamEvent>();
  /** The ids of shell calls that went on in the background, by OpenClaw's name for the process. */
  readonly #background = new Map<unknown, string>();
  #modelError: Failure | undefined;
  #hasReplied = false;

  override noteStderr(lines: string): void {
    for (const [, name = "", reason = ""] of lines.matchAll(/failed to start server "(.*?)" \(.*\): (.*)/g))
      this.failedServers.set(name, reason);
    for (const [, error = ""] of lines.matchAll(/embedded run agent end: .* isError=true .* rawError=(.*)/g)) {
      this.#modelError = serviceError(error);
      this.retry = { ...this.#modelError, attempt: (this.retry?.attempt ?? 0) + 1 };
      if (this.#modelError.by === "agent") this.miss(["usage"], USAGE_CUT);
    }
  }

  override end(): StreamEvent[] {
    if (this.#background.size > 0)
      this.gaps.shellStatus = { status: "partial", reason: "the end of a background command was not reported" };
    return [...this.#dispatches.values()];
  }

  protected read(frame: Fields): StreamEvent[] {
    if (frame.type === "outcome") return this.#outcome(frame);
    if (frame.type === "compaction") return [{ type: "compaction" }];
    const message = fieldsOf(frame.message);
    if (message.role === "assistant") return this.#reply(message);
    if (message.role === "toolResult") return this.#toolResult(message);
    return message.customType === "openclaw.nested-tool.v1" ? this.#nestedCall(fieldsOf(message.details)) : [];
  }

  #reply(message: Fields): StreamEvent[] {
    const usage = usageIn(message.usage);
    const isError = message.stopReason === "error";
    if (!isError || usage?.outputTokens) this.usage = sumUsage([this.usage, usage]);
    this.#modelError = isError ? serviceError(stringOf(message.errorMessage) ?? "the model request failed") : undefined;
    if (!isError) [this.retry, this.#hasReplied] = [undefined, true];
    return itemsOf(message.content).flatMap((part) => {
      if (part.type !== "toolCall") return [...thought(part.thinking), ...said(part.text)];
      const call = this.#call(String(part.id), String(part.name), part.arguments);
      if (part.name !== DISPATCHER) return [call];
      this.#dispatches.set(String(part.id), call);
      return [];
    });
  }

  #call(callId: string, name: string, input: unknown): StreamEvent {
    const tool = OWN_TOOLS.get(name) ?? codingTool(name);
    if (tool === "agent_task") this.miss(["events", "actions", "usage"], SUBAGENT_UNSEEN);
    this.#inputs.set(callId, input);
    return called(callId, name, jsonOf(input), tool);
  }

  #nestedCall({ parentToolCallId, toolCallId, toolName, input, result, isError }: Fields): StreamEvent[] {
    this.#dispatches.delete(String(parentToolCallId));
    const call = this.#call(String(toolCallId), String(toolName), input);
    return [call, ...this.#toolResult({ ...fieldsOf(result), toolCallId, toolName, isError })];
  }

  #toolResult({ toolCallId, toolName, content, details, isError }: Fields): StreamEvent[] {
    const [callId, output] = [String(toolCallId), textOfContent(content)];
    if (toolName === "exec") return [this.#shellResult(callId, output, fieldsOf(details), isError)];
    const result = resulted(callId, isError ? "failed" : "completed", output);
    switch (toolName) {
      case DISPATCHER: {
        const held = this.#dispatches.get(callId);
        this.#dispatches.delete(callId);
        return held ? [held, result] : [];
      }
      case "process":
        return [result, ...this.#backgroundResult(output, fieldsOf(details))];
      case "read":
        return [result, ...(isError ? [] : skillRead(callId, fieldsOf(this.#inputs.get(callId)).path))];
      default:
        return [result];
    }
  }

  /** To OpenClaw, a command that exits with 3 is no error. */
  #shellResult(callId: string, output: string, details: Fields, isError?: unknown): StreamEvent {
    const exitCode = numberOf(details.exitCode) ?? null;
    const isRunning = details.status === "running";
    if (isRunning) this.#background.set(details.sessionId, callId);
    const succeeded = !isError && (isRunning || exitCode === 0);
    return resulted(callId, succeeded ? "completed" : "failed", { output, exit_code: exitCode });
  }

  /** A further result for the call that started the command. */
  #backgroundResult(output: string, details: Fields): StreamEvent[] {
    const callId = this.#background.get(details.sessionId);
    if (!callId || numberOf(details.exitCode) === undefined) return [];
    this.#background.delete(details.sessionId);
    return [this.#shellResult(callId, output, details)];
  }

  #outcome({ ok, error, payloads, meta, unread }: Fields): StreamEvent[] {
    this.ended = true;
    if (ok === false) {
      const message = stringOf(fieldsOf(error).message) ?? "OpenClaw failed";
      return this.fail(this.#modelError ?? { by: this.#hasReplied ? "agent" : "startup", message });
    }
    if (this.#hasReplied && !unread) return [];
    // As with a version that keeps its sessions elsewhere.
    this.miss(CONTENT, `OpenClaw's session could not be read: ${stringOf(unread) ?? "it has no reply"}`);
    this.usage = usageIn(fieldsOf(fieldsOf(meta).agentMeta).usage);
    return itemsOf(payloads).flatMap(({ text }) => said(text));
  }
}

/** As in `401: {"error": …}`. */
function serviceError(text: string): Failure {
  return { ...modelFailure(text, statusIn(text)), body: /^\d+:? (\{.*)/s.exec(text)?.[1] };
}

function usageIn(reported: unknown): Usage | undefined {
  const { input, output, cacheRead, cacheWrite, cost } = fieldsOf(reported);
  // It says 0 for a model whose price it does not know.
  return disjointUsage({ input, output, cacheRead, cacheWrite, cost: fieldsOf(cost).total || undefined });
}
