import type { StreamEvent } from "../core/events.ts";
import type { TurnRecord } from "../core/evidence.ts";
import { isRecord } from "../core/json.ts";
import { agentCostOf, blameOf } from "../core/result.ts";
import type { Usage } from "../core/usage.ts";
import { type Call, type ConversationTurn, describeFile, type Entry, type Result } from "./conversation.ts";
import { storedConversationOf, toConversation } from "./conversation.ts";
import type { StoredAttempt } from "./stored-attempt.ts";
import { asItRan } from "./tally.ts";

interface AgentName {
  name: string;
  model?: string;
  version?: string;
}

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
  const [stored, setup] = await Promise.all([storedConversationOf(attempt), attempt.agentSetup()]);
  const cli = isRecord(setup) ? setup.cli : undefined;
  const version = isRecord(cli) && typeof cli.version === "string" ? cli.version : undefined;
  const spending = { usage: result.usage, costUSD: agentCostOf(result) };
  return {
    ...trajectory(locator, { name: agent, model, version }, toConversation(stored), spending),
    extra: {
      experiment: experimentId,
      eval: result.id,
      attempt: result.attempt + 1,
      verdict: result.verdict,
      blame: blameOf(result),
    },
  };
}

/** One turn of an attempt that is under way, for a verifier that reads the agent's log. */
export function trajectoryOfTurn(agent: AgentName, turn: TurnRecord, prompt: StreamEvent): object {
  const { sessionId, label, usage } = turn;
  const conversation = toConversation({ events: [prompt, ...turn.events], turns: [turn] });
  return trajectory(sessionId ?? label, agent, conversation, { usage, costUSD: usage?.costUSD });
}

function trajectory(
  id: string,
  { name, model, version = "unknown" }: AgentName,
  turns: ConversationTurn[],
  { usage, costUSD }: { usage?: Usage; costUSD?: number },
): object {
  const steps = toSteps(turns);
  if (steps.length === 0) steps.push({ step_id: 1, source: "system", message: "No event was recorded." });
  return {
    schema_version: "ATIF-v1.8",
    session_id: id,
    agent: { name, version, model_name: model },
    steps,
    final_metrics: { ...tokenTotals(usage), total_cost_usd: costUSD, total_steps: steps.length },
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

/** ATIF has no sessions or turns, so each step names its own in `extra`. The turn's first step says how it ended. */
function toSteps(turns: ConversationTurn[]): Step[] {
  const steps = new Steps();
  for (const { label, status, entries } of turns) {
    const from = steps.all.length;
    for (const entry of entries) add(entry, steps);
    const own = steps.all.slice(from);
    const data = entries.find((entry) => entry.type === "data")?.data;
    const ended = entries.find((entry) => entry.type === "user.ended");
    const ending = { turn_status: status, data, simulated_user_ended: ended?.outcome };
    if (label) for (const step of own) step.extra = { ...step.extra, turn: label, ...(step === own[0] && ending) };
  }
  return steps.all;
}

function add(entry: Entry, steps: Steps): void {
  switch (entry.type) {
    case "prompt": {
      const { text, files, responses, simulated } = entry;
      const step = steps.start("user", text);
      if (files ?? responses ?? simulated) step.extra = { files: files?.map(describeFile), responses, simulated };
      break;
    }
    case "reply":
      steps.agentStep((step) => !step.message && !step.tool_calls).message = entry.text;
      break;
    case "thinking":
      steps.agentStep(() => false).reasoning_content = entry.text;
      break;
    case "call":
      steps.call(entry);
      break;
    case "result":
      steps.observe(entry);
      break;
    case "data":
    case "user.ended":
      break;
    default:
      steps.start("system", entry.type === "error" ? entry.message : entry.type).extra = { event: entry };
  }
}

class Steps {
  readonly all: Step[] = [];
  readonly #calls = new Map<Call, { step: Step; id: string }>();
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
  call(entry: Call): void {
    const { callId, name, input } = entry;
    const uses = (this.#uses.get(callId) ?? 0) + 1;
    const call = { step: this.agentStep(() => true), id: uses > 1 ? `${callId}#${uses}` : callId };
    this.#uses.set(callId, uses);
    this.#calls.set(entry, call);
    const args = isRecord(input) ? input : input === null || input === undefined ? {} : { input };
    (call.step.tool_calls ??= []).push({ tool_call_id: call.id, function_name: name, arguments: args });
  }

  /** A result must go in the step of its call. If it came later, as after an approval, `after_step` says when. */
  observe({ call: entry, status, output = "" }: Result): void {
    const call = entry && this.#calls.get(entry);
    const content = typeof output === "string" ? output : JSON.stringify(output);
    const step = call?.step ?? this.start("system");
    const extra = { status, after_step: step === this.all.at(-1) ? undefined : this.all.length };
    (step.observation ??= { results: [] }).results.push({ source_call_id: call?.id, content, extra });
  }
}
