import { type Decision, LEVEL, outcomeOf, shiftOf } from "./decision.ts";
import { differenceOf, halfWidthOf } from "./difference.ts";
import { exactTest, holm, type Pair, type Tails } from "./exact-test.ts";
import { sum, type Trials, Z } from "./interval.ts";

/** A look before the last needs this p-value, so that all the looks together add few false alarms. */
const EARLY_LEVEL = 0.005;

/** The point of the normal distribution for that level. It widens the interval of an early look. */
const EARLY_Z = 2.5758293035489004;

/** With more rounds than this, several go by between two looks. */
const MAX_LOOKS = 10;

/** An outcome is not waited for once its chance is under 5%. Each look may give up wrongly, so with many it is 2.5%. */
const unlikelyZ = (looks: number): number => (looks > MAX_LOOKS / 2 ? -Z : -1.6448536269514722);

/** `unknown` errored or is missing, `void` is no evidence either way, and `open` has not been run. */
export type Mark = "pass" | "fail" | "unknown" | "void" | "open";

export type Arm = keyof Pair;

/** One eval's attempts, by round. */
export type Marks = Record<Arm, readonly Mark[]>;

export interface Question {
  margin: number;
  require?: "no-worse";
}

export interface Wanted {
  arm: Arm;
  /** The eval's position. */
  at: number;
  round: number;
}

export interface Look {
  /** The attempts to run before the next look. None means that the run is over. */
  wanted: Wanted[];
  /** For a run that is over with attempts still open. Its positions are those of the evals. */
  early?: Decision;
}

const ARMS = ["baseline", "candidate"] as const;

/** What each mark is counted as. The others are left out. */
type Reading = Record<Arm, Partial<Record<Mark, "pass" | "fail">>>;

const KNOWN = { pass: "pass", fail: "fail" } as const;
const GRADED: Reading = { baseline: KNOWN, candidate: KNOWN };
const AT_WORST: Reading = {
  baseline: { ...KNOWN, unknown: "pass", open: "pass" },
  candidate: { ...KNOWN, unknown: "fail", open: "fail" },
};
const AT_BEST: Reading = { baseline: AT_WORST.candidate, candidate: AT_WORST.baseline };

/**
 * The rule for stopping when sure. It depends on the marks alone, so whoever reads the results later finds what the run
 * found. The suite as a whole is judged on whole rounds, since an eval that goes on alone was picked for its failures.
 */
export function look(evals: readonly Marks[], question: Question): Look {
  const open = openPlaces(evals);
  if (open.length === 0) return { wanted: [] };
  const rounds = open.reduce((most, { round }) => Math.max(most, round + 1), 0);
  const step = Math.ceil(rounds / MAX_LOOKS);
  const [baseline, candidate] = [roundsDone(open, "baseline", step), roundsDone(open, "candidate", step)];
  const nextRounds = { wanted: open.filter(({ round }) => round < Math.min(baseline, candidate) + step) };
  const whole = evals.map((each) => ({
    baseline: each.baseline.slice(0, baseline),
    candidate: each.candidate.slice(0, candidate),
  }));
  if (pairsOf(whole, GRADED).length === 0) return nextRounds;

  const early = decideEarly(whole, evals, question.margin);
  if (early.outcome === "worse") return { wanted: [], early };
  const least = futilityScore(shareDone(whole, evals), rounds / step);
  if (dropScore(pairsOf(whole, AT_WORST)) >= least) return nextRounds;
  if (question.require && !isNoWorse(whole, early, question) && noWorseScore(whole, question) >= least)
    return nextRounds;
  const suspects = evalsThatMayRegress(evals);
  const isNext = ({ arm, at, round }: Wanted): boolean =>
    suspects.has(at) && evals[at]?.[arm].indexOf("open") === round;
  const wanted = open.filter(isNext);
  return wanted.length > 0 ? { wanted } : { wanted, early };
}

function openPlaces(evals: readonly Marks[]): Wanted[] {
  const open: Wanted[] = [];
  evals.forEach((marks, at) => {
    for (const arm of ARMS) marks[arm].forEach((mark, round) => mark === "open" && open.push({ arm, at, round }));
  });
  return open;
}

function roundsDone(open: Wanted[], arm: Arm, step: number): number {
  const first = open.reduce((least, place) => (place.arm === arm ? Math.min(least, place.round) : least), Infinity);
  return Math.floor(first / step) * step;
}

/** A single eval counts only once no attempt that is left could take its move back, which adds no false alarm. */
function decideEarly(whole: readonly Marks[], evals: readonly Marks[], margin: number): Decision {
  const pairs = pairsOf(whole, GRADED);
  const [difference, p] = [differenceOf(pairs, EARLY_Z), exactTest(pairs)];
  const certain = (side: keyof Tails, reading: Reading): Set<number> => {
    const paired = evals.flatMap((marks, at) => pairsOf([marks], reading).map((pair) => ({ at, pair })));
    const standing = holm(
      paired.map(({ pair }) => exactTest([pair])[side]),
      LEVEL,
    );
    return new Set(paired.flatMap(({ at }, index) => (standing.has(index) ? [at] : [])));
  };
  const beyondChance = { worse: certain("worse", AT_BEST), better: certain("better", AT_WORST) };
  const shift = shiftOf(difference.value, p, EARLY_LEVEL);
  return {
    outcome: outcomeOf({ shift, beyondChance }, difference.interval[0], margin),
    difference,
    p,
    shift,
    beyondChance,
  };
}

/** With errors taken at their worst. */
function isNoWorse(whole: readonly Marks[], { outcome }: Decision, { margin }: Question): boolean {
  const { value, interval } = differenceOf(pairsOf(whole, AT_WORST), EARLY_Z);
  return (outcome === "better" ? value : interval[0]) > -margin;
}

/** The normal score that reaches `Z` where the interval clears the margin. */
function noWorseScore(whole: readonly Marks[], { margin }: Question): number {
  const { value, variance, size } = differenceOf(pairsOf(whole, GRADED));
  return (Z * (value + margin)) / halfWidthOf(variance, size);
}

/** The evals that would be worse on their own if all their open attempts went against them. */
function evalsThatMayRegress(evals: readonly Marks[]): Set<number> {
  const level = LEVEL / pairsOf(evals, GRADED).length;
  const mayBreak = (marks: Marks): boolean => exactTest(pairsOf([marks], AT_WORST)).worse <= level;
  return new Set(evals.flatMap((marks, at) => (mayBreak(marks) ? [at] : [])));
}

/** Predictive power: a normal score below this, seen with this share of the information, will hardly end above `Z`. */
function futilityScore(share: number, looks: number): number {
  return Z * Math.sqrt(share) + unlikelyZ(looks) * Math.sqrt(1 - share);
}

function shareDone(whole: readonly Marks[], evals: readonly Marks[]): number {
  const informationIn = (marks: readonly Marks[]): number =>
    sum(
      pairsOf(marks, AT_WORST).map(({ baseline, candidate }) => 1 / (1 / baseline.attempts + 1 / candidate.attempts)),
    );
  return informationIn(whole) / informationIn(evals);
}

/** The exact test's normal score: how far the candidate's passes fall short of their hypergeometric mean. */
function dropScore(pairs: Pair[]): number {
  let [shortfall, variance] = [0, 0];
  for (const { baseline, candidate } of pairs) {
    const attempts = baseline.attempts + candidate.attempts;
    const rate = (baseline.passes + candidate.passes) / attempts;
    shortfall += rate * candidate.attempts - candidate.passes;
    variance += (baseline.attempts * candidate.attempts * rate * (1 - rate)) / (attempts - 1);
  }
  return variance > 0 ? shortfall / Math.sqrt(variance) : 0;
}

/** Of the evals that have attempts on both sides. */
function pairsOf(evals: readonly Marks[], reading: Reading): Pair[] {
  const trialsOf = (marks: Marks, arm: Arm): Trials => {
    const trials = { passes: 0, attempts: 0 };
    for (const mark of marks[arm]) {
      if (reading[arm][mark]) trials.attempts++;
      if (reading[arm][mark] === "pass") trials.passes++;
    }
    return trials;
  };
  return evals
    .map((marks) => ({ baseline: trialsOf(marks, "baseline"), candidate: trialsOf(marks, "candidate") }))
    .filter(({ baseline, candidate }) => baseline.attempts > 0 && candidate.attempts > 0);
}
