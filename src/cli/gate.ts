import { groupBy } from "../core/collections.ts";
import { messageOf, UsageError } from "../core/errors.ts";
import { ExitCode } from "../core/exit-codes.ts";
import { standingOf } from "../core/result.ts";
import { comparisonHeadline } from "../reporters/comparison.ts";
import { percent } from "../reporters/format.ts";
import { basisText, savingsText, ungradedText } from "../reporters/numbers.ts";
import { compareSides, comparisonExitCode, type Comparison } from "../results/comparison.ts";
import { requireMetrics } from "../results/metrics.ts";
import type { Side } from "../results/side.ts";
import { isStopped } from "../results/stopped.ts";
import { tally } from "../results/tally.ts";
import type { RunFacts } from "../runner/report/fold.ts";
import type { RunOutcome, RunReport } from "../runner/report/report.ts";
import { type MinScore, type Ruling, scoresReach, TOLERANCE } from "./score-gate.ts";

/** Any of these replaces the rule that every eval must pass. */
export interface Gate {
  minPassRate?: number;
  minScores?: MinScore[];
  /** `sides` are its results from before the run. */
  baseline?: { name: string; sides: Side[]; margin?: number; metrics?: string[]; require?: "no-worse" };
}

interface Circumstances {
  interrupted: boolean;
  /** What went wrong with the run itself. With any of these it cannot pass. */
  faults: string[];
  remarks: string[];
}

const OUTCOMES: Partial<Record<ExitCode, RunOutcome>> = { 0: "passed", 1: "failed", 130: "interrupted" };

export function concludeRun(
  facts: RunFacts,
  gate: Gate,
  circumstances: Circumstances,
): { report: RunReport; comparisons: Comparison[] } {
  const { interrupted, faults, remarks } = circumstances;
  const { minPassRate, minScores = [], baseline } = gate;
  const against = baseline && !interrupted ? compareWith(baseline, facts) : { comparisons: [], rulings: [] };
  const rulings = [
    ...(minPassRate === undefined && minScores.length === 0 && !baseline ? [everyEvalPasses(facts)] : []),
    ...(minPassRate === undefined ? [] : facts.sides.map((side) => rateReaches(minPassRate, side))),
    ...facts.sides.flatMap((side) => scoresReach(minScores, side)),
    ...absentMetric(gate, facts),
    ...against.rulings,
    ...faults.map((reason) => ({ exitCode: ExitCode.noAnswer, reason })),
  ];
  const exitCode = interrupted ? ExitCode.interrupted : worstOf(rulings.map((ruling) => ruling.exitCode));
  const savings = facts.sides
    .filter(isStopped)
    .map((side) => `${side.label} ${savingsText(tally(side.results, side))}`);
  const reasons = [...remarks, ...rulings.flatMap(({ reason }) => reason ?? []), ...savings];
  return { report: { ...facts, ...endingWith(exitCode), reasons }, comparisons: against.comparisons };
}

export function withFault(report: RunReport, reason: string): RunReport {
  return { ...report, ...endingWith(report.exitCode || ExitCode.noAnswer), reasons: [...report.reasons, reason] };
}

function endingWith(exitCode: ExitCode): Pick<RunReport, "exitCode" | "outcome"> {
  return { exitCode, outcome: OUTCOMES[exitCode] ?? "incomplete" };
}

/** A wrongly written gate outranks a failure, and a failure outranks a missing answer. */
function worstOf(codes: ExitCode[]): ExitCode {
  return (
    [ExitCode.cannotStart, ExitCode.fails, ExitCode.noAnswer].find((code) => codes.includes(code)) ?? ExitCode.holds
  );
}

/** Evals make their metrics as they run, so a wrong name shows only now. The attempts are stored all the same. */
function absentMetric({ minScores = [], baseline }: Gate, { sides }: RunFacts): Ruling[] {
  try {
    requireMetrics([...minScores.map(({ name }) => name), ...(baseline?.metrics ?? [])], sides, "this run");
    return [];
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return [{ exitCode: ExitCode.cannotStart, reason: `${error.message}. ${error.remedy}` }];
  }
}

function everyEvalPasses(facts: RunFacts): Ruling {
  const codes = facts.experiments.flatMap((experiment, at) => {
    const side = facts.sides[at];
    const lacking = new Set(side?.missing);
    return [...groupBy(side?.results ?? [], ({ id }) => id)].map(([id, results]) => {
      const standings = new Set(results.map(standingOf));
      const isOpen = standings.has("unknown") || lacking.has(id);
      if (experiment.onePassSuffices && standings.has("pass")) return ExitCode.holds;
      // Where one pass is enough, an attempt with no answer might have been that pass.
      if (standings.has("fail") && !(experiment.onePassSuffices && isOpen)) return ExitCode.fails;
      return isOpen ? ExitCode.noAnswer : ExitCode.holds;
    });
  });
  return { exitCode: worstOf([...codes, ...facts.undone.map(() => ExitCode.noAnswer)]) };
}

function rateReaches(minimum: number, side: Side): Ruling {
  const numbers = tally(side.results, side);
  const [id, { bounds, noRate, passRate }] = [side.experimentId, numbers];
  const basis = `. It rests on ${basisText(numbers)}`;
  const wanted = `--min-pass-rate ${percent(minimum)}`;
  if (!bounds) {
    const cause = noRate === "early-exit" ? "early exit cut it short; add --no-early-exit" : "no attempt was graded";
    return {
      exitCode: ExitCode.noAnswer,
      reason: `${id} has no pass rate to hold against ${wanted}: ${cause}${basis}`,
    };
  }
  const [lowest, highest] = bounds;
  const rate = `the pass rate of ${id}${passRate === undefined ? "" : `, ${percent(passRate)}${ungradedText(numbers)},`}`;
  if (highest < minimum - TOLERANCE) return { exitCode: ExitCode.fails, reason: `${rate} is below ${wanted}${basis}` };
  if (lowest >= minimum - TOLERANCE) return { exitCode: ExitCode.holds, reason: `${rate} meets ${wanted}${basis}` };
  const range = `${percent(lowest)} to ${percent(highest)}`;
  return {
    exitCode: ExitCode.noAnswer,
    reason: `errored or unstarted attempts leave the pass rate of ${id} anywhere from ${range}, on both sides of ${wanted}${basis}`,
  };
}

interface Compared {
  comparisons: Comparison[];
  rulings: Ruling[];
}

/**
 * If the baseline is in the run, the other experiments are compared with its new attempts, and it is compared with its
 * own earlier ones.
 */
function compareWith(baseline: NonNullable<Gate["baseline"]>, { sides }: RunFacts): Compared {
  const own = sides.find(({ experimentId }) => experimentId === baseline.name);
  const others = sides.filter((side) => side !== own);
  if (!own || others.length === 0) return compareAll(baseline, sides);
  const parts = [
    compareAll({ ...baseline, sides: [{ ...own, isNamed: true }] }, others),
    ...(baseline.sides.length > 0 ? [compareWithItself(baseline, own)] : []),
  ];
  return { comparisons: parts.flatMap((part) => part.comparisons), rulings: parts.flatMap((part) => part.rulings) };
}

function compareWithItself(baseline: NonNullable<Gate["baseline"]>, own: Side): Compared {
  // `--require` is about the candidates, and the baseline is only their measure.
  if (!isStopped(own)) return compareAll({ ...baseline, require: undefined }, [own]);
  const reason = `${own.label} ran only as far as the comparison needed, so it is not compared with its earlier results`;
  return { comparisons: [], rulings: [{ exitCode: ExitCode.holds, reason }] };
}

function compareAll({ sides, margin, metrics, require }: NonNullable<Gate["baseline"]>, candidates: Side[]): Compared {
  try {
    const { comparisons, unpaired } = compareSides(sides, candidates, { margin, metrics });
    const rulings = comparisons.map((each) => ({
      exitCode: comparisonExitCode([each], require),
      reason: comparisonHeadline(each),
    }));
    const ungated = unpaired.map(({ label }) => ({
      exitCode: require ? ExitCode.noAnswer : ExitCode.holds,
      reason: `the baseline has no counterpart of ${label}, so it is not compared`,
    }));
    return { comparisons, rulings: [...rulings, ...ungated] };
  } catch (error) {
    const remedy = error instanceof UsageError && candidates.some(isStopped) ? `. ${error.remedy}` : "";
    const reason = `no comparison with the baseline: ${messageOf(error)}${remedy}`;
    return { comparisons: [], rulings: [{ exitCode: ExitCode.noAnswer, reason }] };
  }
}
