import { existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { isWithin } from "../../core/files.ts";
import { line, plural } from "../../core/text.ts";
import { readLabels } from "../../project/labels/file.ts";
import { listed } from "../../reporters/format.ts";
import { tryClaim } from "../../results/claims.ts";
import { shown } from "../../results/disk.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { isLocked } from "../../results/lock.ts";
import { planPruning, prune, type Limits, type Pruning } from "../../results/pruning.ts";
import { describeSkip } from "../../results/snapshot-reader.ts";
import { openStore, type Store } from "../../results/store.ts";
import { KEPT_DIR, listKept } from "../../sandbox/kept.ts";
import { warn, writeLines } from "../../reporters/output.ts";

interface CleanArguments extends Limits {
  dry?: boolean;
  yes?: boolean;
}

export function runClean(args: CleanArguments): Promise<ExitCode> {
  return args.keep === undefined && args.olderThanMs === undefined ? deleteAll(args) : deleteOld(args);
}

async function deleteAll({ yes, dry }: CleanArguments): Promise<ExitCode> {
  // Kept sandboxes, and the hidden records of other things that are still out there, cost money until they are stopped.
  const doomed = (): string[] => entriesOf(RESULTS_DIR).filter((name) => name !== KEPT_DIR && !name.startsWith("."));
  if (doomed().length === 0) return say(`Nothing to delete: ${RESULTS_DIR} holds no results.`);
  const count = ({ snapshots, skipped }: Store): number => snapshots.length + skipped.length;
  const what = `${plural(dry ? count(openStore(RESULTS_DIR, () => {})) : await whileIdle(count), "snapshot")} in ${RESULTS_DIR}`;
  if (dry) return say(`Would delete ${what}, with the current results. Nothing was deleted.`);
  if (!yes && !(await confirm(what))) return say("Nothing was deleted.");
  // A run may have begun while the question was open.
  await whileIdle(() => doomed().forEach((name) => rmSync(join(RESULTS_DIR, name), { recursive: true, force: true })));
  if (entriesOf(RESULTS_DIR).length === 0 && lstatSync(RESULTS_DIR).isDirectory()) rmdirSync(RESULTS_DIR);
  const kept = entriesOf(join(RESULTS_DIR, KEPT_DIR)).filter((name) => name.endsWith(".json")).length;
  return say(
    `Deleted ${what}.${kept > 0 ? ` Kept sandboxes (${kept}) stay on record: see \`niceeval sandbox list\`.` : ""}`,
  );
}

/** It does not ask, since no current result is lost. */
async function deleteOld({ dry, ...limits }: CleanArguments): Promise<ExitCode> {
  const pinned = [
    ...listKept(RESULTS_DIR, warn).map(({ locator }) => locator),
    ...readLabels().map(({ attempt }) => attempt),
  ];
  const work = (store: Store): string[] => {
    for (const skip of store.skipped) warn(describeSkip(skip));
    const pruning = planPruning(store, limits, pinned);
    if (!dry) prune(store.root, pruning);
    return describePruning(pruning, store.snapshots.length, dry);
  };
  return say(...(dry ? work(openStore(RESULTS_DIR, () => {})) : await whileIdle(work)));
}

function describePruning({ doomed, needed, evidence }: Pruning, total: number, dry = false): string[] {
  const leaving = doomed.filter(({ dir }) => evidence.some((folder) => isWithin(dir, folder))).length;
  return [
    ...(dry ? doomed.map(({ dir }) => line(shown(dir))) : []),
    `${dry ? "Would delete" : "Deleted"} ${doomed.length} of ${plural(total, "snapshot")} in ${RESULTS_DIR}.`,
    ...(leaving > 0 ? [`Evidence that later results point to stays in ${plural(leaving, "folder")}.`] : []),
    ...(needed.length > 0
      ? [`Old but still needed, as by current results: ${plural(needed.length, "snapshot")}.`]
      : []),
    ...(dry ? ["Nothing was deleted."] : []),
  ];
}

/** Throws while a run is going. One that begins meanwhile waits. */
async function whileIdle<Value>(work: (store: Store) => Value): Promise<Value> {
  const refuse = (experiments: readonly string[] | undefined): never => {
    const other = experiments ? `a run of ${listed(experiments)}` : "another `niceeval clean`";
    throw new UsageError(
      `${other} is writing to ${RESULTS_DIR}`,
      "Wait for it to end, or stop it. Nothing was deleted.",
    );
  };
  const release = await tryClaim(RESULTS_DIR, { pid: process.pid });
  if (typeof release !== "function") return refuse(release.experiments);
  try {
    const store = openStore(RESULTS_DIR, () => {});
    // A replay and a run under a debugger make no claim.
    const busy = store.snapshots.find(({ dir }) => isLocked(dir));
    return busy ? refuse([busy.meta.experimentId]) : work(store);
  } finally {
    release();
  }
}

async function confirm(what: string): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new UsageError(`clean would delete ${what}, and has no terminal to ask on`, "Run `niceeval clean --yes`.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve(""));
    terminal.question(`Delete ${what}? The next run will pay for every attempt again. [y/N] `, resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

function entriesOf(dir: string): string[] {
  return existsSync(dir) ? readdirSync(dir) : [];
}

function say(...lines: string[]): ExitCode {
  writeLines(process.stdout, lines);
  return ExitCode.holds;
}
