import { Fault, messageOf } from "../core/errors.ts";
import type { SourceLocation } from "../core/events.ts";
import type { AssertionResult } from "../core/result.ts";
import { failureAsserted } from "./assertion-error.ts";
import type { Check, Evaluation, Unavailable } from "./assertion.ts";

/** A gate with no threshold of its own passes from here. */
const DEFAULT_THRESHOLD = 0.5;

export interface RecordedCheck extends Check {
  loc?: SourceLocation;
  groupPath?: string[];
}

/** What a check and its stored result have in common. */
type Heading = Pick<
  RecordedCheck,
  "name" | "severity" | "threshold" | "optional" | "named" | "custom" | "required" | "loc" | "groupPath"
>;

/** Never rejects: a scorer that throws, or gives no number, makes its assertion unavailable. */
export async function grade(check: RecordedCheck): Promise<AssertionResult> {
  try {
    return resultOf(check, withNumericScore(await check.evaluate()));
  } catch (error) {
    return resultOf(check, failureAsserted(error) ?? unavailableFor(error));
  }
}

export function resultOf(heading: Heading, evaluation: Evaluation): AssertionResult {
  const { name, severity, groupPath, loc } = heading;
  const { detail, judge, question, costLimit } = evaluation;
  const [optional, named] = [heading.optional || undefined, heading.named || undefined];
  const [custom, required] = [heading.custom || undefined, heading.required || undefined];
  const common = {
    name,
    named,
    custom,
    required,
    severity,
    groupPath,
    optional,
    detail,
    loc,
    judge,
    question,
    costLimit,
  };
  if ("reason" in evaluation) {
    const { reason, code, kind } = evaluation;
    return { outcome: "unavailable", reason, code, kind, threshold: heading.threshold, ...common };
  }
  const { score, evidence, expected, received, differences } = evaluation;
  const isFraction = score !== 0 && score !== 1;
  const needed = heading.threshold ?? (severity === "gate" ? DEFAULT_THRESHOLD : -Infinity);
  const threshold = heading.threshold ?? (severity === "gate" && isFraction ? needed : undefined);
  if (score >= needed) return { outcome: "passed", score, threshold, evidence, ...common };
  return { outcome: "failed", score, threshold, expected, received, differences, evidence, ...common };
}

function withNumericScore(evaluation: Evaluation): Evaluation {
  if ("reason" in evaluation || Number.isFinite(evaluation.score)) return evaluation;
  if (typeof evaluation.score === "boolean") return { ...evaluation, score: Number(evaluation.score) };
  return { reason: `the score is ${String(evaluation.score)}, not a number`, code: "scorer-failed" };
}

export function unavailableFor(error: unknown): Unavailable {
  if (error instanceof Fault) return { reason: error.message, code: error.code, kind: error.kind };
  return { reason: `the scorer threw: ${messageOf(error)}`, code: "scorer-failed" };
}
