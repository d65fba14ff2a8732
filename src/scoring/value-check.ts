import { Fault } from "../core/errors.ts";
import { requireMatcher } from "./arguments.ts";
import { failureAsserted } from "./assertion-error.ts";
import type { Check, Evaluation } from "./assertion.ts";
import { describeReceived } from "./describe.ts";
import { unavailableFor } from "./evaluate.ts";
import { isBuiltIn, type ValueAssertion } from "./matchers.ts";

/** Runs the matcher now, so that a later change to the value changes nothing. A promise is judged as it settles. */
export function valueCheck(value: unknown, matcher: ValueAssertion): Check {
  const heading = headingOf(matcher);
  const evaluation = isThenable(value) ? evaluateLater(() => value, matcher) : evaluate(value, matcher);
  return { evaluate: () => evaluation, ...heading };
}

/** For a value that is read when the test has ended. */
export function deferredCheck(read: () => unknown, matcher: ValueAssertion): Check {
  return { ...headingOf(matcher), isOverWholeAttempt: true, evaluate: () => evaluateLater(read, matcher) };
}

export function headingOf(matcher: ValueAssertion): Omit<Check, "evaluate"> {
  if (typeof matcher?.score !== "function") {
    throw new TypeError('the second argument must be a matcher from niceeval/expect, such as includes("text")');
  }
  requireMatcher(matcher);
  const { name, severity, threshold, isOptional: optional, isNamed: named } = matcher;
  const custom = !isBuiltIn(matcher);
  return { name, severity, threshold, optional, named, custom, hasOwnScale: custom };
}

async function evaluateLater(read: () => unknown, matcher: ValueAssertion): Promise<Evaluation> {
  let value: unknown;
  try {
    value = await read();
  } catch (error) {
    if (!(error instanceof Fault && error.code === "file-missing")) return unavailableFor(error);
    return { score: 0, expected: matcher.expected, received: "the file is missing", detail: error.message };
  }
  return evaluate(value, matcher);
}

/** It never rejects: its promise is awaited only after the test, so a rejection would be unhandled. */
async function evaluate(value: unknown, matcher: ValueAssertion): Promise<Evaluation> {
  const isFull = (score: unknown): boolean => Number(score) >= Math.max(1, matcher.threshold ?? 1);
  try {
    const answer = matcher.score(value);
    if (!isThenable(answer) && isFull(answer)) return { score: answer };
    // Before any await, as the value may be about to change.
    const received = { ...describeReceived(value), differences: matcher.differences?.(value) };
    const score = await answer;
    return isFull(score)
      ? { score }
      : { score, expected: matcher.expected, ...received, detail: await matcher.explain?.(value) };
  } catch (error) {
    return failureAsserted(error) ?? unavailableFor(error);
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === "object" && value !== null && "then" in value && typeof value.then === "function";
}
