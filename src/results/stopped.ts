// Results of `--stop-when-sure`. The run and every later reader put them to the same rule, through `lookAt`.
import { groupBy } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { type EvalResult, standingOf } from "../core/result.ts";
import type { Decision } from "../scoring/statistics/decision.ts";
import { type Arm, look, type Mark, type Question } from "../scoring/statistics/stopping.ts";
import type { Place } from "./current.ts";
import type { StopRule } from "./format.ts";
import type { Both, Side } from "./side.ts";

/** Goes up with any change to the rule, so that a later version does not judge an old stop by a new rule. */
const RULE_VERSION = 1;

const MARKS = { pass: "pass", fail: "fail", unknown: "unknown", skip: "void" } as const;

export interface Contest extends Both<Side> {
  /** The candidate's attempts that are not the baseline's too. */
  evidence: EvalResult[];
}

/** The rule's finding, where `evalIds` says which eval each of its positions is. */
export interface Finding {
  wanted: (Place & { arm: Arm })[];
  early?: Decision;
  evalIds: string[];
}

/** The attempts that a side calls not needed are those that the rule may ask for. */
export function lookAt({ baseline, candidate, evidence }: Contest, question: Question): Finding {
  const [before, after] = [marksOf(baseline, baseline.results), marksOf(candidate, evidence)];
  const evalIds = [...new Set([...after.keys(), ...before.keys()])];
  const evals = evalIds.map((id) => ({ baseline: before.get(id) ?? [], candidate: after.get(id) ?? [] }));
  const { wanted, early } = look(evals, question);
  return {
    wanted: wanted.map(({ arm, at, round }) => ({ arm, eval: evalIds[at] ?? "", attempt: round })),
    early,
    evalIds,
  };
}

export function ruleOf(baseline: Side, evals: string[], { margin, require }: Question): StopRule {
  return {
    version: RULE_VERSION,
    margin,
    require,
    evals,
    baseline: baseline.label,
    attempts: attemptsOf(baseline, evals),
  };
}

export const isStopped = ({ notNeeded = [] }: Pick<Side, "notNeeded">): boolean => notNeeded.length > 0;

/**
 * The decision at which the sides stopped, with the positions of `pairIds`. Undefined if neither did. Throws a `UsageError`
 * unless they stopped against one another, and the rule would still stop there.
 */
export function stoppedDecision(contest: Contest, margin: number, pairIds: string[]): Decision | undefined {
  const { baseline, candidate } = contest;
  if (!isStopped(baseline) && !isStopped(candidate)) return undefined;
  const rule = candidate.stop?.rule;
  if (rule?.version !== RULE_VERSION || attemptsOf(baseline, rule.evals).join() !== rule.attempts.join())
    throw needsAllAttempts([baseline, candidate], "and that says nothing of this comparison");
  const { early, evalIds } = lookAt(contest, { margin, require: rule.require });
  if (!early) throw needsAllAttempts([baseline, candidate], "but with today's verdicts and margin the answer is open");
  const inPairs = (positions: Set<number>): Set<number> =>
    new Set([...positions].map((at) => pairIds.indexOf(evalIds[at] ?? "")));
  const { worse, better } = early.beyondChance;
  return { ...early, beyondChance: { worse: inPairs(worse), better: inPairs(better) } };
}

/** For a question other than the one at which a run stopped. */
export function refuseStopped(sides: Side[], consequence: string): void {
  if (sides.some(isStopped)) throw needsAllAttempts(sides, consequence);
}

export function completingCommands(sides: Side[]): string[] {
  return [
    ...new Set(
      sides.filter(isStopped).map(({ experimentId, stop }) => stop?.complete ?? `niceeval run ${experimentId}`),
    ),
  ];
}

function needsAllAttempts(sides: Side[], consequence: string): UsageError {
  const stopped = sides.filter(isStopped);
  const labels = [...new Set(stopped.map(({ label }) => label))].join(" and ");
  const [when = "as the baseline of a run that was sure"] = sides.flatMap(({ experimentId, stop }) =>
    stop?.rule ? `when sure of the pass rate of ${experimentId} against ${stop.rule.baseline} as it was then` : [],
  );
  const commands = completingCommands(sides).map((command) => `\`${command}\``);
  return new UsageError(
    `${labels} stopped early, ${when}, ${consequence}`,
    `Complete the run with ${commands.join(" and ")}.`,
  );
}

function attemptsOf({ results }: Side, evals: string[]): string[] {
  const wanted = new Set(evals);
  const own = results.filter(({ id }) => wanted.has(id));
  return own.map((result) => `${result.replayOf ?? result.locator} ${standingOf(result)}`).sort();
}

function marksOf({ results, missing = [], notNeeded = [] }: Side, evidence: EvalResult[]): Map<string, Mark[]> {
  const counted = new Set(evidence);
  const placed = [
    ...results.map((result) => ({
      eval: result.id,
      attempt: result.attempt,
      mark: counted.has(result) ? MARKS[standingOf(result)] : ("void" as const),
    })),
    ...notNeeded.map((place) => ({ ...place, mark: "open" as const })),
  ];
  const [held, lacking] = [groupBy(placed, (place) => place.eval), groupBy(missing, (id) => id)];
  const rounds = (id: string): Mark[] => {
    const own = new Map(held.get(id)?.map(({ attempt, mark }) => [attempt, mark]));
    const marks: Mark[] = [];
    // The missing attempts are in the rounds that hold nothing else.
    for (let unplaced = lacking.get(id)?.length ?? 0; own.size > 0 || unplaced > 0; own.delete(marks.length - 1))
      marks.push(own.get(marks.length) ?? (unplaced-- > 0 ? "unknown" : "void"));
    return marks;
  };
  return new Map([...new Set([...held.keys(), ...lacking.keys()])].map((id) => [id, rounds(id)]));
}
