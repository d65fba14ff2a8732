import { type Interval, mean, rateOf, sum, type Trials, wilson } from "./interval.ts";

/** As if one more eval had always gone the other way: a small suite may well have missed such an eval. */
export const UNSEEN_SPREAD = 0.5;

/** The mean of the evals' rates, with a 95% interval for the agent's rate on tasks like these. */
export function passRate(evals: readonly Trials[]): { rate: number; interval: Interval } | undefined {
  if (evals.length === 0) return undefined;
  const rates = evals.map(rateOf);
  const sizes = evals.map(({ attempts }) => attempts);
  return { rate: mean(rates), interval: boundedMean(rates, sizes) };
}

/**
 * The interval for the mean of evals' means, of values from 0 to 1. Repeats of one eval are not independent, so it is
 * Wilson's on an effective sample size: the number of evals when each eval's attempts all agree, and up to the number of
 * attempts when the evals are alike. `attemptSpread` is for scores, which vary less than passes and failures do.
 */
export function boundedMean(means: readonly number[], attempts: readonly number[], attemptSpread?: number): Interval {
  const centre = mean(means);
  const greatestSpread = means.length * centre * (1 - centre);
  const shareOf = (spread: number): number => (spread + UNSEEN_SPREAD) / (greatestSpread + UNSEEN_SPREAD);
  const share = shareOf(sum(means.map((value) => (value - centre) ** 2)));
  const leastShare = mean(attempts.map((count) => 1 / count)) * shareOf(attemptSpread ?? greatestSpread);
  return wilson(centre, means.length / Math.max(share, leastShare));
}
