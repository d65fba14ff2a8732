import { groupBy } from "../core/collections.ts";
import type { Blame } from "../core/errors.ts";
import {
  agentCostOf,
  type AssertionResult,
  blameOf,
  type EvalResult,
  standingOf,
  type StoredResult,
  totalCostOf,
  type Verdict,
} from "../core/result.ts";
import { sumKnown, sumUsage, type Usage } from "../core/usage.ts";
import { type Interval, mean, rateOf, sum, type Trials } from "../scoring/statistics/interval.ts";
import { passAtK, passPowerK } from "../scoring/statistics/pass-at-k.ts";
import { passRate } from "../scoring/statistics/pass-rate.ts";
import type { Place } from "./current.ts";
import { inWholeRounds, type Savings, savingsOf } from "./savings.ts";

export interface TallyOptions {
  /** These two default to what each result's `experiment` says. */
  runs?: number;
  earlyExit?: boolean;
  /** For results that are not those of one whole experiment, and so cannot say this themselves. */
  cutShort?: boolean;
  /** The eval id of each planned attempt that has no result. */
  missing?: readonly string[];
  /** The attempts that `--stop-when-sure` did without. */
  notNeeded?: readonly Place[];
  /** These three are as in a tally. */
  outOfDate?: number;
  reused?: number;
  evalsNotRun?: number;
}

/** One experiment's numbers. What is not known is absent. Rates are fractions. */
export interface Tally extends Record<Verdict, number>, Savings {
  evals: number;
  attempts: number;
  /** Planned attempts with no result. */
  missing: number;
  /** Of those, how many have an earlier result that was made under other inputs, and so does not count. */
  outOfDate: number;
  /** Attempts for which the newest run did not call the agent. */
  reused: number;
  /** Evals of the experiment that no run has selected. They are in none of these numbers. */
  evalsNotRun: number;
  /** Attempts that the rate leaves out: the missing ones, and errors that are not the agent's. */
  ungraded: number;
  /** Only the agent's errors count in the rate, as failures. */
  errors: Partial<Record<Blame, number>>;
  /** The mean of the evals' rates. */
  passRate?: number;
  interval?: Interval;
  /** The rate if every missing attempt, and every error that is not the agent's, had failed; and had passed. */
  bounds?: Interval;
  /** Why there is no rate. */
  noRate?: "early-exit" | "retry" | "nothing-graded";
  /** Over the evals that have at least k graded attempts. */
  repeats?: { k: number; evals: number; passAtK: number; passPowerK: number };
  /** Evals with a passing attempt. Early exit does not distort this. */
  evalsWithPass: number;
  /** Evals that both passed and failed. */
  flaky: string[];
  /** Soft assertions that were below their threshold. */
  softFailures: number;
  /** How often attempts started again from scratch after a rate limit. Absent if none did. */
  restarts?: number;
  usage?: Usage;
  /** All that was paid for, over the attempts that have a cost. */
  costUSD?: number;
  /** Of that, the simulated user's. */
  userCostUSD?: number;
  costIsEstimate?: true;
  /** Attempts whose agent used tokens that have no price. `costUSD` then understates. */
  unpriced?: number;
  costPerPassUSD?: number;
  /** The sum over attempts. */
  durationMs: number;
}

export interface EvalTrials extends Trials {
  /** Attempts that are missing, or errored without the agent to blame. */
  unknown: number;
  results: EvalResult[];
}

export function tally(stored: readonly EvalResult[], options: TallyOptions = {}): Tally {
  const results = stored.map(asItRan);
  const evals = trialsByEval(results, options.missing);
  const fair = options.notNeeded ? trialsByEval(inWholeRounds(results, options), options.missing) : evals;
  const counts: Record<Verdict, number> = { passed: 0, failed: 0, errored: 0, skipped: 0 };
  const errors: Tally["errors"] = {};
  for (const result of results) {
    counts[result.verdict]++;
    const blame = blameOf(result);
    if (blame) errors[blame] = (errors[blame] ?? 0) + 1;
  }
  return {
    evals: evals.size,
    attempts: results.length,
    ...counts,
    missing: options.missing?.length ?? 0,
    outOfDate: options.outOfDate ?? 0,
    reused: options.reused ?? 0,
    evalsNotRun: options.evalsNotRun ?? 0,
    ungraded: sum([...evals.values()].map(({ unknown }) => unknown)),
    errors,
    ...(reasonForNoRate(results, options) ?? ratesOf([...fair.values()], options)),
    evalsWithPass: [...evals.values()].filter(({ passes }) => passes > 0).length,
    flaky: [...evals].flatMap(([id, { passes, attempts }]) => (passes > 0 && passes < attempts ? [id] : [])),
    softFailures: sum(results.map(({ assertions }) => assertions.filter(isSoftFailure).length)),
    restarts: sumKnown(results.map(({ restarts }) => restarts)),
    usage: sumUsage(results.map(({ usage }) => usage)),
    ...costsOf(results, counts.passed),
    ...savingsOf(results, options),
    durationMs: sum(results.map(({ durationMs }) => durationMs)),
  };
}

const isSoftFailure = ({ severity, outcome }: AssertionResult): boolean => severity === "soft" && outcome === "failed";

/** A replay spends nothing on the agent. What the agent's work took is that of its original. */
export function asItRan<Result extends StoredResult>(result: Result): Result {
  const { original } = result;
  if (!original) return result;
  const { usage, costUSD: estimatedCostUSD, durationMs, userCostUSD, restartCostUSD } = original;
  return { ...result, usage, estimatedCostUSD, durationMs, userCostUSD, restartCostUSD };
}

export function trialsByEval(results: readonly EvalResult[], missing: readonly string[] = []): Map<string, EvalTrials> {
  const evals = new Map<string, EvalTrials>();
  const of = (id: string): EvalTrials => {
    const trials = evals.get(id) ?? { passes: 0, attempts: 0, unknown: 0, results: [] };
    evals.set(id, trials);
    return trials;
  };
  for (const result of results) {
    const [trials, standing] = [of(result.id), standingOf(result)];
    trials.results.push(result);
    if (standing === "pass") trials.passes++;
    if (standing === "pass" || standing === "fail") trials.attempts++;
    if (standing === "unknown") trials.unknown++;
  }
  for (const id of missing) of(id).unknown++;
  return evals;
}

/** The trials as they would be if every unknown attempt had passed, or failed. */
export function assuming(standing: "pass" | "fail", { passes, attempts, unknown }: EvalTrials): Trials {
  return { passes: passes + (standing === "pass" ? unknown : 0), attempts: attempts + unknown };
}

function reasonForNoRate(results: readonly EvalResult[], options: TallyOptions): Pick<Tally, "noRate"> | undefined {
  if (results.some(({ experiment }) => experiment?.retry)) return { noRate: "retry" };
  return isCutShort(results, options) ? { noRate: "early-exit" } : undefined;
}

/** Whether early exit dropped attempts. Stopping at the first pass inflates a rate. */
export function isCutShort(results: readonly EvalResult[], options: TallyOptions = {}): boolean {
  if (options.cutShort !== undefined) return options.cutShort;
  const stoppable = results.filter(({ experiment }) => options.earlyExit ?? experiment?.earlyExit);
  return [...groupBy(stoppable, ({ id }) => id).values()].some((group) => {
    const runs = options.runs ?? group[0]?.experiment?.runs ?? 1;
    return group.length < runs && group.some(({ verdict }) => verdict === "passed");
  });
}

function ratesOf(evals: EvalTrials[], options: TallyOptions): Partial<Tally> {
  const graded = evals.filter(({ attempts }) => attempts > 0);
  const counted = evals.filter(({ attempts, unknown }) => attempts + unknown > 0);
  const bound = (standing: "pass" | "fail"): number =>
    mean(counted.map((trials) => rateOf(assuming(standing, trials))));
  const bounds: Interval | undefined = counted.length > 0 ? [bound("fail"), bound("pass")] : undefined;
  const estimate = passRate(graded);
  if (!estimate) return { noRate: "nothing-graded", bounds };
  const k = options.runs ?? graded.reduce((most, { attempts, unknown }) => Math.max(most, attempts + unknown), 0);
  // k must be fixed in advance, and not be where the run happened to stop.
  const repeats = options.notNeeded?.length ? undefined : repeatsOf(graded, k);
  return { passRate: estimate.rate, interval: estimate.interval, bounds, repeats };
}

function repeatsOf(graded: Trials[], k: number): Tally["repeats"] {
  const whole = graded.filter(({ attempts }) => attempts >= k);
  if (k < 2 || whole.length === 0) return undefined;
  const over = (metric: typeof passAtK): number => mean(whole.map((trials) => metric(trials, k)));
  return { k, evals: whole.length, passAtK: over(passAtK), passPowerK: over(passPowerK) };
}

function costsOf(results: readonly EvalResult[], passed: number): Partial<Tally> {
  const costUSD = sumKnown(results.map(totalCostOf));
  if (costUSD === undefined) return {};
  const unpriced = results.filter((result) => result.usage && agentCostOf(result) === undefined).length;
  const isEstimate = results.some(
    (result) => result.judgeCostUSD || result.userCostUSD || agentCostOf(result) !== result.usage?.costUSD,
  );
  return {
    costUSD,
    userCostUSD: sumKnown(results.map(({ userCostUSD }) => userCostUSD)),
    ...(isEstimate && { costIsEstimate: true }),
    ...(unpriced > 0 ? { unpriced } : passed > 0 && { costPerPassUSD: costUSD / passed }),
  };
}
