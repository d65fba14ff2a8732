import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { shown } from "../../results/disk.ts";
import { decodeAttemptLocator } from "../../results/locator.ts";
import { attemptsOf, type Query, select, type Selected } from "../../results/selection.ts";
import type { AttemptViews } from "../../reporters/attempt/attempt.ts";
import { jsonText } from "../../reporters/json-text.ts";
import { warn, write, writeLines } from "../../reporters/output.ts";
import { historyOf, historyLines, overviewDocument, overviewLines } from "../../reporters/overview.ts";
import { styleFor } from "../../reporters/style.ts";

export interface ShowArguments extends Query, AttemptViews {
  by?: string;
  history?: boolean;
  json?: boolean;
}

export async function runShow(typed: ShowArguments): Promise<ExitCode> {
  const args = reclaimLocator(typed);
  const selected = select(args, warn);
  if (args.by !== undefined && (selected.attempt || args.history || viewOf(args)))
    throw new UsageError(
      "--by groups current results, not one attempt or the history",
      "Give it eval prefixes, or nothing.",
    );
  const output = await (selected.attempt ? showAttempt(selected.attempt, args) : showResults(selected, args));
  if (Array.isArray(output)) writeLines(process.stdout, output);
  else write(process.stdout, jsonText(output));
  return ExitCode.holds;
}

/** In `show --diff @locator`, the parser takes the locator for the flag's optional value. */
function reclaimLocator(args: ShowArguments): ShowArguments {
  const flag = (["diff", "timing"] as const).find((name) => decodeAttemptLocator(args[name] ?? "").valid);
  return flag && args.targets.length === 0 ? { ...args, targets: [args[flag] ?? ""], [flag]: "" } : args;
}

async function showAttempt(attempt: NonNullable<Selected["attempt"]>, args: ShowArguments): Promise<object | string[]> {
  if (args.history)
    throw new UsageError("--history is for evals, not for one attempt", "Give eval prefixes, or nothing.");
  const { attemptDocument, attemptLines } = await import("../../reporters/attempt/attempt.ts");
  return args.json ? attemptDocument(attempt) : attemptLines(attempt, args, styleFor(process.stdout));
}

function viewOf(args: AttemptViews): keyof AttemptViews | undefined {
  return (["eval", "execution", "timing", "diff"] as const).find(
    (name) => args[name] !== undefined && args[name] !== false,
  );
}

async function showResults(selected: Selected, args: ShowArguments): Promise<object | string[]> {
  const view = viewOf(args);
  if (view) {
    const [only, another] = attemptsOf(selected);
    if (only && !another) return showAttempt(only, args);
    throw new UsageError(
      `--${view} shows one attempt`,
      `Name it: niceeval show ${only?.locator ?? "@locator"} --${view}`,
    );
  }
  if (args.json) return args.history ? { snapshots: historyOf(selected) } : overviewDocument(selected, args.by);
  if (selected.experiments.size === 0)
    return [`No results in ${shown(selected.store.root)} yet. Make some with \`niceeval run\`.`];
  const style = styleFor(process.stdout);
  return args.history ? historyLines(selected, style) : overviewLines(selected, args, style);
}
