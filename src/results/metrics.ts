import { groupBy } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import { compareText } from "../core/json.ts";
import { AGENT_METRICS, PASS } from "../core/metric-names.ts";
import { type EvalResult, standingOf } from "../core/result.ts";
import { type Interval, sum } from "../scoring/statistics/interval.ts";
import type { MetricKind } from "../scoring/statistics/metric-decision.ts";
import { metricMean } from "../scoring/statistics/metric-mean.ts";
import { isWhole, readingsOf } from "./readings.ts";
import { inWholeRounds } from "./savings.ts";
import { isCutShort, type TallyOptions } from "./tally.ts";

const MAX_NAMED = 30;

export type Attempts = TallyOptions & { results: readonly EvalResult[] };

/** One eval's values of one metric, and how many of its attempts should have one and do not. */
export interface EvalValues {
  id: string;
  values: number[];
  unknown: number;
  /** How many of the unknown ones still have a verdict, as after the agent's timeout. Running again gives them no value. */
  lapsed: number;
}

export interface Metric extends MetricKind {
  /** Some attempts say that higher is better, and others that lower is. */
  isDisputed?: boolean;
  /** The evals that are seen to have it. */
  evals: EvalValues[];
  /** The evals of which no attempt ran to its end, and which so may have any metric. All metrics share this list. */
  unread: readonly EvalValues[];
}

/** Plain JSON. There is no mean without a value, nor after early exit, which favours good attempts. */
export interface MetricSummary extends MetricKind {
  /** Of the evals' means. */
  mean?: number;
  interval?: Interval;
  /** The attempts that have a value, and their evals. */
  n: number;
  evals: number;
  unavailable: number;
}

/** By name, with those that always exist last. */
export function readMetrics(
  { results, missing = [], notNeeded }: Attempts,
  isLeftOut?: (result: EvalResult, name: string) => boolean,
): Map<string, Metric> {
  const unread: EvalValues[] = [];
  const metrics = new Map<string, Metric>();
  for (const name of AGENT_METRICS) metrics.set(name, { scale: "number", better: "lower", evals: [], unread });

  function metricFor(name: string, { scale, better }: MetricKind): Metric {
    let metric = metrics.get(name);
    if (!metric) metrics.set(name, (metric = { scale, better, evals: [], unread }));
    if (scale === "number") metric.scale = scale;
    if (better !== metric.better) Object.assign(metric, { better: "lower", isDisputed: true });
    return metric;
  }

  function readEval(id: string, attempts: EvalResult[], missed: number): void {
    const cutOff = attempts.filter((result) => !isWhole(result));
    // An attempt that was cut off counts as unknown for each metric, until it is seen to have that one.
    const [unknown, lapsed] = [cutOff.length + missed, cutOff.filter(isGraded).length];
    if (cutOff.length === attempts.length) unread.push({ id, values: [], unknown, lapsed });
    for (const result of attempts) {
      const wasCutOff = cutOff.length > 0 && !isWhole(result);
      readingsOf(result).forEach((reading, name) => {
        const { evals } = metricFor(name, reading);
        let own = evals.at(-1);
        if (own?.id !== id) evals.push((own = { id, values: [], unknown, lapsed }));
        const lacking = Number(reading.value === undefined) - Number(wasCutOff);
        own.unknown += lacking;
        if (lacking !== 0 && isGraded(result)) own.lapsed += lacking;
        if (reading.value === undefined || isLeftOut?.(result, name)) return;
        // A list that is pushed to takes room for many values, and most hold one.
        if (own.values.length === 0) own.values = [reading.value];
        else own.values.push(reading.value);
      });
    }
  }

  const graded = inWholeRounds(results, { notNeeded }).filter(({ verdict }) => verdict !== "skipped");
  const [held, lacking] = [groupBy(graded, ({ id }) => id), groupBy(missing, (id) => id)];
  held.forEach((attempts, id) => readEval(id, attempts, lacking.get(id)?.length ?? 0));
  for (const [id, { length }] of lacking) if (!held.has(id)) readEval(id, [], length);
  return new Map([...metrics].sort(([a], [b]) => byName(a, b)));
}

export const isGraded = (result: EvalResult): boolean => standingOf(result) !== "unknown";

export function byName(a: string, b: string): number {
  return Number(AGENT_METRICS.includes(a)) - Number(AGENT_METRICS.includes(b)) || compareText(a, b);
}

/** Every eval that has the metric, or may have it. */
export function evalsOf({ evals, unread }: Metric): readonly EvalValues[] {
  if (unread.length === 0) return evals;
  const seen = new Set(evals.map(({ id }) => id));
  return [...evals, ...unread.filter(({ id }) => !seen.has(id))];
}

/** The values as they would be if every unknown one were this. */
export function assumingValue(value: number, { values, unknown }: Pick<EvalValues, "values" | "unknown">): number[] {
  return [...values, ...Array.from({ length: unknown }, () => value)];
}

export function summarizeMetrics(attempts: Attempts): Record<string, MetricSummary> {
  const isFair = !isCutShort(attempts.results, attempts);
  return Object.fromEntries([...readMetrics(attempts)].map(([name, metric]) => [name, summarize(metric, isFair)]));
}

export function summarize(metric: Metric, isFair = true): MetricSummary {
  const { scale, better } = metric;
  const evals = evalsOf(metric);
  const known = evals.map(({ values }) => values).filter(({ length }) => length > 0);
  return {
    ...(isFair && known.length > 0 && metricMean(known, scale)),
    n: sum(known.map(({ length }) => length)),
    evals: known.length,
    unavailable: sum(evals.map(({ unknown }) => unknown)),
    scale,
    better,
  };
}

/** Throws a `UsageError` for a name whose direction is in dispute, or that none of the sides has. If no attempt ran to its end, that cannot be known. */
export function requireMetrics(names: readonly string[], sides: readonly Attempts[], whose: string): void {
  if (names.length === 0) return;
  const read = sides.map((side) => readMetrics(side));
  const disputed = names.find((name) => read.some((metrics) => metrics.get(name)?.isDisputed));
  if (disputed !== undefined) {
    const remedy = "Give every t.metric() of that name the same `better`.";
    throw new UsageError(
      `in ${whose}, the evals disagree on whether a higher or a lower "${disputed}" is better`,
      remedy,
    );
  }
  const known = new Set(read.flatMap((metrics) => [...metrics.keys()]));
  const absent = names.find((name) => name !== PASS && !known.has(name));
  if (absent === undefined || !sides.some(({ results }) => results.some(isWhole))) return;
  const more = known.size > MAX_NAMED ? `, and ${known.size - MAX_NAMED} more` : "";
  const listed = nearest(absent, known, MAX_NAMED).sort(byName).join(", ");
  throw new UsageError(`${whose} has no metric "${absent}"`, `Its metrics are: ${listed}${more}.`);
}
