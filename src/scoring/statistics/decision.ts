import { type Difference, differenceOf } from "./difference.ts";
import { exactTest, holm, type Pair, type Tails } from "./exact-test.ts";

/** The 5% of false alarms is shared between the broad test and the tests of single evals. */
export const LEVEL = 0.025;

/** So that rounding does not decide an interval which ends exactly at the margin. */
const ROUNDING = 1e-12;

export type Outcome = "worse" | "better" | "no-worse" | "inconclusive";

export interface Decision {
  outcome: Outcome;
  difference: Difference;
  /** Of the broad test. */
  p: Tails;
  /** The direction in which the suite as a whole moved beyond chance. */
  shift?: keyof Tails;
  /** The positions of the pairs that each moved beyond chance. */
  beyondChance: Record<keyof Tails, Set<number>>;
}

/**
 * Needs at least one pair. `margin` is the drop, as a fraction, that still counts as no worse. `share` is the part of
 * the false alarms that this decision may use, where it is one of several.
 */
export function decide(pairs: readonly Pair[], margin: number, share = 1): Decision {
  const difference = differenceOf(pairs);
  const p = exactTest(pairs);
  const beyondChance = singlesBeyondChance(pairs, LEVEL * share);
  const shift = shiftOf(difference.value, p, LEVEL * share);
  const outcome = outcomeOf({ shift, beyondChance }, difference.interval[0], margin);
  return { outcome, difference, p, shift, beyondChance };
}

export function shiftOf(difference: number, p: Tails, level: number): Decision["shift"] {
  const leaning = difference < 0 ? "worse" : "better";
  return difference !== 0 && p[leaning] <= level ? leaning : undefined;
}

export function singlesBeyondChance(pairs: readonly Pair[], level: number): Decision["beyondChance"] {
  const single = pairs.map((pair) => exactTest([pair]));
  const standing = (side: keyof Tails): Set<number> =>
    holm(
      single.map((tails) => tails[side]),
      level,
    );
  return { worse: standing("worse"), better: standing("better") };
}

/** `leastGain` is the worst end of the difference's interval. */
export function outcomeOf(
  { shift, beyondChance }: Pick<Decision, "shift" | "beyondChance">,
  leastGain: number,
  margin: number,
): Outcome {
  const moved = (["worse", "better"] as const).find((side) => shift === side || beyondChance[side].size > 0);
  return moved ?? (leastGain > ROUNDING - margin ? "no-worse" : "inconclusive");
}
