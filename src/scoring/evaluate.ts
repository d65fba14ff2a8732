import { Fault, messageOf } from "../core/errors.ts";
import type { SourceLocation } from "../core/events.ts";
import type { AssertionResult } from "../core/result.ts";
import type { Check, Evaluation, Unavailable } from "./assertion.ts";
import { isPending, when, type Soon } from "./soon.ts";

/** A gate with no threshold of its own passes from here. */
const DEFAULT_THRESHOLD = 0.5;

export interface RecordedCheck extends Check {
  loc?: SourceLocation;
  groupPath?: string[];
}

export interface Graded {
  result: AssertionResult;
  /** Present when the outcome is `unavailable`. */
  gap?: Unavailable & { fatal?: boolean };
}

/** Never rejects: a scorer that throws, or gives no number, makes its assertion unavailable. */
export function grade(check: RecordedCheck): Soon<Graded> {
  return when(
    () => when(() => check.evaluate(), withNumericScore),
    (evaluation) => gradedBy(check, evaluation),
    (error) => gradedBy(check, unavailableFor(error)),
  );
}

function gradedBy(check: RecordedCheck, evaluation: Evaluation & { fatal?: boolean }): Graded {
  const { name, severity, groupPath, loc } = check;
  const { detail, judge } = evaluation;
  const common = { name, severity, groupPath, optional: check.optional || undefined, detail, loc, judge };
  if ("reason" in evaluation) {
    return { result: { ...common, outcome: "unavailable", reason: evaluation.reason }, gap: evaluation };
  }
  const { score, evidence } = evaluation;
  const isFraction = score !== 0 && score !== 1;
  const needed = check.threshold ?? (severity === "gate" ? DEFAULT_THRESHOLD : -Infinity);
  const threshold = check.threshold ?? (severity === "gate" && isFraction ? needed : undefined);
  if (score >= needed) return { result: { ...common, outcome: "passed", score, threshold, evidence } };
  const { expected, received } = evaluation;
  return { result: { ...common, outcome: "failed", score, threshold, expected, received, evidence } };
}

function withNumericScore(evaluation: Evaluation): Evaluation {
  if ("reason" in evaluation || Number.isFinite(evaluation.score)) return evaluation;
  if (typeof evaluation.score === "boolean") return { ...evaluation, score: Number(evaluation.score) };
  return { reason: `the score is ${String(evaluation.score)}, not a number`, code: "scorer-failed", blame: "eval" };
}

function unavailableFor(error: unknown): Unavailable & { fatal?: boolean } {
  if (error instanceof Fault)
    return { reason: error.message, code: error.code, blame: error.blame, fatal: error.fatal };
  return { reason: `the scorer threw: ${messageOf(error)}`, code: "scorer-failed", blame: "eval" };
}

/** One after another, but for those that may run side by side. Keeps the recorded order in its answer. */
export function gradeAll(checks: readonly RecordedCheck[]): Soon<Graded[]> {
  const started = checks.map((check) => (check.concurrent ? grade(check) : undefined));
  const graded: Graded[] = [];
  const gradeTheRest = (): Soon<Graded[]> => {
    for (let check; (check = checks[graded.length]);) {
      const next = started[graded.length] ?? grade(check);
      if (isPending(next)) return next.then(goOnAfter);
      graded.push(next);
    }
    return graded;
  };
  const goOnAfter = (last: Graded): Soon<Graded[]> => {
    graded.push(last);
    return gradeTheRest();
  };
  return gradeTheRest();
}
