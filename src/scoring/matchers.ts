import { distance } from "fastest-levenshtein";
import { isRecord } from "../core/json.ts";
import type { Difference, Severity } from "../core/result.ts";
import { anyText, text as someText } from "../core/rules.ts";
import { contains } from "../core/search.ts";
import { clip, stripComments } from "../core/text.ts";
import { requireArgument, requireSearch, requireThreshold } from "./arguments.ts";
import { deepEqual } from "./deep-equal.ts";
import { literal } from "./describe.ts";
import { differencesOf } from "./differences.ts";
import { schemaProblem } from "./schema-match.ts";

/** A matcher for `t.check` and `t.require`. It is frozen: each modifier returns a new one. */
export interface ValueAssertion {
  readonly name: string;
  readonly severity: Severity;
  readonly threshold?: number;
  readonly isOptional?: boolean;
  readonly isNamed?: boolean;
  readonly expected?: string;
  score(value: unknown): number | Promise<number>;
  /** Says more about a value that failed. */
  explain?(value: unknown): string | undefined | Promise<string | undefined>;
  /** Says where a value that failed is not the expected one. */
  differences?(value: unknown): Difference[] | undefined;
  gate(threshold?: number): ValueAssertion;
  atLeast(threshold: number): ValueAssertion;
  optional(): ValueAssertion;
}

/** What the functions of `niceeval/expect` return. */
export interface Matcher extends ValueAssertion {
  gate(threshold?: number): this;
  atLeast(threshold: number): this;
  optional(): this;
  named(name: string): this;
}

/** With it, `t.require` returns a value that is neither null nor undefined. */
export interface DefinedMatcher extends Matcher {
  readonly provesDefined: true;
}

export interface MatchOptions {
  stripComments?: boolean;
}

type MatcherFields = Omit<ValueAssertion, "gate" | "atLeast" | "optional"> & { provesDefined?: true };

const MAX_NAME_ARGUMENT = 200;

const builtIn = new WeakSet<ValueAssertion>();

export const isBuiltIn = (assertion: ValueAssertion): boolean => builtIn.has(assertion);

function matcher(fields: MatcherFields, hasOwnScale = false): Matcher {
  const graded = (method: "gate" | "atLeast", severity: Severity, threshold: number | undefined): Matcher => {
    requireThreshold(method, threshold, hasOwnScale);
    return matcher({ ...fields, severity, threshold }, hasOwnScale);
  };
  const made = Object.freeze({
    gate: (threshold = fields.threshold) => graded("gate", "gate", threshold),
    atLeast: (threshold: number) => graded("atLeast", "soft", threshold),
    optional: () => matcher({ ...fields, isOptional: true }, hasOwnScale),
    named(name: string) {
      requireArgument("named", name, someText);
      return matcher({ ...fields, name, isNamed: true }, hasOwnScale);
    },
    ...fields,
  });
  if (!hasOwnScale) builtIn.add(made);
  return made;
}

function gate(name: string, expected: string, holds: (value: unknown) => boolean): Matcher {
  return matcher({ name, expected, severity: "gate", score: (value) => Number(holds(value)) });
}

const argument = (value: unknown): string => clip(literal(value), MAX_NAME_ARGUMENT);

/** Your own matcher. It is a gate unless you say otherwise, and then passes from 0.5 unless you give a threshold. */
export function makeAssertion<Value = unknown>(definition: {
  name: string;
  score(value: Value): number | Promise<number>;
  severity?: Severity;
  threshold?: number;
}): Matcher {
  const { name, severity = "gate", threshold } = definition;
  return matcher({ name, severity, threshold, score: (value: Value) => definition.score(value) }, true);
}

/** Absent where `String` would give words that are not the value's own: "undefined", source code or "[object Map]". */
function textOf(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  const text = String(value);
  return value === undefined || typeof value === "function" || /\[object \w+\]/.test(text) ? undefined : text;
}

function textSearch(name: "includes" | "excludes", wanted: string | RegExp, options?: MatchOptions): Matcher {
  requireSearch(name, wanted);
  const strip = options?.stripComments === true;
  if (strip && typeof wanted === "string" && wanted.includes("//")) {
    throw new TypeError(`${name}() can never find ${argument(wanted)}, since stripComments removes all from "//" on`);
  }
  const shown = literal(wanted);
  const expected = `text that ${name === "includes" ? "contains" : "does not contain"} ${shown}`;
  const scoreIfFound = name === "includes" ? 1 : 0;
  const holds = (value: unknown): boolean => {
    const text = textOf(value);
    if (text !== undefined) return Number(contains(strip ? stripComments(text) : text, wanted)) === scoreIfFound;
    // It may be a field that the agent left out, which is the agent's failure.
    if (name === "includes") return false;
    const kind = value === undefined ? "undefined" : typeof value === "function" ? "a function" : "an object";
    throw new TypeError(`excludes() cannot search ${kind}. Give it text, such as turn.message or result.stdout`);
  };
  return gate(`${name}(${clip(shown, MAX_NAME_ARGUMENT)}${strip ? ", stripComments" : ""})`, expected, holds);
}

export function includes(wanted: string | RegExp, options?: MatchOptions): Matcher {
  return textSearch("includes", wanted, options);
}

export function excludes(unwanted: string | RegExp, options?: MatchOptions): Matcher {
  return textSearch("excludes", unwanted, options);
}

export function equals(expected: unknown): Matcher {
  const shown = literal(expected);
  return matcher({
    name: `equals(${clip(shown, MAX_NAME_ARGUMENT)})`,
    expected: shown,
    severity: "gate",
    score: (value) => Number(deepEqual(value, expected)),
    differences: (value) => differencesOf(expected, value),
    explain(value) {
      let kind: string | undefined;
      deepEqual(value, expected, (hidden) => (kind = hidden.constructor?.name || "an object"));
      return kind && `The contents of ${kind} cannot be seen, so it equals only itself. Compare what you read from it.`;
    },
  });
}

/** Takes a Standard Schema (Zod, Valibot, ArkType...), or an object with `safeParse` or `parse`. */
export function matches(schema: unknown): Matcher {
  return matcher({
    name: "matches(schema)",
    expected: "a value that fits the schema",
    severity: "gate",
    score: async (value) => Number((await schemaProblem(schema, value)) === undefined),
    explain: (value) => schemaProblem(schema, value),
  });
}

/** One minus the edit distance over the longer length. Soft, with a threshold of 0.6. */
export function similarity(expected: string): Matcher {
  requireArgument("similarity", expected, anyText);
  return matcher({
    name: `similarity(${argument(expected)})`,
    expected: literal(expected),
    severity: "soft",
    threshold: 0.6,
    score(value) {
      const [text, wanted] = [textOf(value)?.normalize(), expected.normalize()];
      return text === undefined ? 0 : 1 - distance(text, wanted) / Math.max(text.length, wanted.length, 1);
    },
  });
}

export function satisfies<Value = unknown>(predicate: (value: Value) => unknown, label = "predicate"): Matcher {
  return matcher({
    name: `satisfies(${label})`,
    expected: `a value that satisfies ${label}`,
    severity: "gate",
    score(value: Value) {
      const answer = predicate(value);
      // A promise is truthy whatever it resolves to.
      return answer instanceof Promise ? answer.then((holds) => (holds ? 1 : 0)) : answer ? 1 : 0;
    },
  });
}

export function isDefined(label?: string): DefinedMatcher;
export function isDefined(label = ""): Matcher {
  const score = (value: unknown): number => Number(value !== null && value !== undefined);
  return matcher({
    name: `isDefined(${label})`,
    expected: "neither null nor undefined",
    severity: "gate",
    score,
    provesDefined: true,
  });
}

export function isTrue(label = ""): Matcher {
  return gate(`isTrue(${label})`, "true", (value) => value === true);
}

export function isFalse(label = ""): Matcher {
  return gate(`isFalse(${label})`, "false", (value) => value === false);
}

export function commandSucceeded(): Matcher {
  return gate("commandSucceeded()", "exit 0", (value) => isRecord(value) && value.exitCode === 0);
}
