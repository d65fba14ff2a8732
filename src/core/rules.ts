import { isRecord } from "./json.ts";

/** What a setting must be: in words for the error, and as a test. */
export interface Rule {
  expected: string;
  accepts(value: unknown): boolean;
}

export function rule(expected: string, accepts: Rule["accepts"]): Rule {
  return { expected, accepts };
}

export function oneOf(...choices: string[]): Rule {
  const quoted = choices.map((choice) => `"${choice}"`);
  return rule(quoted.join(" or "), (value) => choices.some((choice) => choice === value));
}

export function either(...rules: Rule[]): Rule {
  const expected = rules.map((each) => each.expected).join(", or ");
  return rule(expected, (value) => rules.some((each) => each.accepts(value)));
}

export function between(min: number, max: number, expected: string): Rule {
  return rule(expected, (value) => typeof value === "number" && value >= min && value <= max);
}

export function wholeBetween(min: number, max: number): Rule {
  const range = between(min, max, `a whole number from ${min} to ${max}`);
  return rule(range.expected, (value) => Number.isInteger(value) && range.accepts(value));
}

/** May be empty, as an unset variable often is. */
export const anyText = rule("a string", (value) => typeof value === "string");
export const text = rule("a non-empty string", (value) => typeof value === "string" && value !== "");
export const anyTexts = rule("a list of strings", (value) => Array.isArray(value) && value.every(anyText.accepts));
export const texts = rule(
  "an array of non-empty strings",
  (value) => Array.isArray(value) && value.every(text.accepts),
);
export const boolean = rule("true or false", (value) => typeof value === "boolean");
export const object = rule("an object", isRecord);
export const callable = rule("a function", (value) => typeof value === "function");
export const amount = between(0, Number.MAX_VALUE, "a number of at least 0");
export const positive = between(Number.MIN_VALUE, Number.MAX_VALUE, "a number above 0");
export const whole = rule("a whole number, 0 or more", (value) => Number.isSafeInteger(value) && Number(value) >= 0);
export const variables = rule(
  "an object of strings",
  (value) => isRecord(value) && Object.values(value).every((item) => item === undefined || typeof item === "string"),
);

export function isHttpUrl(address: string): boolean {
  return URL.canParse(address) && /^https?:$/.test(new URL(address).protocol);
}

/** Node's timers fire at once past this. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** For each `prepare` hook, which is outside any attempt's timeout. */
export const PREPARE_LIMIT_MS = 60 * 60_000;

/** The settings that a definition, a flag and an environment variable can all give. */
export const runSettings = {
  runs: wholeBetween(1, 1_000_000),
  maxConcurrency: wholeBetween(1, 100_000),
  budget: between(0, Number.MAX_VALUE, "a number of US dollars, such as 2.50"),
  timeoutMs: between(
    1,
    MAX_TIMEOUT_MS,
    `a number of milliseconds up to ${MAX_TIMEOUT_MS}, such as 600000 for ten minutes`,
  ),
};
