import type { StreamEvent } from "../core/events.ts";
import { isRecord } from "../core/json.ts";
import { anyText, between, either, oneOf, rule, text, whole, type Rule } from "../core/rules.ts";
import { matchesEveryText } from "../core/search.ts";
import { clip } from "../core/text.ts";
import { literal } from "./describe.ts";

// Evals load without a type check. A wrong argument would make an assertion that always passes, or always fails.

const EVENT_TYPES = Object.keys({
  message: true,
  "action.called": true,
  "action.result": true,
  "skill.loaded": true,
  "subagent.called": true,
  "subagent.completed": true,
  "input.requested": true,
  thinking: true,
  compaction: true,
  error: true,
} satisfies Record<StreamEvent["type"], true>);

export const eventType = oneOf(...EVENT_TYPES);
export const ceiling = between(0, Number.MAX_VALUE, "a finite number of at least 0");
/** An empty one, as from a blank cell of a dataset, is found in every text. */
export const textOrPattern = rule(
  "a string or a RegExp that is not empty",
  (value) => text.accepts(value) || (value instanceof RegExp && value.source !== "(?:)"),
);

const keyed = rule("an object of the keys to compare", (value) => isRecord(value) && !(value instanceof RegExp));

export function listOf(item: Rule): Rule {
  const expected = `a list that is not empty, each ${item.expected}`;
  return rule(expected, (value) => Array.isArray(value) && value.length > 0 && value.every(item.accepts));
}

export const TOOL_MATCH = { input: keyed, count: whole, status: oneOf("completed", "failed", "rejected") };
export const SUBAGENT_MATCH = { count: whole, status: oneOf("completed", "failed"), remoteUrl: textOrPattern };
export const EVENT_MATCH = { count: whole };

export function requireArgument(method: string, value: unknown, { accepts, expected }: Rule): void {
  if (!accepts(value)) throw new TypeError(`${method}() takes ${expected}, but got ${clip(literal(value), 200)}`);
}

/** For an assertion on a text. Where there may be no text, as in a diff, a pattern that matches any asks whether there is one. */
export function requireSearch(method: string, wanted: string | RegExp): void {
  requireArgument(method, wanted, textOrPattern);
  if (wanted instanceof RegExp && matchesEveryText(wanted)) {
    throw new TypeError(`${method}() checks nothing with ${clip(literal(wanted), 200)}, which matches every text`);
  }
}

const FINITE = rule("a finite number", Number.isFinite);
const FRACTION = between(0, 1, "a threshold from 0 to 1, such as 0.8");

/** All that is built in scores from 0 to 1. Only the user's own matcher may have another scale. */
export function requireThreshold(method: "gate" | "atLeast", threshold: unknown, hasOwnScale = false): void {
  if (method === "gate" && threshold === undefined) return;
  requireArgument(method, threshold, hasOwnScale ? FINITE : FRACTION);
  if (method === "gate" && threshold === 0 && !hasOwnScale) {
    throw new TypeError("a gate with the threshold 0 passes every score. To only record the score, use atLeast(0)");
  }
}

export function requireMatch(method: string, match: unknown, rules: Record<string, Rule>): void {
  if (match === undefined) return;
  const known = new Map(Object.entries(rules));
  const keys = [...known.keys()].join(", ");
  requireArgument(method, match, { ...keyed, expected: `a match, an object with any of ${keys}` });
  for (const [key, value] of Object.entries(match ?? {})) {
    const keyRule = known.get(key);
    if (!keyRule) throw new TypeError(`the match of ${method}() has no key "${key}". It takes ${keys}`);
    if (value !== undefined) requireArgument(method, value, { ...keyRule, expected: `as ${key} ${keyRule.expected}` });
  }
}

const unset = rule("nothing", (value) => value === undefined);
const SEVERITY = oneOf("gate", "soft");
const THRESHOLD = either(FINITE, unset);
const EXPECTED = either(anyText, unset);

/** A matcher may be the user's own, and these fields decide the verdict and are stored. */
export function requireMatcher(
  matcher: Partial<Record<"name" | "severity" | "threshold" | "expected", unknown>>,
): void {
  requireField("name", matcher.name, text);
  requireField("severity", matcher.severity, SEVERITY);
  requireField("threshold", matcher.threshold, THRESHOLD);
  requireField("expected", matcher.expected, EXPECTED);
}

function requireField(key: string, value: unknown, { accepts, expected }: Rule): void {
  if (!accepts(value))
    throw new TypeError(`a matcher's ${key} must be ${expected}, but is ${clip(literal(value), 200)}`);
}
