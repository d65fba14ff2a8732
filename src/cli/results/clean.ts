import { existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { isLocked } from "../../results/lock.ts";
import { openStore } from "../../results/store.ts";
import { KEPT_DIR } from "../../sandbox/kept.ts";
import { writeLines } from "../../reporters/output.ts";

export async function runClean({ yes }: { yes?: boolean }): Promise<ExitCode> {
  // Kept sandboxes, and the hidden records of other things that are still out there, cost money until they are stopped.
  const doomed = entriesOf(RESULTS_DIR).filter((name) => name !== KEPT_DIR && !name.startsWith("."));
  if (doomed.length === 0) return say(`Nothing to delete: ${RESULTS_DIR} holds no results.`);
  const what = `${plural(countIdleSnapshots(), "snapshot")} in ${RESULTS_DIR}`;
  if (!yes && !(await confirm(what))) return say("Nothing was deleted.");
  // A run may have begun while the question was open.
  if (!yes) countIdleSnapshots();
  for (const name of doomed) rmSync(join(RESULTS_DIR, name), { recursive: true, force: true });
  if (entriesOf(RESULTS_DIR).length === 0 && lstatSync(RESULTS_DIR).isDirectory()) rmdirSync(RESULTS_DIR);
  const kept = entriesOf(join(RESULTS_DIR, KEPT_DIR)).filter((name) => name.endsWith(".json")).length;
  return say(
    `Deleted ${what}.${kept > 0 ? ` Kept sandboxes (${kept}) stay on record: see \`niceeval sandbox list\`.` : ""}`,
  );
}

/** Throws while a run is writing one. */
function countIdleSnapshots(): number {
  const { snapshots, skipped } = openStore(RESULTS_DIR, () => {});
  const busy = snapshots.find(({ dir }) => isLocked(dir));
  if (!busy) return snapshots.length + skipped.length;
  throw new UsageError(
    `a run of ${busy.meta.experimentId} is writing to ${RESULTS_DIR}`,
    "Wait for it to end, or stop it. Nothing was deleted.",
  );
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

function say(message: string): ExitCode {
  writeLines(process.stdout, [message]);
  return ExitCode.holds;
}
