import type { Options } from "yargs";
import { UsageError } from "../core/errors.ts";
import { between, runSettings, wholeBetween, type Rule } from "../core/rules.ts";
import type { KeepMode, Shard } from "../runner/options.ts";

const COUNT = wholeBetween(1, 10_000_000);

const RULES = {
  runs: runSettings.runs,
  "max-concurrency": runSettings.maxConcurrency,
  timeout: runSettings.timeoutMs,
  budget: runSettings.budget,
  keep: COUNT,
  limit: COUNT,
  sample: COUNT,
  "watch-budget": runSettings.budget,
  "min-agreement": between(0, 1, "a fraction from 0 to 1, such as 0.9"),
  "min-pass-rate": between(0, 1, "a fraction from 0 to 1, such as 0.9"),
};

type NumberFlag = keyof typeof RULES;

// yargs keeps only the message of what a `coerce` throws, so these put the remedy there.
function toNumber(text: string, source: string, { accepts, expected }: Rule): number {
  const value = text.trim() === "" ? NaN : Number(text);
  if (accepts(value)) return value;
  throw new UsageError(`${source} is "${text}", and must be ${expected}`);
}

export function textFlag(describe: string): Options & { coerce: typeof toText } {
  const coerce: typeof toText = (value) => {
    // An unset shell variable gives this, and as a path it would mean the project's root.
    if (toText(value).trim() === "") throw new UsageError(`the value is empty for the flag "${describe}"`);
    return toText(value);
  };
  return { type: "string", requiresArg: true, describe, coerce };
}

/** yargs reads `--no-json` as the value `false`, whatever the flag's type. */
function toText(value: string | false): string {
  if (value === false) throw new UsageError("a flag that takes a value has no --no- form");
  return value;
}

export function numberFlag(name: NumberFlag, describe: string): Options & { coerce(value: string | false): number } {
  return {
    type: "string",
    requiresArg: true,
    describe,
    coerce: (value) => toNumber(toText(value), `--${name}`, RULES[name]),
  };
}

/** `--max-concurrency` is also `NICEEVAL_MAX_CONCURRENCY`, and so on. */
export function fromEnvironment(name: NumberFlag): number | undefined {
  const variable = `NICEEVAL_${name.toUpperCase().replaceAll("-", "_")}`;
  const text = process.env[variable];
  return text ? toNumber(text, variable, RULES[name]) : undefined;
}

export function toShard(value: string): Shard {
  const [, index = NaN, count = NaN] = (/^(\d+)\/(\d+)$/.exec(value) ?? []).map(Number);
  if (index >= 1 && index <= count) return { index, count };
  throw new UsageError(`--shard is "${value}", and must be i/n with i from 1 to n, such as 1/3`);
}

export function toKeepMode(mode: string): KeepMode {
  if (mode === "failed" || mode === "all") return mode;
  throw new UsageError(
    `--keep-sandbox is "${mode}": write --keep-sandbox, --keep-sandbox=failed or --keep-sandbox=all`,
  );
}

export const byFlag = textFlag("A row for each tag, folder, model, metadata.<key> or label.<key>");

export const outputFlags = {
  output: {
    choices: ["auto", "human", "agent", "ci"],
    default: "auto",
    describe: "How progress and the summary are printed",
  },
  json: textFlag("Write the run's report as JSON to this path"),
  junit: textFlag("Write a JUnit XML report to this path"),
  markdown: textFlag("Write a Markdown report to this path"),
} as const;

export const attemptFlags = {
  "max-concurrency": numberFlag("max-concurrency", "Attempts at a time, over all experiments"),
  timeout: numberFlag("timeout", "Milliseconds for each attempt"),
  strict: { type: "boolean", describe: "A soft assertion below its threshold fails the attempt" },
} as const;

export function attemptOptions(args: { maxConcurrency?: number; timeout?: number; strict?: boolean }): {
  maxConcurrency?: number;
  timeoutMs?: number;
  strict?: boolean;
} {
  const { strict } = args;
  const maxConcurrency = args.maxConcurrency ?? fromEnvironment("max-concurrency");
  return { maxConcurrency, timeoutMs: args.timeout ?? fromEnvironment("timeout"), strict };
}

export function commaList(text: string | undefined): string[] {
  return text?.split(",").map((name) => name.trim()) ?? [];
}
