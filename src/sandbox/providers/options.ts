import { UsageError } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { registerSecretsIn } from "../../core/redact.ts";

// Factories run while a project loads, where a schema library would cost more time than all the rest of this entry.

export interface Rule {
  expected: string;
  accepts(value: unknown): boolean;
}

export const text: Rule = {
  expected: "a non-empty string",
  accepts: (value) => typeof value === "string" && value !== "",
};
export const positive: Rule = {
  expected: "a number above 0",
  accepts: (value) => typeof value === "number" && value > 0 && Number.isFinite(value),
};
export const whole: Rule = {
  expected: "a whole number, 0 or more",
  accepts: (value) => Number.isSafeInteger(value) && Number(value) >= 0,
};
export const texts: Rule = {
  expected: "an array of non-empty strings",
  accepts: (value) => Array.isArray(value) && value.every(text.accepts),
};
export const callable: Rule = { expected: "a function", accepts: (value) => typeof value === "function" };
export const variables: Rule = {
  expected: "an object of strings",
  accepts: (value) =>
    isRecord(value) && Object.values(value).every((item) => item === undefined || typeof item === "string"),
};

export function oneOf(...choices: string[]): Rule {
  return {
    expected: choices.map((choice) => `"${choice}"`).join(" or "),
    accepts: (value) => choices.some((choice) => choice === value),
  };
}

/** An unknown option is refused: ignoring a misspelt `network` would run the agent with more than it was meant to have. */
export function checkOptions<Options extends object>(
  factory: string,
  options: Options,
  rules: Record<keyof Options, Rule>,
  required: (keyof Options & string)[] = [],
): void {
  if (!isRecord(options)) throw new UsageError(`${factory}() takes an object of options`);
  const known = new Map<string, Rule>(Object.entries(rules));
  for (const key of new Set([...Object.keys(options), ...required])) {
    const rule = known.get(key);
    if (!rule) throw new UsageError(`${factory}() has no option "${key}"`, `It takes ${[...known.keys()].join(", ")}.`);
    const isLeftOut = options[key] === undefined && !required.some((name) => name === key);
    if (!isLeftOut && !rule.accepts(options[key]))
      throw new UsageError(`${factory}(): ${key} must be ${rule.expected}`);
  }
  if (isRecord(options.env)) {
    for (const [name, value] of Object.entries(options.env))
      if (typeof value === "string") registerSecretsIn({ [name]: value });
  }
}
