import type { StreamEvent } from "../../core/events.ts";
import { disjointUsage } from "../../core/token-counts.ts";
import { sumKnown, sumUsage, type Usage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, numberOf, stringOf, textOfContent, type Fields } from "../../core/wire.ts";
import { called, said, thought } from "../make-events.ts";
import { codingTool } from "../tool-names.ts";
import { Transcript, creditCodeIn, modelFailure } from "./transcript.ts";

/** No request was made, so there is no status. */
const NO_CLOUD_CREDENTIALS = /^API Error: Could not load [\w ]*credentials/;

/** Claude Code's `stream-json`, which is also what the Claude Agent SDK yields. */
export class ClaudeCodeTranscript extends Transcript {
  readonly #requests = new Set<unknown>();
  readonly #skills = new Map<string, string>();
  readonly #subagents = new Set<string>();
  /** The sum over result frames. Until one comes, `usage` is made up of what each message said as it began. */
  #settled: Usage | undefined;

  protected read(frame: Fields): StreamEvent[] {
    this.sessionId ??= stringOf(frame.session_id ?? frame.sessionId);
    switch (frame.type) {
      case "system":
        return this.#system(frame);
      case "assistant":
        return frame.is_api_error_message ? [] : this.#assistant(frame);
      case "user":
        return itemsOf(fieldsOf(frame.message).content).flatMap((block) => this.#toolResult(block));
      case "result":
        return this.#result(frame);
      default:
        return [];
    }
  }

  #system(frame: Fields): StreamEvent[] {
    for (const { name, status } of frame.subtype === "init" ? itemsOf(frame.mcp_servers) : [])
      if (status !== "connected" && status !== "disabled") this.failedServers.set(String(name), String(status));
    if (frame.subtype === "permission_denied") this.markRejected(String(frame.tool_use_id));
    if (frame.subtype === "api_retry") {
      const reason = frame.error === "unknown" ? undefined : stringOf(frame.error);
      const failure = modelFailure(reason ?? "the connection failed", numberOf(frame.error_status));
      this.retry = { ...failure, attempt: numberOf(frame.attempt) ?? 1 };
    }
    if (frame.subtype !== "compact_boundary") return [];
    return [{ type: "compaction", reason: stringOf(fieldsOf(frame.compact_metadata).trigger) }];
  }

  #assistant(frame: Fields): StreamEvent[] {
    const { id, usage, content } = fieldsOf(frame.message);
    this.retry = undefined;
    this.ended = false;
    // Every block of a message repeats its id and usage.
    if (id === undefined || !this.#requests.has(id)) this.usage = sumUsage([this.usage, messageUsage(usage)]);
    this.#requests.add(id);
    return itemsOf(content).flatMap((block) => {
      if (block.type === "tool_use") return this.#toolUse(block);
      // What a subagent says is addressed to its parent, and is no reply.
      return frame.parent_tool_use_id ? [] : [...thought(block.thinking), ...said(block.text)];
    });
  }

  #toolUse(block: Fields): StreamEvent[] {
    const [callId, name, input] = [String(block.id), String(block.name), fieldsOf(block.input)];
    if (name === "Skill" && typeof input.skill === "string") {
      this.#skills.set(callId, input.skill);
      return [];
    }
    const call = called(callId, name, jsonOf(input), codingTool(name));
    if (codingTool(name) !== "agent_task") return [call];
    this.#subagents.add(callId);
    return [call, { type: "subagent.called", callId, name: stringOf(input.subagent_type) ?? name }];
  }

  #toolResult(block: Fields): StreamEvent[] {
    if (block.type !== "tool_result") return [];
    const [callId, output] = [String(block.tool_use_id), textOfContent(block.content)];
    const status = block.is_error ? "failed" : "completed";
    const result = this.result(callId, status, output);
    const skill = this.#skills.get(callId);
    if (skill !== undefined) {
      this.#skills.delete(callId);
      return block.is_error ? [called(callId, "Skill", { skill }), result] : [{ type: "skill.loaded", skill, callId }];
    }
    return this.#subagents.delete(callId) ? [result, { type: "subagent.completed", callId, status, output }] : [result];
  }

  #result(frame: Fields): StreamEvent[] {
    this.#settled = sumUsage([this.#settled, resultUsage(frame)]);
    if (this.#settled) this.usage = { ...this.#settled, requests: this.#requests.size };
    this.ended = true;
    if (!frame.is_error && !stringOf(frame.subtype)?.startsWith("error")) return [];
    const errors = Array.isArray(frame.errors) ? frame.errors.join("; ") : "";
    const message = errors || stringOf(frame.result) || String(frame.subtype);
    const status = numberOf(frame.api_error_status) ?? (NO_CLOUD_CREDENTIALS.test(message) ? 401 : undefined);
    if (status === 429) return this.fail({ ...modelFailure(message, status), body: creditCodeIn(message) });
    if (status !== undefined || frame.terminal_reason === "api_error") return this.fail(modelFailure(message, status));
    return this.fail({ by: frame.startup_failure_reason ? "startup" : "agent", message });
  }
}

function messageUsage(reported: unknown): Usage | undefined {
  const usage = fieldsOf(reported);
  return disjointUsage({
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens,
    cacheWrite: usage.cache_creation_input_tokens,
  });
}

/** `total_cost_usd` and `modelUsage` cover the whole conversation, so after a resume they would count turns twice. */
function resultUsage(frame: Fields): Usage | undefined {
  const models = itemsOf(Object.values(fieldsOf(frame.model_usage_since_last_result)));
  // The CLI makes up a price for a model that it does not know.
  const isPriced = models.every((model) => model.costBasis !== "unknown");
  const byModel = models.map((model) =>
    disjointUsage({
      input: model.inputTokens,
      output: model.outputTokens,
      cacheRead: model.cacheReadInputTokens,
      cacheWrite: model.cacheCreationInputTokens,
      cost: isPriced ? model.costUSD : undefined,
    }),
  );
  if (models.length > 0) return sumUsage(byModel);

  const usage = messageUsage(frame.usage);
  const outputEver = sumKnown(itemsOf(Object.values(fieldsOf(frame.modelUsage))).map((m) => numberOf(m.outputTokens)));
  const costUSD = numberOf(frame.total_cost_usd);
  return usage && costUSD !== undefined && (outputEver ?? 0) <= usage.outputTokens ? { ...usage, costUSD } : usage;
}
