import { Fault } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { isCut } from "../core/text.ts";
import { requireMatcher } from "./arguments.ts";
import type { Check, Evaluation, Unavailable } from "./assertion.ts";
import { cutOutput, type CutExposure } from "./cut-output.ts";
import { describeReceived } from "./describe.ts";
import { isBuiltIn, type ValueAssertion } from "./matchers.ts";
import { when, type Soon } from "./soon.ts";

export interface Subject {
  /** Gives the value at scoring time. */
  read(): unknown;
  /** Why the value may have been worked out from cut output. It is asked once the value is there. */
  doubt(): Unavailable | undefined;
}

export function valueCheck(subject: Subject, matcher: ValueAssertion, exposure: CutExposure): Check {
  if (typeof matcher?.score !== "function") {
    throw new TypeError('the second argument must be a matcher from niceeval/expect, such as includes("text")');
  }
  const { name, severity, threshold, isOptional: optional } = matcher;
  requireMatcher(matcher);
  const hasOwnScale = !isBuiltIn(matcher);
  return { name, severity, threshold, optional, hasOwnScale, evaluate: () => evaluate(subject, matcher, exposure) };
}

function evaluate(subject: Subject, matcher: ValueAssertion, exposure: CutExposure): Soon<Evaluation> {
  const scoreValue = (value: unknown): Soon<Evaluation> => {
    const { cutReads } = exposure;
    const gapFor = (score: number): Unavailable | undefined => {
      if (isOutput(value) && matcher.sureOnCutText?.includes(score)) return undefined;
      if (holdsCutOutput(value)) return exposure.cutGap ?? cutOutput("agent");
      return exposure.cutReads > cutReads ? exposure.cutGap : subject.doubt();
    };
    return when(
      () => matcher.score(value),
      (score) => gapFor(score) ?? evaluationOf(score, value, matcher),
    );
  };
  return when(
    () => subject.read(),
    scoreValue,
    (error) => {
      if (!(error instanceof Fault && error.code === "file-missing")) throw error;
      return { score: 0, expected: matcher.expected, received: "the file is missing", detail: error.message };
    },
  );
}

function evaluationOf(score: number, value: unknown, matcher: ValueAssertion): Soon<Evaluation> {
  if (score >= Math.max(1, matcher.threshold ?? 1)) return { score };
  const shortfall = { score, expected: matcher.expected, ...describeReceived(value) };
  return when(
    () => matcher.explain?.(value),
    (detail) => ({ ...shortfall, detail }),
  );
}

/** As a command gave it, and not worked out from that. */
function isOutput(value: unknown): boolean {
  return typeof value === "string" ? isCut(value) : isCommandResult(value);
}

function holdsCutOutput(value: unknown): boolean {
  return typeof value === "string" ? isCut(value) : isCommandResult(value) && value.truncated === true;
}

function isCommandResult(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && "exitCode" in value;
}
