import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { clip } from "../core/text.ts";
import { fieldsOf } from "../core/wire.ts";
import type { Scored } from "./assertion.ts";
import { literal } from "./describe.ts";
import { differencesOf } from "./differences.ts";

/** The failure that an error of `node:assert`, chai, vitest or Jest reports. Undefined for any other error. */
export function failureAsserted(error: unknown): Scored | undefined {
  if (!(error instanceof Error)) return undefined;
  const { matcherResult } = fieldsOf(error);
  if (error.name !== "AssertionError" && !isRecord(matcherResult)) return undefined;
  const { actual, expected, operator } = fieldsOf(matcherResult ?? error);
  const detail = clip(stripVTControlCharacters(messageOf(error)).trim(), 4000);
  if (actual === undefined && expected === undefined) return { score: 0, detail };
  // Where two values must differ, they are the same, and only the message says what was wrong.
  const isNegated = typeof operator === "string" && /^(not|doesNot|!=)/.test(operator);
  const values = { expected: (isNegated ? "not " : "") + literal(expected), received: literal(actual) };
  // Only `node:assert` and chai say that they tested for equality. To others, `expected` may be a part or a bound.
  const isEquality = typeof operator === "string" && /^(==|(deep)?(strict)?equal)$/i.test(operator);
  return { score: 0, ...values, differences: isEquality ? differencesOf(expected, actual) : undefined, detail };
}
