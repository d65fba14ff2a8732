import { groupBy } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import { compareText } from "../core/json.ts";
import { AGENT_METRICS, PASS } from "../core/metric-names.ts";
import type { EvalResult } from "../core/result.ts";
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
  values: number[];
  unknown: number;
}

export interface Metric extends MetricKind {
  /** The evals that are seen to have it. */
  evals: Map<string, EvalValues>;
  /** The evals of which no attempt ran to its end, and which so may have any metric. All metrics share this map. */
  unread: ReadonlyMap<string, EvalValues>;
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
  const unread = new Map<string, EvalValues>();
  const metrics = new Map<string, Metric>(
    AGENT_METRICS.map((name) => [name, { scale: "number", better: "lower", evals: new Map(), unread }]),
  );
  const graded = inWholeRounds(results, { notNeeded }).filter(({ verdict }) => verdict !== "skipped");
  const [held, lacking] = [groupBy(graded, ({ id }) => id), groupBy(missing, (id) => id)];
  for (const id of new Set([...held.keys(), ...lacking.keys()])) {
    const attempts = held.get(id) ?? [];
    const cutOff = attempts.filter((result) => !isWhole(result));
    // Each attempt that was cut off is unknown for each metric, until it is seen to have that one.
    const unknown = cutOff.length + (lacking.get(id)?.length ?? 0);
    if (cutOff.length === attempts.length) unread.set(id, { values: [], unknown });
    for (const result of attempts) {
      const wasCutOff = cutOff.length > 0 && !isWhole(result);
      for (const [name, { scale, better, value }] of readingsOf(result)) {
        const metric = entryOf(metrics, name, () => ({ scale, better, evals: new Map(), unread }));
        const own = entryOf(metric.evals, id, () => ({ values: [], unknown }));
        if (scale === "number") metric.scale = scale;
        if (better === "lower") metric.better = better;
        if (wasCutOff) own.unknown--;
        if (value === undefined) own.unknown++;
        else if (!isLeftOut?.(result, name)) own.values.push(value);
      }
    }
  }
  return new Map([...metrics].sort(([a], [b]) => byName(a, b)));
}

export function byName(a: string, b: string): number {
  return Number(AGENT_METRICS.includes(a)) - Number(AGENT_METRICS.includes(b)) || compareText(a, b);
}

/** Every eval that has the metric, or may have it. */
export function evalsOf({ evals, unread }: Metric): ReadonlyMap<string, EvalValues> {
  return unread.size === 0 ? evals : new Map([...unread, ...evals]);
}

/** The values as they would be if every unknown one were this. */
export function assumingValue(value: number, { values, unknown }: EvalValues): number[] {
  return [...values, ...Array.from({ length: unknown }, () => value)];
}

export function summarizeMetrics(attempts: Attempts): Record<string, MetricSummary> {
  const isFair = !isCutShort(attempts.results, attempts);
  return Object.fromEntries([...readMetrics(attempts)].map(([name, metric]) => [name, summarize(metric, isFair)]));
}

export function summarize(metric: Metric, isFair = true): MetricSummary {
  const { scale, better } = metric;
  const evals = [...evalsOf(metric).values()];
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

/** Throws a `UsageError` for a name that none of the sides has. If no attempt ran to its end, that cannot be known. */
export function requireMetrics(names: readonly string[], sides: readonly Attempts[], whose: string): void {
  if (names.length === 0) return;
  const known = new Set(sides.flatMap((side) => [...readMetrics(side).keys()]));
  const absent = names.find((name) => name !== PASS && !known.has(name));
  if (absent === undefined || !sides.some(({ results }) => results.some(isWhole))) return;
  const more = known.size > MAX_NAMED ? `, and ${known.size - MAX_NAMED} more` : "";
  const listed = nearest(absent, known, MAX_NAMED).sort(byName).join(", ");
  throw new UsageError(`${whose} has no metric "${absent}"`, `Its metrics are: ${listed}${more}.`);
}

function entryOf<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  const known = map.get(key);
  if (known) return known;
  const made = make();
  map.set(key, made);
  return made;
}
