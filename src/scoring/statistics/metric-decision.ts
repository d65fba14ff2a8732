import { LEVEL, type Outcome, outcomeOf, singlesBeyondChance } from "./decision.ts";
import type { Pair, Tails } from "./exact-test.ts";
import { mean, type Trials } from "./interval.ts";
import { magnitudeOf, type MetricDifference, metricDifference } from "./metric-difference.ts";
import type { Scale } from "./metric-mean.ts";
import { risesBeyondChance, type Samples } from "./permutation-test.ts";

const UNCLEAR_GAIN_SHARE = 0.4;

export interface MetricKind {
  scale: Scale;
  better: "higher" | "lower";
}

export interface MetricDecision {
  outcome: Outcome;
  /** The direction in which the suite as a whole moved beyond chance. */
  shift?: keyof Tails;
  /** The positions of the pairs that each moved beyond chance. */
  beyondChance: Record<keyof Tails, Set<number>>;
  /** The estimate itself is worse by more than the margin. */
  isPastMargin: boolean;
}

/** As `decide` does for passes. `margin` is a fraction: of the range of a score, or of the baseline's number. */
export function decideMetric(pairs: readonly Samples[], kind: MetricKind, margin: number, share = 1): MetricDecision {
  const { gain, leastGain } = gainsOf(metricDifference(pairs, kind.scale), kind);
  const gains = pairs.map((pair) => asGains(pair, kind));
  const leaning = gain < 0 ? "worse" : "better";
  const towards = leaning === "worse" ? gains.map((pair) => mapped(pair, (value) => -value)) : gains;
  // A false `better` passes the gate on `no-worse` too, so it leaves room for the interval's own misses.
  const level = LEVEL * share * (leaning === "better" && leastGain <= -margin ? UNCLEAR_GAIN_SHARE : 1);
  const shift = gain !== 0 && risesBeyondChance(towards, level) ? leaning : undefined;
  const beyondChance = singlesBeyondChance(gains.map(splitAtMean), LEVEL * share);
  // One eval's gain does not make up for a loss of the whole.
  const counted = leastGain > -margin ? beyondChance : { ...beyondChance, better: new Set<number>() };
  const outcome = outcomeOf({ shift, beyondChance: counted }, leastGain, margin);
  return { outcome, shift, beyondChance, isPastMargin: gain < -margin };
}

/** The change for the better in the margin's terms, and the end of its interval that is worst. */
function gainsOf(
  { baseline, difference, interval, ratioInterval }: MetricDifference,
  { scale, better }: MetricKind,
): { gain: number; leastGain: number } {
  const sign = better === "higher" ? 1 : -1;
  const inUnits = (change: number): number =>
    scale === "score" || change === 0 ? change : change / Math.abs(baseline);
  const ends = ratioInterval?.map((ratio) => ratio - 1) ?? interval.map(inUnits);
  // Numbers that are all 0 give no scale by which to rule anything out.
  const hasWidth = interval[0] < interval[1];
  return {
    gain: sign * inUnits(difference),
    leastGain: hasWidth ? Math.min(...ends.map((end) => sign * end)) : -Infinity,
  };
}

/** Higher is then better, and a dear eval's noise does not drown the others. Rounding keeps 0.1 + 0.2 equal to 0.3. */
function asGains(pair: Samples, { scale, better }: MetricKind): Samples {
  const unit = (scale === "score" ? 1 : magnitudeOf(pair) || 1) * (better === "higher" ? 1 : -1);
  return mapped(pair, (value) => Number(value.toPrecision(12)) / unit);
}

/** A value above its eval's mean counts as a pass, which lets the exact test speak of one eval. */
function splitAtMean({ baseline, candidate }: Samples): Pair {
  const centre = mean([...baseline, ...candidate]);
  const trials = (values: number[]): Trials => ({
    passes: values.filter((value) => value > centre).length,
    attempts: values.length,
  });
  return { baseline: trials(baseline), candidate: trials(candidate) };
}

function mapped({ baseline, candidate }: Samples, change: (value: number) => number): Samples {
  return { baseline: baseline.map(change), candidate: candidate.map(change) };
}
