import { Fault } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { isCut } from "../core/text.ts";
import { requireMatcher } from "./arguments.ts";
import type { Check, Evaluation } from "./assertion.ts";
import { describeReceived } from "./describe.ts";
import type { ValueAssertion } from "./matchers.ts";

/** Checks what `read` gives at scoring time. */
export function valueCheck(read: () => unknown, matcher: ValueAssertion): Check {
  if (typeof matcher?.score !== "function") {
    throw new TypeError('the second argument must be a matcher from niceeval/expect, such as includes("text")');
  }
  const { name, severity, threshold, expected, isOptional: optional } = matcher;
  requireMatcher({ name, severity, threshold, expected });
  return { name, severity, threshold, optional, evaluate: () => evaluate(read, matcher) };
}

async function evaluate(read: () => unknown, matcher: ValueAssertion): Promise<Evaluation> {
  const { expected } = matcher;
  let value: unknown;
  try {
    value = await read();
  } catch (error) {
    if (!(error instanceof Fault && error.code === "file-missing")) throw error;
    return { score: 0, expected, received: "the file is missing", detail: error.message };
  }
  const score = await matcher.score(value);
  if (holdsCutOutput(value) && !matcher.sureOnCutText?.includes(score)) {
    return {
      reason: "the output was too long to be held, and part of it is missing",
      code: "evidence-cut",
      blame: "agent",
    };
  }
  if (score >= Math.max(1, matcher.threshold ?? 1)) return { score };
  return { score, expected, ...describeReceived(value), detail: await matcher.explain?.(value) };
}

function holdsCutOutput(value: unknown): boolean {
  return typeof value === "string" ? isCut(value) : isRecord(value) && value.truncated === true && "exitCode" in value;
}
