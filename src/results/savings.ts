import { groupBy } from "../core/collections.ts";
import { agentCostOf, type EvalResult, totalCostOf } from "../core/result.ts";
import { mean, sum } from "../scoring/statistics/interval.ts";
import type { Place } from "./current.ts";

interface Stopped {
  notNeeded?: readonly Place[];
}

/** Both are absent unless `--stop-when-sure` did without some attempts. */
export interface Savings {
  notNeeded?: number;
  /** Each of those attempts at the mean cost of its eval's others, or else of the average eval's. */
  savedUSD?: number;
}

/** An eval that went on alone was picked for its failures and stopped at its passes, which would bias any mean. */
export function inWholeRounds(results: readonly EvalResult[], { notNeeded }: Stopped): readonly EvalResult[] {
  if (!notNeeded) return results;
  const rounds = notNeeded.reduce((least, { attempt }) => Math.min(least, attempt), Infinity);
  return results.filter(({ attempt }) => attempt < rounds);
}

export function savingsOf(results: readonly EvalResult[], { notNeeded = [] }: Stopped): Savings {
  if (notNeeded.length === 0) return {};
  const ids = new Set(results.map(({ id }) => id));
  const own = notNeeded.filter((place) => ids.has(place.eval));
  const priced = results.filter((result) => agentCostOf(result) !== undefined);
  const costs = new Map(
    [...groupBy(priced, ({ id }) => id)].map(([id, group]) => [id, mean(group.map((each) => totalCostOf(each) ?? 0))]),
  );
  const typical = mean([...costs.values()]);
  const savedUSD = costs.size > 0 ? sum(own.map((place) => costs.get(place.eval) ?? typical)) : undefined;
  return { notNeeded: own.length, savedUSD };
}
