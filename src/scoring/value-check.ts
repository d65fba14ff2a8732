import { Fault } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { isCut } from "../core/text.ts";
import { requireMatcher } from "./arguments.ts";
import type { Check, Evaluation } from "./assertion.ts";
import { describeReceived } from "./describe.ts";
import { isBuiltIn, type ValueAssertion } from "./matchers.ts";
import { CUT_OUTPUT } from "./scope.ts";
import { when, type Soon } from "./soon.ts";

/** Checks what `read` gives at scoring time. */
export function valueCheck(read: () => unknown, matcher: ValueAssertion, mayComeFromCutText: boolean): Check {
  if (typeof matcher?.score !== "function") {
    throw new TypeError('the second argument must be a matcher from niceeval/expect, such as includes("text")');
  }
  const { name, severity, threshold, isOptional: optional } = matcher;
  requireMatcher(matcher);
  const hasOwnScale = !isBuiltIn(matcher);
  return {
    name,
    severity,
    threshold,
    optional,
    hasOwnScale,
    evaluate: () => evaluate(read, matcher, mayComeFromCutText),
  };
}

function evaluate(read: () => unknown, matcher: ValueAssertion, mayComeFromCutText: boolean): Soon<Evaluation> {
  const isInDoubt = (value: unknown, score: number): boolean =>
    holdsCutOutput(value) ? !matcher.sureOnCutText?.includes(score) : mayComeFromCutText && !isCommandResult(value);
  const scoreValue = (value: unknown): Soon<Evaluation> =>
    when(
      () => matcher.score(value),
      (score) => (isInDoubt(value, score) ? CUT_OUTPUT : evaluationOf(score, value, matcher)),
    );
  return when(read, scoreValue, (error) => {
    if (!(error instanceof Fault && error.code === "file-missing")) throw error;
    return { score: 0, expected: matcher.expected, received: "the file is missing", detail: error.message };
  });
}

function evaluationOf(score: number, value: unknown, matcher: ValueAssertion): Soon<Evaluation> {
  if (score >= Math.max(1, matcher.threshold ?? 1)) return { score };
  const shortfall = { score, expected: matcher.expected, ...describeReceived(value) };
  return when(
    () => matcher.explain?.(value),
    (detail) => ({ ...shortfall, detail }),
  );
}

function holdsCutOutput(value: unknown): boolean {
  return typeof value === "string" ? isCut(value) : isCommandResult(value) && value.truncated === true;
}

function isCommandResult(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && "exitCode" in value;
}
