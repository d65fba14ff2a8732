import { halfWidthOf } from "./difference.ts";
import { type Interval, mean, sum } from "./interval.ts";
import { type Scale, varianceOfMean } from "./metric-mean.ts";
import type { Samples } from "./permutation-test.ts";

/** On this fixed suite, where only the attempts are random. Each side's number is the mean of its evals' means. */
export interface MetricDifference {
  baseline: number;
  candidate: number;
  /** The candidate less the baseline, with its 95% interval. */
  difference: number;
  interval: Interval;
  /** The candidate over the baseline, for numbers that are never negative and not all 0. */
  ratio?: number;
  ratioInterval?: Interval;
}

/** Needs at least one pair. For scores of 0 and 1, it is the difference of pass rates. */
export function metricDifference(pairs: readonly Samples[], scale: Scale): MetricDifference {
  const baseline = mean(pairs.map((pair) => mean(pair.baseline)));
  const candidate = mean(pairs.map((pair) => mean(pair.candidate)));
  const difference = candidate - baseline;
  const seen = { baseline, candidate, difference };
  if (scale === "score") {
    const halfWidth = halfWidthOf(
      varianceOf(pairs),
      sizeOf(pairs, () => 1),
    );
    return { ...seen, interval: [Math.max(-1, difference - halfWidth), Math.min(1, difference + halfWidth)] };
  }
  const unit = mean(pairs.map(magnitudeOf));
  const halfWidth = unit === 0 ? 0 : unit * relativeHalfWidth(pairs, unit, unit);
  const interval: Interval = [difference - halfWidth, difference + halfWidth];
  const isAmount = pairs.every((pair) => [...pair.baseline, ...pair.candidate].every((value) => value >= 0));
  if (!isAmount || baseline === 0 || candidate === 0) return { ...seen, interval };
  const [ratio, factor] = [candidate / baseline, Math.exp(relativeHalfWidth(pairs, baseline, candidate))];
  return { ...seen, interval, ratio, ratioInterval: [ratio / factor, ratio * factor] };
}

/** How large an eval's values are, whichever side they fell on. */
export function magnitudeOf({ baseline, candidate }: Samples): number {
  return mean([...baseline, ...candidate].map(Math.abs));
}

/** A number has no bounds, so an attempt that went unseen is taken to be off by as much as its eval's usual value. */
function relativeHalfWidth(pairs: readonly Samples[], baselineUnit: number, candidateUnit: number): number {
  const scaled = pairs.map(({ baseline, candidate }) => ({
    baseline: baseline.map((value) => value / baselineUnit),
    candidate: candidate.map((value) => value / candidateUnit),
  }));
  return halfWidthOf(varianceOf(scaled), sizeOf(scaled, magnitudeOf));
}

/** One attempt shows no spread of its own. The squared change then stands in, which can only overstate it. */
function varianceOf(pairs: readonly Samples[]): number {
  const ofPair = ({ baseline, candidate }: Samples): number =>
    baseline.length < 2 || candidate.length < 2
      ? (mean(candidate) - mean(baseline)) ** 2
      : varianceOfMean(baseline) + varianceOfMean(candidate);
  return mean(pairs.map(ofPair)) / pairs.length;
}

/** The attempts a side that the estimate rests on. They are fewer where some evals outweigh the others. */
function sizeOf(pairs: readonly Samples[], weightOf: (pair: Samples) => number): number {
  const squares = pairs.map((pair) => weightOf(pair) ** 2 / Math.min(pair.baseline.length, pair.candidate.length));
  return sum(pairs.map(weightOf)) ** 2 / sum(squares);
}
