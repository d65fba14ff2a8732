import { UsageError } from "../core/errors.ts";
import type { RunOptions } from "../runner/options.ts";
import type { Gate } from "./gate.ts";
import { filterWords } from "./selection-flags.ts";

interface Flags {
  baseline?: string;
  shard?: unknown;
  metric?: unknown;
  minPassRate?: unknown;
  minScore?: unknown;
}

/** Before the baseline is read, so that the reason given is the one that matters. */
export function checkStopWhenSure({ baseline, shard, metric, minPassRate, minScore }: Flags): void {
  const refuse = (problem: string, remedy: string): never => {
    throw new UsageError(`--stop-when-sure ${problem}`, remedy);
  };
  if (baseline === undefined) refuse("needs a baseline", "Add --baseline <experiment, snapshot or results folder>.");
  if (shard)
    refuse(
      "cannot be used with --shard: each round is decided on the results of all evals, and a shard sees only its own",
      "Leave out one of them. --max-concurrency runs more attempts at a time on one machine.",
    );
  if (metric) refuse("works only for the pass rate, and so not with --metric", "Leave out one of them.");
  if (minPassRate !== undefined || minScore)
    refuse(
      "cannot be used with --min-pass-rate or --min-score: it stops when the comparison is sure, which says nothing of a floor",
      "Leave out one of them.",
    );
}

export function stopWhenSureOf({ baseline }: Gate, options: RunOptions): RunOptions["stopWhenSure"] {
  if (!baseline) return undefined;
  const { name, margin, require } = baseline;
  return { baseline: name, margin, require, sameRun: sameRun(options) };
}

/** The arguments that select the same evals and give their attempts the same inputs. */
function sameRun(options: RunOptions): string[] {
  const { evals, strict, timeoutMs, earlyExit } = options;
  return [
    ...evals,
    ...filterWords(options),
    ...(strict ? ["--strict"] : []),
    ...(timeoutMs === undefined ? [] : ["--timeout", String(timeoutMs)]),
    ...(earlyExit === false ? ["--no-early-exit"] : []),
  ];
}
