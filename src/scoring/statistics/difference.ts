import type { Pair } from "./exact-test.ts";
import { type Interval, mean, rateOf, type Trials, Z } from "./interval.ts";

/** Standard errors from zero at which a two-sided 95% test finds a change 80% of the time. */
const POWER_Z = Z + 0.8416212335729143;

/** The candidate's pass rate less the baseline's on this fixed suite, where only the attempts are random. */
export interface Difference {
  value: number;
  interval: Interval;
  variance: number;
  /** The attempts a side that the estimate rests on, allowing for evals with fewer than others. */
  size: number;
}

export function differenceOf(pairs: readonly Pair[], z = Z): Difference {
  const value = mean(pairs.map(changeOf));
  const variance = mean(pairs.map(varianceOf)) / pairs.length;
  const size = pairs.length / mean(pairs.map((pair) => 1 / Math.min(pair.baseline.attempts, pair.candidate.attempts)));
  const halfWidth = halfWidthOf(variance, size, z);
  return { value, interval: [Math.max(-1, value - halfWidth), Math.min(1, value + halfWidth)], variance, size };
}

/**
 * The half-width h of a score interval. If the true difference were h away, the changed verdicts that went unseen would add
 * h / size to the variance. So h² = Z² (variance + h / size), and the interval has width even when every attempt agrees.
 */
export function halfWidthOf(variance: number, size: number, z = Z): number {
  const unseen = (z * z) / (2 * size);
  return unseen + Math.sqrt(unseen * unseen + z * z * variance);
}

export function changeOf({ baseline, candidate }: Pair): number {
  return rateOf(candidate) - rateOf(baseline);
}

/**
 * The smallest change that this much data shows four times in five. The flips that make up a change add noise of their own.
 * Above 1, it could show none.
 */
export function smallestChange({ variance, size }: Pick<Difference, "variance" | "size">): number {
  return halfWidthOf(variance, size, POWER_Z);
}

/** About how many more attempts a side would put the interval clear of zero or of the margin, if the rates held. */
export function attemptsToSettle({ value, variance, size }: Difference, margin: number): number | undefined {
  const halfWidth = Math.max(value + margin, Math.abs(value));
  if (halfWidth <= 0) return undefined;
  const needed = (Z * Z * (variance * size + halfWidth)) / halfWidth ** 2;
  return Math.ceil(Math.max(needed - size, size / 10));
}

/** One attempt shows no spread of its own. The squared change then stands in, which can only overstate it. */
function varianceOf(pair: Pair): number {
  if (pair.baseline.attempts < 2 || pair.candidate.attempts < 2) return changeOf(pair) ** 2;
  const ofMean = (trials: Trials): number => (rateOf(trials) * (1 - rateOf(trials))) / (trials.attempts - 1);
  return ofMean(pair.baseline) + ofMean(pair.candidate);
}
