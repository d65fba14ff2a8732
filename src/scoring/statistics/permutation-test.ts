import { mean, sum } from "./interval.ts";

/** One eval's values on each side. Neither list is empty. */
export interface Samples {
  baseline: number[];
  candidate: number[];
}

/** The shuffling ends once the count is this many standard errors from what the level allows, or has reached the limit. */
const CLEAR = 4;
const MAX_EXPECTED = 500;

/** Sums of the same values in another order differ by less. */
const ROUNDING = 1e-9;

/**
 * Whether equal agents would leave the candidate this far above the baseline less often than `level`. It deals each
 * eval's values out again between the sides, so it assumes nothing of their law. The same data gives the same answer.
 */
export function risesBeyondChance(pairs: readonly Samples[], level: number): boolean {
  const pools = pairs.map(toPool).filter(({ values }) => values.some((value) => value !== values[0]));
  const seen = sum(pools.map(({ values, drawn, weight }) => weight * sum([...values.subarray(0, drawn)])));
  const random = new SeededRandom();
  let asHigh = 0;
  for (let shuffles = 1; ; shuffles++) {
    let total = 0;
    for (const pool of pools) total += pool.weight * draw(pool, random);
    if (total >= seen - ROUNDING) asHigh++;
    const allowed = level * shuffles;
    if (allowed >= MAX_EXPECTED || Math.abs(asHigh - allowed) > CLEAR * Math.sqrt(allowed) + 2) return asHigh < allowed;
  }
}

interface Pool {
  values: Float64Array;
  /** How many are the candidate's. */
  drawn: number;
  /** Turns their sum into the difference of the two means. */
  weight: number;
}

function toPool({ baseline, candidate }: Samples): Pool {
  const values = [...candidate, ...baseline];
  const centre = mean(values);
  const weight = 1 / candidate.length + 1 / baseline.length;
  return { values: Float64Array.from(values, (value) => value - centre), drawn: candidate.length, weight };
}

/** The sum of a random choice, which it moves to the front. */
function draw({ values, drawn }: Pool, random: SeededRandom): number {
  let total = 0;
  for (let at = 0; at < drawn; at++) {
    const other = at + random.below(values.length - at);
    const value = values[other] ?? 0;
    values[other] = values[at] ?? 0;
    values[at] = value;
    total += value;
  }
  return total;
}

/** A counter, put through the last mixing step of MurmurHash3. */
class SeededRandom {
  readonly #counter = new Int32Array(1);

  below(limit: number): number {
    const counter = (this.#counter[0] = ((this.#counter[0] ?? 0) + 0x9e3779b9) | 0);
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((((bits ^ (bits >>> 16)) >>> 0) * limit) / 2 ** 32) | 0;
  }
}
