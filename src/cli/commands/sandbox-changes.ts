import { type DiffWindow, toDiffData } from "../../core/changes.ts";
import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { diffLines } from "../../reporters/attempt/diff.ts";
import { line } from "../../reporters/format.ts";
import { warn, write } from "../../reporters/output.ts";
import { styleFor } from "../../reporters/style.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { openStore } from "../../results/store.ts";
import { findKept, say } from "./sandbox-kept.ts";

/** From the stored attempt, so the sandbox need not wake, and nothing done in it since is shown. */
async function windowsOf(target: string): Promise<DiffWindow[]> {
  const locator = target.startsWith("@") ? target : findKept(target).locator;
  return (await openStore(RESULTS_DIR, warn).find(locator).diff())?.windows ?? [];
}

export async function history(target: string): Promise<ExitCode> {
  const windows = await windowsOf(target);
  if (windows.length === 0) say("No turn was stored with this attempt.");
  for (const { window, changes } of windows) {
    say(`${window}  ${plural(Object.keys(changes).length, "file")}`);
    for (const [path, { status }] of Object.entries(changes)) say(`  ${status.padEnd(8)}  ${line(path, 1000)}`);
  }
  return ExitCode.holds;
}

export async function diff(target: string, only: { window?: string; path?: string }): Promise<ExitCode> {
  const all = await windowsOf(target);
  const windows = all.filter(({ window }) => window === (only.window ?? window));
  if (windows.length === 0 && all.length > 0) {
    throw new UsageError(
      `there is no turn ${only.window}`,
      `The turns are ${all.map(({ window }) => window).join(", ")}.`,
    );
  }
  write(process.stdout, `${diffLines(toDiffData(windows), only.path ?? "", styleFor(process.stdout)).join("\n")}\n`);
  return ExitCode.holds;
}
