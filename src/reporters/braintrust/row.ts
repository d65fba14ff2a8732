import { lastReply } from "../../core/events.ts";
import { agentCostOf, type AssertionResult, type EvalResult } from "../../core/result.ts";
import { readingsOf } from "../../results/readings.ts";

export interface Row {
  id: string;
  input: string;
  output: string;
  error?: string;
  scores: Record<string, number>;
  metrics: Record<string, number>;
  metadata: Record<string, unknown>;
}

/** One attempt, under the names that niceeval 0.6 used, so that Braintrust can compare runs of the two. */
export function rowOf(result: EvalResult): Row {
  const { id, experimentId = "", agent, model = "", attempt } = result;
  return {
    id: [experimentId, id, agent, model, `a${attempt}`].join("|"),
    input: result.description || id,
    // The SDK refuses a row with no output, so this is "" where there was no reply.
    output: lastReply(result.events ?? []),
    error: result.error?.message,
    scores: scoresOf(result.assertions),
    metrics: metricsOf(result),
    metadata: metadataOf(result),
  };
}

/** An unavailable assertion has no score, but takes its number, so that a name means the same in every row. */
function scoresOf(assertions: readonly AssertionResult[]): Row["scores"] {
  const counts = new Map<string, number>();
  const scores = assertions.flatMap((assertion) => {
    const name = assertion.severity === "gate" ? `gate:${assertion.name}` : assertion.name;
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    if (assertion.outcome === "unavailable") return [];
    return [[count > 1 ? `${name}#${count}` : name, Math.min(1, Math.max(0, assertion.score))] as const];
  });
  return Object.fromEntries(scores);
}

function metricsOf(result: EvalResult): Row["metrics"] {
  // A replay spends nothing, so it has the figures of the attempt in which the agent ran.
  const { usage, startedAt, durationMs } = result.original ?? result;
  const start = startedAt === undefined ? undefined : Date.parse(startedAt) / 1000;
  const standard = {
    start,
    end: start && start + durationMs / 1000,
    prompt_tokens: usage?.inputTokens,
    completion_tokens: usage?.outputTokens,
    tokens: usage && usage.inputTokens + usage.outputTokens,
    cache_read_tokens: usage?.cacheReadTokens,
    cache_write_tokens: usage?.cacheWriteTokens,
    estimated_cost_usd: result.original?.costUSD ?? agentCostOf(result),
  };
  const readings = readingsOf(result);
  const own = (result.metrics ?? []).map(
    ({ name }) => [Object.hasOwn(standard, name) ? `metric:${name}` : name, readings.get(name)?.value] as const,
  );
  return Object.fromEntries(
    [...Object.entries(standard), ...own].flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
  );
}

function metadataOf(result: EvalResult): Row["metadata"] {
  const { id, agent, attempt, verdict, model, experimentId, experiment, skipReason, assertions, locator } = result;
  const failed = assertions.flatMap(({ outcome, name, detail }) => (outcome === "failed" ? [{ name, detail }] : []));
  const unavailable = assertions.flatMap((each) =>
    each.outcome === "unavailable" ? [{ name: each.name, reason: each.reason }] : [],
  );
  const unlessEmpty = (value: object = {}): object | undefined => (Object.keys(value).length > 0 ? value : undefined);
  return {
    eval: id,
    agent,
    attempt,
    verdict,
    locator,
    model,
    experiment: experimentId,
    flags: unlessEmpty(experiment?.flags),
    skipReason,
    failedAssertions: unlessEmpty(failed),
    unavailableAssertions: unlessEmpty(unavailable),
  };
}
