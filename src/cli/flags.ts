import type { Options } from "yargs";
import { UsageError } from "../core/errors.ts";
import type { KeepMode, Shard } from "../runner/options.ts";

const MAX_TIMEOUT_MS = 2 ** 31 - 1;

interface Range {
  min: number;
  max: number;
  whole?: boolean;
  expected: string;
}

const RANGES = {
  runs: { min: 1, max: 1_000_000, whole: true, expected: "a whole number from 1 to 1000000" },
  "max-concurrency": { min: 1, max: 100_000, whole: true, expected: "a whole number from 1 to 100000" },
  timeout: { min: 1, max: MAX_TIMEOUT_MS, expected: "a number of milliseconds, such as 600000 for ten minutes" },
  budget: { min: 0, max: Number.MAX_VALUE, expected: "a number of US dollars, such as 2.50" },
  "min-pass-rate": { min: 0, max: 1, expected: "a fraction from 0 to 1, such as 0.9" },
} satisfies Record<string, Range>;

type NumberFlag = keyof typeof RANGES;

// yargs keeps only the message of what a `coerce` throws, so these put the remedy there.
function toNumber(text: string, source: string, { min, max, whole, expected }: Range): number {
  const value = text.trim() === "" ? NaN : Number(text);
  if (value >= min && value <= max && (!whole || Number.isInteger(value))) return value;
  throw new UsageError(`${source} is "${text}", and must be ${expected}`);
}

/** A flag that is given twice has its last value, so that a script's defaults can be overridden. */
const last = (value: string | string[]): string => String([value].flat().at(-1));

export function textFlag(describe: string): Options & { coerce: typeof last } {
  return { type: "string", requiresArg: true, describe, coerce: last };
}

export function numberFlag(name: NumberFlag, describe: string): Options & { coerce(value: string | string[]): number } {
  return {
    type: "string",
    requiresArg: true,
    describe,
    coerce: (value) => toNumber(last(value), `--${name}`, RANGES[name]),
  };
}

/** `--max-concurrency` is also `NICEEVAL_MAX_CONCURRENCY`, and so on. */
export function fromEnvironment(name: NumberFlag): number | undefined {
  const variable = `NICEEVAL_${name.toUpperCase().replaceAll("-", "_")}`;
  const text = process.env[variable];
  return text ? toNumber(text, variable, RANGES[name]) : undefined;
}

export function toShard(value: string | string[]): Shard {
  const [, index = NaN, count = NaN] = (/^(\d+)\/(\d+)$/.exec(last(value)) ?? []).map(Number);
  if (index >= 1 && index <= count) return { index, count };
  throw new UsageError(`--shard is "${last(value)}", and must be i/n with i from 1 to n, such as 1/3`);
}

export function toKeepMode(value: string | string[]): KeepMode {
  const mode = last(value);
  if (mode === "failed" || mode === "all") return mode;
  throw new UsageError(
    `--keep-sandbox is "${mode}": write --keep-sandbox, --keep-sandbox=failed or --keep-sandbox=all`,
  );
}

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
  tag: textFlag("Only evals with this tag"),
  strict: { type: "boolean", describe: "A soft assertion below its threshold fails the attempt" },
} as const;

export function attemptOptions(args: { maxConcurrency?: number; timeout?: number; tag?: string; strict?: boolean }): {
  maxConcurrency?: number;
  timeoutMs?: number;
  tag?: string;
  strict?: boolean;
} {
  const { tag, strict } = args;
  const maxConcurrency = args.maxConcurrency ?? fromEnvironment("max-concurrency");
  return { maxConcurrency, timeoutMs: args.timeout ?? fromEnvironment("timeout"), tag, strict };
}

export function commaList(text: string | undefined): string[] {
  return text?.split(",").map((name) => name.trim()) ?? [];
}
