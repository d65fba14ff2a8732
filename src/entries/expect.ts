export type { Severity } from "../core/result.ts";
export {
  commandSucceeded,
  equals,
  excludes,
  includes,
  isDefined,
  isFalse,
  isTrue,
  makeAssertion,
  matches,
  satisfies,
  similarity,
} from "../scoring/matchers.ts";
export type { Matcher, MatchOptions, ValueAssertion, ValueAssertion as Assertion } from "../scoring/matchers.ts";
