import { pairResults } from "../core/calls.ts";
import type { StreamEvent } from "../core/events.ts";
import { isRecord, type JsonValue } from "../core/json.ts";
import { agentCostOf, blameOf } from "../core/result.ts";
import type { Usage } from "../core/usage.ts";
import type { StoredAttempt } from "./stored-attempt.ts";
import { asItRan } from "./tally.ts";

interface Step {
  step_id: number;
  source: "system" | "user" | "agent";
  message: string;
  reasoning_content?: string;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: object }[];
  observation?: { results: { source_call_id?: string; content: string; extra: object }[] };
  extra?: object;
}

/** One attempt as an ATIF 1.x trajectory. Usage is known by attempt and not by step, so only the totals are given. */
export async function toTrajectory(attempt: StoredAttempt): Promise<object> {
  const { locator, snapshot } = attempt;
  const result = asItRan(attempt.result);
  const { agent, model, experimentId } = snapshot.meta;
  const [events = [], setup] = await Promise.all([attempt.events(), attempt.agentSetup()]);
  const steps = toSteps(events);
  if (steps.length === 0) steps.push({ step_id: 1, source: "system", message: "No event was recorded." });
  const cli = isRecord(setup) ? setup.cli : undefined;
  const version = isRecord(cli) && typeof cli.version === "string" ? cli.version : "unknown";
  return {
    schema_version: "ATIF-v1.8",
    session_id: locator,
    agent: { name: agent, version, model_name: model },
    steps,
    final_metrics: { ...tokenTotals(result.usage), total_cost_usd: agentCostOf(result), total_steps: steps.length },
    extra: {
      experiment: experimentId,
      eval: result.id,
      attempt: result.attempt + 1,
      verdict: result.verdict,
      blame: blameOf(result),
    },
  };
}

/** ATIF's prompt tokens are the whole prompt, where ours are in three disjoint buckets. */
function tokenTotals(usage: Usage | undefined): object {
  if (!usage) return {};
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = usage;
  return {
    total_prompt_tokens: inputTokens + (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0),
    total_completion_tokens: outputTokens,
    total_cached_tokens: cacheReadTokens,
    ...(cacheWriteTokens !== undefined && { extra: { total_cache_write_tokens: cacheWriteTokens } }),
  };
}

function toSteps(events: readonly StreamEvent[]): Step[] {
  const steps = new Steps();
  const callOf = pairResults(events);
  for (const [index, event] of events.entries()) {
    switch (event.type) {
      case "message":
        if (event.role === "user") steps.start("user", event.text);
        else steps.agentStep((step) => !step.message && !step.tool_calls).message = event.text;
        break;
      case "thinking":
        steps.agentStep(() => false).reasoning_content = event.text;
        break;
      case "action.called":
        steps.call(index, event.callId, event.name, event.input);
        break;
      case "subagent.called":
        steps.call(index, event.callId, event.name, {});
        break;
      case "action.result":
      case "subagent.completed":
        steps.observe(callOf.get(index) ?? index, event.status, event.output);
        break;
      default:
        steps.start("system", event.type === "error" ? event.message : event.type).extra = { event };
    }
  }
  return steps.all;
}

class Steps {
  readonly all: Step[] = [];
  readonly #calls = new Map<number, { step: Step; id: string }>();
  readonly #uses = new Map<string, number>();

  start(source: Step["source"], message = ""): Step {
    const step = { step_id: this.all.length + 1, source, message };
    this.all.push(step);
    return step;
  }

  /** The agent's step under way if it has room, or else a new one. A result ends a step. */
  agentStep(hasRoom: (step: Step) => boolean): Step {
    const last = this.all.at(-1);
    return last?.source === "agent" && !last.observation && hasRoom(last) ? last : this.start("agent");
  }

  /** An id that the agent uses again gets a suffix. */
  call(index: number, callId: string, name: string, input: JsonValue): void {
    const uses = (this.#uses.get(callId) ?? 0) + 1;
    const call = { step: this.agentStep(() => true), id: uses > 1 ? `${callId}#${uses}` : callId };
    this.#uses.set(callId, uses);
    this.#calls.set(index, call);
    const args = isRecord(input) ? input : input === null || input === undefined ? {} : { input };
    (call.step.tool_calls ??= []).push({ tool_call_id: call.id, function_name: name, arguments: args });
  }

  /** A result goes in the step of its call. */
  observe(callIndex: number, status: string, output: JsonValue = ""): void {
    const call = this.#calls.get(callIndex);
    const content = typeof output === "string" ? output : JSON.stringify(output);
    const step = call?.step ?? this.start("system");
    (step.observation ??= { results: [] }).results.push({ source_call_id: call?.id, content, extra: { status } });
  }
}
