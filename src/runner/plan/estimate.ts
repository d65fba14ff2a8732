import { groupBy } from "../../core/collections.ts";
import { countsInRate, standingOf, totalCostOf, agentCostOf, type StoredResult } from "../../core/result.ts";
import { asItRan } from "../../results/tally.ts";
import { smallestChange } from "../../scoring/statistics/difference.ts";
import { mean, sum } from "../../scoring/statistics/interval.ts";
import type { ExperimentPlan, PlannedAttempt } from "./plan.ts";

/** How much the passes and failures of one eval can vary: that of a fair coin. */
const GREATEST_VARIANCE = 0.25;

/** For the attempts of one experiment that would call the agent or the judge. What no earlier attempt tells is absent. */
export interface Estimate {
  attempts: number;
  costUSD?: number;
  /** Of each attempt that calls the agent. */
  durationsMs?: number[];
  /** The change in the pass rate that all the planned attempts would show against as many of a baseline. */
  smallestChange: number;
  /** No eval has repeats yet, so each is taken to be as noisy as can be. */
  isNoiseAssumed: boolean;
}

type Measure = (result: StoredResult) => number | undefined;

export function estimate({ experiment, attempts }: ExperimentPlan): Estimate {
  const earlier = attempts.flatMap((each) => (each.earlier ? [each.earlier.result] : []));
  const graded = earlier.filter(countsInRate);
  const byEval = groupBy(graded, ({ id }) => id);
  const toRun = attempts.filter(({ decision }) => decision.action === "run");
  const judgeCosts = attempts.flatMap(({ decision }) =>
    decision.action === "regrade" ? [decision.result.judgeCostUSD ?? 0] : [],
  );
  const costs = expected(toRun, byEval, costOf);
  const size = experiment.evals.length * experiment.runs;
  const noise = noiseOf([...byEval.values()]);
  return {
    attempts: toRun.length + judgeCosts.length,
    costUSD: costs && sum([...costs, ...judgeCosts]),
    durationsMs: expected(toRun, byEval, durationOf),
    smallestChange: smallestChange({ variance: (2 * (noise ?? GREATEST_VARIANCE)) / size, size }),
    isNoiseAssumed: noise === undefined,
  };
}

/** No sooner than the longest attempt, nor than the slots allow. */
export function wallTimeMs(durationsMs: readonly number[], slots: number): number {
  return durationsMs.reduce((longest, each) => Math.max(longest, each), sum(durationsMs) / slots);
}

/** Each attempt is like the earlier ones of its eval, or else like those of the average eval. */
function expected(
  planned: PlannedAttempt[],
  byEval: Map<string, StoredResult[]>,
  measure: Measure,
): number[] | undefined {
  const means = new Map<string, number>();
  for (const [id, results] of byEval) {
    const known = results.flatMap((result) => measure(asItRan(result)) ?? []);
    if (known.length > 0) means.set(id, mean(known));
  }
  if (means.size === 0 && planned.length > 0) return undefined;
  const typical = mean([...means.values()]);
  return planned.map(({ evaluation }) => means.get(evaluation.id) ?? typical);
}

/** Unknown if the agent's cost is, since the judge's cost alone would be too low. */
const costOf: Measure = (result) => (agentCostOf(result) === undefined ? undefined : totalCostOf(result));

const durationOf: Measure = ({ durationMs, phases = [], original }) =>
  durationMs - sum(phases.map((phase) => (phase.name === "sandbox.queue" && !original ? phase.durationMs : 0)));

/** The variance of an attempt about its eval's own rate. */
function noiseOf(evals: StoredResult[][]): number | undefined {
  const variances = evals.flatMap((results) => {
    const [count, rate] = [results.length, mean(results.map((result) => Number(standingOf(result) === "pass")))];
    return count > 1 ? [(rate * (1 - rate) * count) / (count - 1)] : [];
  });
  return variances.length > 0 ? Math.min(mean(variances), GREATEST_VARIANCE) : undefined;
}
