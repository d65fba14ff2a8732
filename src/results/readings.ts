import { agentMsOf } from "../core/agent-time.ts";
import { agentCostOf, type AssertionResult, type EvalResult, standingOf, type StoredResult } from "../core/result.ts";
import { tokensOf } from "../core/usage.ts";
import type { MetricKind } from "../scoring/statistics/metric-decision.ts";
import { RESERVED_METRICS } from "../core/metric-names.ts";

/** What one attempt says of one metric: the mean of its values. It has no `value` where that is unavailable. */
export interface Reading extends MetricKind {
  value?: number;
}

/** The names that built-in assertions had before results said which ones are the user's own. This list never grows. */
const OLD_BUILT_IN_NAMES = new RegExp(
  "^(succeeded|parked|usedNoTools|noFailedActions|noFailedShellCommands|outputEquals|outputMatches)$|" +
    "^(includes|excludes|equals|matches|satisfies|isDefined|isTrue|isFalse|commandSucceeded|messageIncludes|" +
    "calledTool|notCalledTool|toolOrder|maxToolCalls|calledSubagent|loadedSkill|event|notEvent|eventOrder|" +
    "maxTokens|maxCost|file|fileChanged|fileDeleted|notInDiff)\\(",
);

/** The metric that an assertion's score belongs to, if any. */
export function metricNameOf(assertion: AssertionResult, result: StoredResult): string | undefined {
  const { name, named, custom, loc } = assertion;
  if (named || custom) return asMetricName(name);
  if (name.startsWith("similarity(")) return "similarity";
  if (/^(judge:|reward$|reward:)/.test(name)) return name;
  // The tests of a task in another format have names of their own too, but no place in the user's source.
  return !result.metrics && loc && !OLD_BUILT_IN_NAMES.test(name) ? asMetricName(name) : undefined;
}

const asMetricName = (name: string): string => (RESERVED_METRICS.includes(name) ? `assertion:${name}` : name);

/** By the metric's name. A skipped attempt has none, and one that broke off without the agent to blame has no values. */
export function readingsOf(result: EvalResult): Map<string, Reading> {
  const standing = standingOf(result);
  if (standing === "skip") return new Map();
  const counts = standing !== "unknown" || result.error?.phase === "scoring.evaluate";
  const readings = new Map<string, Reading & { count: number; hasGap: boolean }>();

  function note(name: string, value: number | undefined, { scale, better }: MetricKind, isOptional = false): void {
    const reading = readings.get(name) ?? { scale, better, value: undefined, count: 0, hasGap: !counts };
    readings.set(name, reading);
    if (scale === "number") reading.scale = scale;
    if (value === undefined) reading.hasGap ||= !isOptional;
    else reading.value = ((reading.value ?? 0) * reading.count + value) / ++reading.count;
    if (reading.hasGap) reading.value = undefined;
  }

  for (const assertion of result.assertions) {
    const name = metricNameOf(assertion, result);
    if (name === undefined) continue;
    const score = assertion.outcome === "unavailable" ? undefined : assertion.score;
    note(name, score, score !== undefined && (score < 0 || score > 1) ? OWN_SCALE : SCORE, assertion.optional);
  }
  for (const { name, value, better = "higher" } of result.metrics ?? []) note(name, value, { scale: "number", better });
  const { original } = result;
  note("cost", original ? (original.costUSD ?? original.usage?.costUSD) : agentCostOf(result), SPENDING);
  note("duration", agentMsOf(result), SPENDING);
  note("tokens", tokensOf(original ?? result), SPENDING);
  return readings;
}

const SCORE: MetricKind = { scale: "score", better: "higher" };
const OWN_SCALE: MetricKind = { scale: "number", better: "higher" };
const SPENDING: MetricKind = { scale: "number", better: "lower" };

/** Whether its test ran to the end. If not, it may have had metrics still to come. */
export function isWhole({ error, laterError, assertions }: StoredResult): boolean {
  if (laterError || (error && error.phase !== "scoring.evaluate")) return false;
  return !assertions.some(({ required, outcome }) => required && outcome !== "passed");
}
