import { compareText } from "../core/json.ts";
import type { EvalResult } from "../core/result.ts";
import { decide, type Outcome } from "../scoring/statistics/decision.ts";
import { extremesOf, type Interval, type Trials } from "../scoring/statistics/interval.ts";
import { decideMetric, type MetricDecision, type MetricKind } from "../scoring/statistics/metric-decision.ts";
import { type MetricDifference, metricDifference } from "../scoring/statistics/metric-difference.ts";
import type { Samples } from "../scoring/statistics/permutation-test.ts";
import { assumingValue, byName, evalsOf, type EvalValues, isGraded, type Metric, readMetrics } from "./metrics.ts";
import { readingsOf } from "./readings.ts";
import { type Both, type Side, sharedWorkOf } from "./side.ts";

/** Plain JSON. It has no difference when no eval has a value on both sides, and an outcome only if one was asked for. */
export interface MetricComparison extends MetricKind, Partial<MetricDifference> {
  /** Evals with a value on both sides. */
  paired: number;
  /** All of the candidate's values are the baseline's own, so nothing was measured. */
  unchanged?: true;
  outcome?: Outcome;
  /** Evals that both sides ran, and for which only one recorded the metric. */
  oneSided?: string[];
  shift?: "worse" | "better";
  /** The evals that each moved beyond chance. */
  beyondChance?: Record<"worse" | "better", string[]>;
  errorsCouldHideRegression?: boolean;
}

export interface MetricTerms {
  /** The metrics that get an outcome. */
  names: readonly string[];
  margin: number;
  /** The part of the false alarms that each may use. */
  share: number;
}

type EvalPair = Both<EvalValues> & { id: string };

export function compareMetrics(baseline: Side, candidate: Side, terms: MetricTerms): Record<string, MetricComparison> {
  const twins = sharedWorkOf(candidate.results, baseline.results);
  const isReused = (result: EvalResult): boolean =>
    twins.has(result) && twins.get(result)?.locator === result.locator && isGraded(result);
  const own = { ...candidate, results: candidate.results.filter((result) => !isReused(result)) };
  const [before, after] = [readMetrics(baseline), readMetrics(own, regradedWithoutChange(own.results, twins))];
  const names = [...new Set([...before.keys(), ...after.keys(), ...terms.names])].sort(byName);
  return Object.fromEntries(
    names.map((name) => {
      const [was, is] = [before.get(name), after.get(name) ?? metricOfCutOffAttempts(before.get(name), after)];
      if (!terms.names.includes(name)) return [name, compareMetric(was, is, twins.size > 0)];
      const oneSided = [...evalsLackingMetric(own, is, was), ...evalsLackingMetric(baseline, was, is)];
      return [name, { ...compareMetric(was, is, twins.size > 0, terms), oneSided }];
    }),
  );
}

/** No attempt of the candidate has this metric, but those that were cut off might have had it. */
function metricOfCutOffAttempts(baseline: Metric | undefined, candidate: Map<string, Metric>): Metric | undefined {
  const [any] = candidate.values();
  return baseline && any && { ...baseline, evals: [], unread: any.unread };
}

/** The evals that this side ran without the metric, though the other side has it for them. */
function evalsLackingMetric({ results }: Side, own: Metric | undefined, other: Metric | undefined): string[] {
  const ran = new Set(results.map(({ id }) => id));
  for (const { id } of own ? evalsOf(own) : []) ran.delete(id);
  return (other?.evals ?? []).map(({ id }) => id).filter((id) => ran.has(id));
}

function compareMetric(
  before: Metric | undefined,
  after: Metric | undefined,
  hasShared: boolean,
  terms?: MetricTerms,
): MetricComparison {
  const kind: MetricKind = {
    scale: before?.scale === "number" || after?.scale === "number" ? "number" : "score",
    better: (after ?? before)?.better ?? "higher",
  };
  const common = before && after ? pairUp(before, after) : [];
  const pairs = common.filter(({ baseline, candidate }) => baseline.values.length > 0 && candidate.values.length > 0);
  const samples = pairs.map(({ baseline, candidate }) => ({ baseline: baseline.values, candidate: candidate.values }));
  const isUnchanged =
    hasShared && !common.some(candidateHasItsOwn) && before?.evals.some(({ values }) => values.length > 0);
  const seen: MetricComparison = {
    ...kind,
    paired: pairs.length,
    ...(pairs.length > 0 && metricDifference(samples, kind.scale)),
    unchanged: isUnchanged || undefined,
  };
  if (!terms) return seen;
  if (pairs.length === 0) return { ...seen, outcome: "inconclusive" };
  const decision = decideMetric(samples, kind, terms.margin, terms.share);
  const errorsCouldHideRegression =
    decision.outcome !== "worse" &&
    (failsBeforeScoringMore(common, decision, terms) ||
      couldHideRegression(common.map(withoutLapses), pairs.length, decision, kind, terms));
  const idsOf = (moved: Set<number>): string[] => pairs.filter((_, at) => moved.has(at)).map(({ id }) => id);
  return {
    ...seen,
    outcome: errorsCouldHideRegression ? "inconclusive" : decision.outcome,
    shift: decision.shift,
    beyondChance: { worse: idsOf(decision.beyondChance.worse), better: idsOf(decision.beyondChance.better) },
    errorsCouldHideRegression,
  };
}

const sizeOf = ({ values, unknown }: EvalValues): number => values.length + unknown;

/** Whether the candidate has a value of its own here, or lacks one that it might have had. */
function candidateHasItsOwn({ baseline, candidate }: EvalPair): boolean {
  return candidate.values.length > 0 || candidate.unknown > Math.min(candidate.lapsed, baseline.lapsed);
}

function pairUp(before: Metric, after: Metric): EvalPair[] {
  const theirs = new Map(evalsOf(before).map((each) => [each.id, each]));
  const pairs = evalsOf(after).flatMap((candidate) => {
    const baseline = theirs.get(candidate.id);
    return baseline ? [{ id: candidate.id, baseline, candidate }] : [];
  });
  // The shuffles of the test follow this order, and `run` and `compare` must agree.
  return pairs.sort((a, b) => compareText(a.id, b.id));
}

/** Grading the same work again is no evidence for a metric, unless it moved some value of that metric. */
function regradedWithoutChange(
  results: EvalResult[],
  twins: Map<EvalResult, EvalResult>,
): (result: EvalResult, name: string) => boolean {
  const moved = new Set<string>();
  for (const result of results) {
    const twin = twins.get(result);
    if (!twin) continue;
    const before = readingsOf(twin);
    for (const [name, { value }] of readingsOf(result)) if (value !== before.get(name)?.value) moved.add(name);
  }
  return (result, name) => twins.has(result) && !moved.has(name);
}

/** An agent that fails before it is scored must not gain by that. It counts only if the candidate does so more often. */
function failsBeforeScoringMore(common: EvalPair[], seen: MetricDecision, { margin, share }: MetricTerms): boolean {
  const trials = ({ values, lapsed }: EvalValues): Trials => ({
    passes: values.length,
    attempts: values.length + lapsed,
  });
  const pairs = common
    .filter(candidateHasItsOwn)
    .map(({ baseline, candidate }) => ({ baseline: trials(baseline), candidate: trials(candidate) }))
    .filter(({ baseline, candidate }) => baseline.attempts > 0 && candidate.attempts > 0);
  const { outcome, difference } = decide(pairs, margin, share);
  return outcome === "worse" || (seen.outcome !== "inconclusive" && difference.value < -margin);
}

function withoutLapses({ id, baseline, candidate }: EvalPair): EvalPair {
  const without = (own: EvalValues): EvalValues => ({ ...own, unknown: own.unknown - own.lapsed, lapsed: 0 });
  return { id, baseline: without(baseline), candidate: without(candidate) };
}

/** Tries the worst case: every unknown value at its best in the baseline, and at its worst in the candidate. */
function couldHideRegression(
  common: EvalPair[],
  paired: number,
  seen: MetricDecision,
  kind: MetricKind,
  { margin, share }: MetricTerms,
): boolean {
  const asked = common.filter(({ baseline, candidate }) => sizeOf(baseline) > 0 && sizeOf(candidate) > 0);
  if (asked.every((pair) => pair.baseline.unknown + pair.candidate.unknown === 0)) return false;
  const overall = rangeOf(asked);
  const worstCase = asked.map((pair) => {
    const isComparable = pair.baseline.values.length > 0 && pair.candidate.values.length > 0;
    return atWorst(pair, kind.scale === "score" ? [0, 1] : isComparable ? rangeOf([pair]) : overall, kind);
  });
  const { outcome, isPastMargin } = decideMetric(worstCase, kind, margin, share);
  return outcome === "worse" || (seen.outcome !== "inconclusive" && isPastMargin) || asked.length >= 2 * paired;
}

function rangeOf(pairs: EvalPair[]): Interval {
  return extremesOf(pairs.flatMap(({ baseline, candidate }) => [...baseline.values, ...candidate.values]));
}

function atWorst({ baseline, candidate }: EvalPair, [low, high]: Interval, { better }: MetricKind): Samples {
  const [best, worst] = better === "higher" ? [high, low] : [low, high];
  return { baseline: assumingValue(best, baseline), candidate: assumingValue(worst, candidate) };
}
