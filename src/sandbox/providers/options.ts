import { UsageError } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { registerSecretsIn } from "../../core/redact.ts";
import type { Rule } from "../../core/rules.ts";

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
