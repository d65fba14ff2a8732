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

// The types that those above are made of.
export type { DefinedMatcher } from "../scoring/matchers.ts";
