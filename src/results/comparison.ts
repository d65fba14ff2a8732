import { agentMsOf } from "../core/agent-time.ts";
import { UsageError } from "../core/errors.ts";
import { ExitCode } from "../core/exit-codes.ts";
import { canonicalJson, compareText } from "../core/json.ts";
import { PASS } from "../core/metric-names.ts";
import { countsInRate, type EvalResult, standingOf, totalCostOf } from "../core/result.ts";
import { tokensOf } from "../core/usage.ts";
import { type Decision, decide, type Outcome } from "../scoring/statistics/decision.ts";
import { attemptsToSettle, changeOf, smallestChange } from "../scoring/statistics/difference.ts";
import type { Tails } from "../scoring/statistics/exact-test.ts";
import { type Interval, mean, type Trials } from "../scoring/statistics/interval.ts";
import { compareMetrics, type MetricComparison } from "./metric-comparison.ts";
import { type Both, type Side, sharedWorkOf } from "./side.ts";
import { completingCommands, isStopped, refuseStopped, stoppedDecision } from "./stopped.ts";
import { asItRan, assuming, type EvalTrials, isCutShort, type Tally, tally, trialsByEval } from "./tally.ts";

export const DEFAULT_MARGIN = 0.05;

const MEASURES = {
  costUSD: totalCostOf,
  judgeCostUSD: (result) => result.judgeCostUSD,
  userCostUSD: (result) => result.userCostUSD,
  tokens: tokensOf,
  durationMs: (result) => result.durationMs,
  agentMs: agentMsOf,
  // Turns that ran side by side may add up to more than the whole.
  otherMs(result) {
    const agentMs = agentMsOf(result);
    return agentMs === undefined ? undefined : Math.max(0, result.durationMs - agentMs);
  },
} satisfies Record<string, (result: EvalResult) => number | undefined>;

/** What a comparison is asked. */
export interface Terms {
  /** As a fraction. */
  margin?: number;
  /** What the outcome is about: metrics, and `pass`. Without any it is about the pass rate. */
  metrics?: readonly string[];
  /** The part of the false alarms that this comparison may use, where it is one of several. */
  share?: number;
}

export interface MovedEval extends Both<Trials & { locator?: string }> {
  id: string;
  change: number;
  /** This eval's own move is beyond chance, allowing for the number of evals. */
  significant: boolean;
}

/** Plain JSON. Rates, differences and the margin are fractions; a difference is the candidate less the baseline. */
export interface Comparison extends Both<{ label: string; experimentId: string } & Tally> {
  outcome: Outcome;
  /** Where metrics were named: the outcome of each, which `outcome` sums up. The fields below are the pass rate's. */
  outcomes?: Record<string, Outcome>;
  /** Absent when no eval was graded on both sides. */
  difference?: number;
  interval?: Interval;
  margin: number;
  /** Evals graded on both sides. */
  paired: number;
  /** One-sided p-values of the test for a broad shift, and its finding. */
  p?: Tails;
  shift?: "worse" | "better";
  /** Evals whose rate fell, or rose, the clearest first. `moved` says which are beyond chance. */
  regressed: string[];
  improved: string[];
  moved: MovedEval[];
  onlyInBaseline: string[];
  onlyInCandidate: string[];
  /** Evals on both sides that one side did not grade: skipped, missing, or errored without the agent to blame. */
  ungraded: string[];
  /** Paired all the same. */
  definitionChanged: string[];
  errorsCouldHideRegression: boolean;
  /** Attempts that are on both sides, since the candidate reused them. They are no evidence, and are left out of it. */
  shared: number;
  /** All of the candidate's attempts are shared, so nothing was measured. The outcome is then `inconclusive`. */
  unchanged?: true;
  /** The outcome is that of `--stop-when-sure`. `complete` has the commands that make the other attempts. */
  stoppedEarly?: { complete: string[] };
  /** For an inconclusive outcome. `smallestChange` is absent when this data could show no change at all. */
  power?: { smallestChange?: number; moreAttempts?: number };
  /** Means per attempt, over the paired evals. `costUSD` and `durationMs` are the whole, with the judge's. */
  perAttempt: Partial<Record<keyof typeof MEASURES, Both<number>>>;
  metrics: Record<string, MetricComparison>;
  settings: ({ name: string } & Partial<Both<string>>)[];
}

type EvalPair = Both<EvalTrials> & { id: string };

/**
 * Two single experiments are compared whatever their ids, and a baseline that was named by itself stands against
 * each candidate. Otherwise experiments are paired by id. `unpaired` has the candidates that are left over.
 */
export function compareSides(
  baseline: Side[],
  candidate: Side[],
  terms: Terms = {},
): { comparisons: Comparison[]; pairs: Both<Side>[]; unpaired: Side[] } {
  const pairs: Both<Side>[] = [];
  const unpaired: Side[] = [];
  for (const side of candidate) {
    const other = counterpartOf(side, baseline, candidate);
    if (other) pairs.push({ baseline: other, candidate: side });
    else unpaired.push(side);
  }
  const comparisons = pairs.map((pair) => compare(pair.baseline, pair.candidate, terms));
  if (comparisons.length > 0) return { comparisons, pairs, unpaired };
  const ids = (sides: Side[]): string => sides.map(({ experimentId }) => experimentId).join(", ");
  throw new UsageError(
    `the sides have nothing in common: the baseline has ${ids(baseline)}, and the candidate ${ids(candidate)}`,
    "Name one experiment or one snapshot on each side.",
  );
}

export function counterpartOf(side: Side, baseline: Side[], candidate: Side[]): Side | undefined {
  const isOnlyPair = baseline.length === 1 && candidate.length === 1;
  const fits = (other: Side): boolean =>
    isOnlyPair || other.experimentId === side.experimentId || (other.isNamed === true && sharesAnEval(other, side));
  return baseline.find(fits);
}

export function sharesAnEval(a: Pick<Side, "results">, b: Pick<Side, "results">): boolean {
  const ids = new Set(a.results.map(({ id }) => id));
  return b.results.some(({ id }) => ids.has(id));
}

/** Throws a `UsageError` for sides that have no eval in common, or that early exit cut short. */
export function compare(baseline: Side, candidate: Side, terms: Terms = {}): Comparison {
  const stopped = isStopped(baseline) || isStopped(candidate) ? candidate.stop?.rule : undefined;
  const { margin = stopped?.margin ?? DEFAULT_MARGIN, metrics: named } = terms;
  if (named?.some((name) => name !== PASS)) refuseStopped([baseline, candidate], "and that says nothing of a metric");
  const share = (terms.share ?? 1) / (named?.length ?? 1);
  const ofPasses = comparePasses(baseline, candidate, margin, share);
  const names = named?.filter((name) => name !== PASS) ?? [];
  const comparison = { ...ofPasses, metrics: compareMetrics(baseline, candidate, { names, margin, share }) };
  if (!named) return comparison;
  const outcomeOf = (name: string): Outcome =>
    (name === PASS ? ofPasses : comparison.metrics[name])?.outcome ?? "inconclusive";
  const gated = { ...comparison, outcomes: Object.fromEntries(named.map((name) => [name, outcomeOf(name)])) };
  const measured = answersOf(gated).filter(({ unchanged }) => !unchanged);
  const outcome = DECIDING_FIRST.find((each) => measured.some((answer) => answer.outcome === each));
  return { ...gated, outcome: outcome ?? "inconclusive" };
}

/** Of several metrics, all must be no worse for the whole to be so. One that is better then makes it better. */
const DECIDING_FIRST: Outcome[] = ["worse", "inconclusive", "better", "no-worse"];

type Answer = Pick<MetricComparison, "outcome" | "paired" | "unchanged" | "errorsCouldHideRegression">;

/** One for each thing that the outcome is about. */
export function answersOf(comparison: Comparison): Answer[] {
  const { outcomes = { [PASS]: comparison.outcome }, metrics } = comparison;
  return Object.entries(outcomes).flatMap(([name, outcome]): Answer | [] =>
    name === PASS ? { ...comparison, outcome } : (metrics[name] ?? []),
  );
}

function comparePasses(baseline: Side, candidate: Side, margin: number, share: number): Omit<Comparison, "metrics"> {
  const [before, after] = [trialsOf(baseline), trialsOf(candidate)];
  if (![...after.keys()].some((id) => before.has(id))) {
    throw new UsageError(
      `${baseline.label} and ${candidate.label} have no eval in common`,
      "Run both on the same evals.",
    );
  }
  const unshared = withoutShared(candidate.results, baseline.results);
  const shared = candidate.results.length - unshared.length;
  const common = [...trialsByEval(unshared, candidate.missing)].flatMap(([id, trials]) => {
    const other = before.get(id);
    return other ? [{ id, baseline: other, candidate: trials }] : [];
  });
  const isUnchanged = shared > 0 && common.every(({ candidate: { attempts, unknown } }) => attempts + unknown === 0);
  const isGraded = (pair: EvalPair): boolean => pair.baseline.attempts > 0 && pair.candidate.attempts > 0;
  const pairs = common.filter(isGraded);
  const early = stoppedDecision(
    { baseline, candidate, evidence: unshared },
    margin,
    pairs.map(({ id }) => id),
  );
  const decision = early ?? (pairs.length > 0 ? decide(pairs, margin, share) : undefined);
  const errorsCouldHideRegression = couldHideRegression(common, decision, margin, share);
  const outcome = decision && !errorsCouldHideRegression ? decision.outcome : "inconclusive";
  const moved = decision ? movedEvals(pairs, decision) : [];
  return {
    outcome,
    difference: decision?.difference.value,
    interval: decision?.difference.interval,
    margin,
    paired: pairs.length,
    p: decision?.p,
    shift: decision?.shift,
    regressed: moved.filter(({ change }) => change < 0).map(({ id }) => id),
    improved: moved.filter(({ change }) => change > 0).map(({ id }) => id),
    moved,
    onlyInBaseline: [...before.keys()].filter((id) => !after.has(id)),
    onlyInCandidate: [...after.keys()].filter((id) => !before.has(id)),
    ungraded: common.filter((pair) => !isGraded(pair)).map(({ id }) => id),
    definitionChanged: common.filter(hasChangedDefinition).map(({ id }) => id),
    errorsCouldHideRegression,
    shared,
    unchanged: isUnchanged || undefined,
    stoppedEarly: early && { complete: completingCommands([baseline, candidate]) },
    power: decision?.outcome === "inconclusive" && !early ? powerOf(decision, margin) : undefined,
    perAttempt: Object.fromEntries(Object.entries(MEASURES).map(([name, measure]) => [name, means(pairs, measure)])),
    settings: differingSettings(baseline, candidate),
    baseline: summaryOf(baseline),
    candidate: summaryOf(candidate),
  };
}

export function comparisonExitCode(comparisons: readonly Comparison[], require?: "no-worse"): ExitCode {
  if (comparisons.some(({ outcome }) => outcome === "worse")) return ExitCode.fails;
  const isOpen = ({ outcome, paired, errorsCouldHideRegression }: Answer): boolean =>
    errorsCouldHideRegression || paired === 0 || (require === "no-worse" && outcome === "inconclusive");
  return comparisons.flatMap(answersOf).some((each) => !each.unchanged && isOpen(each))
    ? ExitCode.noAnswer
    : ExitCode.holds;
}

function trialsOf(side: Side): Map<string, EvalTrials> {
  if (!isCutShort(side.results, side)) return trialsByEval(side.results, side.missing);
  throw new UsageError(
    `early exit cut ${side.label} short, which inflates its pass rate, so it cannot be compared`,
    `Run \`niceeval run ${side.experimentId} --no-early-exit\`. It pays only for the attempts that are missing.`,
  );
}

/**
 * An attempt with no answer stays, since it may hide a regression. Where grading the same work again has changed some
 * verdict, all that was graded again stays: to keep only what changed would overstate the change.
 */
export function withoutShared(candidate: EvalResult[], baseline: EvalResult[]): EvalResult[] {
  const twins = sharedWorkOf(candidate, baseline);
  const hasMoved = [...twins].some(([result, twin]) => twin.verdict !== result.verdict);
  return candidate.filter((result) => {
    const twin = twins.get(result);
    if (twin?.verdict !== result.verdict || standingOf(result) === "unknown") return true;
    return hasMoved && twin.locator !== result.locator;
  });
}

function summaryOf(side: Side): Comparison["baseline"] {
  return { label: side.label, experimentId: side.experimentId, ...tally(side.results, side) };
}

/** Tries the worst case: every unknown attempt passed in the baseline and failed in the candidate. */
function couldHideRegression(common: EvalPair[], seen: Decision | undefined, margin: number, share: number): boolean {
  if (seen?.outcome === "worse" || common.every((pair) => pair.baseline.unknown + pair.candidate.unknown === 0))
    return false;
  const worstCase = common
    .map((pair) => ({ baseline: assuming("pass", pair.baseline), candidate: assuming("fail", pair.candidate) }))
    .filter((pair) => pair.baseline.attempts > 0 && pair.candidate.attempts > 0);
  if (!seen) return true;
  const { outcome, difference } = decide(worstCase, margin, share);
  const isPastMargin = seen.outcome !== "inconclusive" && difference.value < -margin;
  const isMostlyUnknown =
    worstCase.length >= 2 * common.filter((pair) => pair.baseline.attempts && pair.candidate.attempts).length;
  return outcome === "worse" || isPastMargin || isMostlyUnknown;
}

function movedEvals(pairs: EvalPair[], { beyondChance }: Decision): MovedEval[] {
  const sideOf = ({ passes, attempts, results }: EvalTrials, wanted: "pass" | "fail"): MovedEval["baseline"] => ({
    passes,
    attempts,
    locator: results.find((result) => standingOf(result) === wanted)?.locator,
  });
  return pairs
    .flatMap((pair, index) => {
      const change = changeOf(pair);
      if (change === 0) return [];
      const significant = beyondChance[change < 0 ? "worse" : "better"].has(index);
      const baseline = sideOf(pair.baseline, change < 0 ? "pass" : "fail");
      return [
        { id: pair.id, change, significant, baseline, candidate: sideOf(pair.candidate, change < 0 ? "fail" : "pass") },
      ];
    })
    .sort(
      (a, b) => +b.significant - +a.significant || Math.abs(b.change) - Math.abs(a.change) || compareText(a.id, b.id),
    );
}

/** A file that only one side read is no change: how far an eval gets depends on the agent. */
function hasChangedDefinition(pair: EvalPair): boolean {
  const [before, after] = [pair.baseline, pair.candidate].map(({ results }) => definitionOf(results[0]));
  if (pair.baseline.results[0]?.inputs?.version !== pair.candidate.results[0]?.inputs?.version) return false;
  const [read = {}, readNow = {}] = [pair.baseline, pair.candidate].map(({ results }) => results[0]?.inputs?.files);
  const hasChangedFile = Object.entries(read).some(([path, hash]) => (readNow[path] ?? hash) !== hash);
  return hasChangedFile || (before !== undefined && after !== undefined && before !== after);
}

function definitionOf(result: EvalResult | undefined): string | undefined {
  const parts = Object.entries(result?.inputs?.parts ?? {}).filter(([name]) => /^eval(:|$)/.test(name));
  return parts.length > 0 ? canonicalJson(Object.fromEntries(parts)) : undefined;
}

function powerOf({ difference }: Decision, margin: number): Comparison["power"] {
  const smallest = smallestChange(difference);
  return { smallestChange: smallest <= 1 ? smallest : undefined, moreAttempts: attemptsToSettle(difference, margin) };
}

/** Over the evals that have the measure on both sides, so that like is set against like. */
function means(pairs: EvalPair[], measure: (result: EvalResult) => number | undefined): Both<number> | undefined {
  const meanOf = ({ results }: EvalTrials): number =>
    mean(results.flatMap((result) => (countsInRate(result) ? (measure(asItRan(result)) ?? []) : [])));
  const known = pairs
    .map((pair) => ({ baseline: meanOf(pair.baseline), candidate: meanOf(pair.candidate) }))
    .filter(({ baseline, candidate }) => !Number.isNaN(baseline + candidate));
  if (known.length === 0) return undefined;
  return {
    baseline: mean(known.map(({ baseline }) => baseline)),
    candidate: mean(known.map(({ candidate }) => candidate)),
  };
}

function differingSettings(baseline: Side, candidate: Side): Comparison["settings"] {
  const [before, after] = [settingsOf(baseline), settingsOf(candidate)];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((name) => ({ name, baseline: before.get(name), candidate: after.get(name) }))
    .filter((setting) => setting.baseline !== setting.candidate);
}

function settingsOf({ results }: Side): Map<string, string> {
  const newest = results.reduce<EvalResult | undefined>(
    (a, b) => ((a?.startedAt ?? "") > (b.startedAt ?? "") ? a : b),
    undefined,
  );
  const { reasoningEffort, runs, timeoutMs, sandbox, flags } = newest?.experiment ?? {};
  const named = (prefix: string, values = {}): [string, unknown][] =>
    Object.entries(values).map(([name, value]) => [prefix + name, value]);
  const settings = [
    ...named("", {
      agent: newest?.agent,
      model: newest?.model,
      reasoningEffort,
      runs,
      timeoutMs,
      sandbox: sandbox?.provider,
    }),
    ...named("sandbox.", sandbox?.params),
    ...named("flags.", flags),
  ].filter(([, value]) => value !== undefined);
  return new Map(settings.map(([name, value]) => [name, typeof value === "string" ? value : canonicalJson(value)]));
}
