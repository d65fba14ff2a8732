import * as Schema from "effect/Schema";
import type { StreamEvent } from "../core/events.ts";
import { isRecord } from "../core/json.ts";
import { anyText, between, oneOf, rule, text, whole, type Rule } from "../core/rules.ts";
import { firstWrong, objectOf, problemsIn, ruleOf, type Shape } from "../core/schema.ts";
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

const listOf = (item: Rule): string => `a list that is not empty, each ${item.expected}`;

export const toolNames = ruleOf(listOf(text), Schema.NonEmptyArray(Schema.NonEmptyString));
export const eventTypes = ruleOf(listOf(eventType), Schema.NonEmptyArray(Schema.Literals(EVENT_TYPES)));

function matchOf(fields: Record<string, Rule>): Shape {
  return objectOf(fields, [], `a match, an object with any of ${Object.keys(fields).join(", ")}`);
}

export const TOOL_MATCH = matchOf({ input: keyed, count: whole, status: oneOf("completed", "failed", "rejected") });
export const SUBAGENT_MATCH = matchOf({ count: whole, status: oneOf("completed", "failed"), remoteUrl: textOrPattern });
export const EVENT_MATCH = matchOf({ count: whole });

export function requireArgument(method: string, value: unknown, { accepts, expected }: Rule): void {
  if (!accepts(value)) refuse(method, value, expected);
}

function refuse(method: string, value: unknown, expected: string): never {
  throw new TypeError(`${method}() takes ${expected}, but got ${clip(literal(value), 200)}`);
}

/** For an assertion on a text. Where there may be no text, as in a diff, a pattern that matches any asks whether there is one. */
export function requireSearch(method: string, wanted: string | RegExp): void {
  requireArgument(method, wanted, textOrPattern);
  if (wanted instanceof RegExp && matchesEveryText(wanted)) {
    throw new TypeError(`${method}() checks nothing with ${clip(literal(wanted), 200)}, which matches every text`);
  }
}

const FINITE = ruleOf("a finite number", Schema.Finite);
const FRACTION = between(0, 1, "a threshold from 0 to 1, such as 0.8");

/** All that is built in scores from 0 to 1. Only the user's own matcher may have another scale. */
export function requireThreshold(method: "gate" | "atLeast", threshold: unknown, hasOwnScale = false): void {
  if (method === "gate" && threshold === undefined) return;
  requireArgument(method, threshold, hasOwnScale ? FINITE : FRACTION);
  if (method === "gate" && threshold === 0 && !hasOwnScale) {
    throw new TypeError("a gate with the threshold 0 passes every score. To only record the score, use atLeast(0)");
  }
}

export function requireMatch(method: string, match: unknown, shape: Shape): void {
  if (match === undefined) return;
  if (!keyed.accepts(match)) refuse(method, match, shape.expected);
  const [problem] = problemsIn(match, shape);
  if (!problem) return;
  const [key] = problem.path;
  if ("expected" in problem) refuse(method, problem.value, `as ${key} ${problem.expected}`);
  throw new TypeError(`the match of ${method}() has no key "${key}". It takes ${problem.knownKeys.join(", ")}`);
}

const MATCHER = objectOf(
  {
    name: text,
    severity: oneOf("gate", "soft"),
    threshold: rule("a finite number, or nothing", FINITE.accepts),
    expected: rule("a string, or nothing", anyText.accepts),
  },
  ["name", "severity"],
);

/** A matcher may be the user's own, and these fields decide the verdict and are stored. */
export function requireMatcher({
  name,
  severity,
  threshold,
  expected,
}: Partial<Record<"name" | "severity" | "threshold" | "expected", unknown>>): void {
  const wrong = firstWrong({ name, severity, threshold, expected }, MATCHER);
  if (!wrong) return;
  throw new TypeError(
    `a matcher's ${wrong.path[0]} must be ${wrong.expected}, but is ${clip(literal(wrong.value), 200)}`,
  );
}
