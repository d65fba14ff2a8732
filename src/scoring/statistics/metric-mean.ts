import { type Interval, mean, sum, Z } from "./interval.ts";
import { boundedMean, UNSEEN_SPREAD } from "./pass-rate.ts";

/** A `score` lies from 0 to 1. Nothing is known of the range of a `number`. */
export type Scale = "score" | "number";

/** Student's two-sided 95% points for 1 to 4 degrees of freedom, where the series below is poor. */
const SMALL_T = [12.706, 4.303, 3.182, 2.776];

/** The mean of the evals' means, with a 95% interval for tasks like these. Each eval needs a value. */
export function metricMean(evals: readonly number[][], scale: Scale): { mean: number; interval?: Interval } {
  const means = evals.map(mean);
  const centre = mean(means);
  if (scale === "score") {
    let spread = 0;
    for (const values of evals) for (const value of values) spread += (value - centre) ** 2 / values.length;
    const sizes = evals.map(({ length }) => length);
    return { mean: centre, interval: boundedMean(means, sizes, spread) };
  }
  if (evals.length < 2) return { mean: centre };
  const error = Math.sqrt(varianceOfMean(means));
  // Evals that all agree prove little: the suite may have missed one that is off by as much as the usual value.
  const unseen = (Math.sqrt(UNSEEN_SPREAD) * mean(means.map(Math.abs))) / evals.length;
  const halfWidth = Math.hypot(studentT(evals.length - 1) * error, Z * unseen);
  if (centre <= 0 || means.some((value) => value < 0))
    return { mean: centre, interval: [centre - halfWidth, centre + halfWidth] };
  // Amounts are skewed, so the interval is on a log scale. A sample that missed the large ones understates the spread
  // as well as the mean, so it reaches further up, the more so the more the evals differ.
  const [logHalfWidth, variation] = [halfWidth / centre, (error * Math.sqrt(evals.length)) / centre];
  return {
    mean: centre,
    interval: [centre * Math.exp(-logHalfWidth), centre * Math.exp(logHalfWidth * (1 + variation / 2))],
  };
}

/** Needs two values. */
export function varianceOfMean(values: readonly number[]): number {
  const centre = mean(values);
  return mean(values.map((value) => (value - centre) ** 2)) / (values.length - 1);
}

/** By the Cornish-Fisher series. */
function studentT(freedom: number): number {
  const terms = [
    (Z ** 3 + Z) / 4,
    (5 * Z ** 5 + 16 * Z ** 3 + 3 * Z) / 96,
    (3 * Z ** 7 + 19 * Z ** 5 + 17 * Z ** 3 - 15 * Z) / 384,
  ];
  return SMALL_T[freedom - 1] ?? Z + sum(terms.map((term, at) => term / freedom ** (at + 1)));
}
