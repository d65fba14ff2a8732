import { type Interval, mean, rateOf, sum, type Trials, wilson } from "./interval.ts";

/** As if one more eval had always gone the other way: a small suite may well have missed such an eval. */
const UNSEEN_SPREAD = 0.5;

/**
 * The mean of the evals' rates, with a 95% interval for the agent's rate on tasks like these.
 * Repeats of one eval are not independent, so the interval is Wilson's on an effective sample size: the number of
 * evals when each eval's attempts all agree, and up to the number of attempts when the evals are alike.
 */
export function passRate(evals: readonly Trials[]): { rate: number; interval: Interval } | undefined {
  if (evals.length === 0) return undefined;
  const rates = evals.map(rateOf);
  const rate = mean(rates);
  const spread = sum(rates.map((value) => (value - rate) ** 2));
  const greatestSpread = evals.length * rate * (1 - rate);
  const share = (spread + UNSEEN_SPREAD) / (greatestSpread + UNSEEN_SPREAD);
  const leastShare = mean(evals.map(({ attempts }) => 1 / attempts));
  return { rate, interval: wilson(rate, evals.length / Math.max(share, leastShare)) };
}
