import { structuredPatch } from "diff";
import type { DiffWindow, WindowChange } from "../../core/changes.ts";
import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { openStore } from "../../results/store.ts";
import { findKept, say, warn } from "./sandbox-kept.ts";

/** Finding the shortest patch takes quadratic time, so a larger change is only named. */
const MAX_CHANGED_LINES = 5000;

/** From the stored attempt, so the sandbox need not wake, and nothing done in it since is shown. */
async function windowsOf(target: string): Promise<DiffWindow[]> {
  const locator = target.startsWith("@") ? target : findKept(target).locator;
  const stored = await openStore(RESULTS_DIR, warn).find(locator).diff();
  if (!stored) say(`No changes were recorded for ${locator}.`);
  return stored?.windows ?? [];
}

export async function history(target: string): Promise<ExitCode> {
  for (const { window, changes } of await windowsOf(target)) {
    say(`${window}  ${plural(Object.keys(changes).length, "file")}`);
    for (const [path, { status }] of Object.entries(changes)) say(`  ${status.padEnd(8)}  ${oneLine(path)}`);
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
  const folder = only.path?.replace(/\/?$/, "/") ?? "";
  for (const { window, changes } of windows) {
    const chosen = Object.entries(changes).filter(([path]) => `${path}/`.startsWith(folder));
    say(`# ${window}${chosen.length === 0 ? ": no changes" : ""}`);
    for (const [path, change] of chosen) say(patchOf(oneLine(path), change).join("\n"));
  }
  return ExitCode.holds;
}

function patchOf(path: string, { status, before = "", after = "", binary, cut, mode }: WindowChange): string[] {
  const header = [
    `--- ${status === "added" ? "/dev/null" : `a/${path}`}`,
    `+++ ${status === "deleted" ? "/dev/null" : `b/${path}`}`,
    ...(mode?.after === undefined ? [] : [`mode ${mode.after.toString(8)}`]),
  ];
  if (binary) return [...header, `binary: ${binary.beforeBytes ?? 0} → ${binary.afterBytes ?? 0} bytes`];
  const patch = cut
    ? undefined
    : structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_CHANGED_LINES });
  if (!patch) return [...header, "too large to show"];
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  return [
    ...header,
    ...patch.hunks.flatMap((hunk) => [
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
      ...hunk.lines,
    ]),
  ];
}

function oneLine(path: string): string {
  return path.replaceAll("\n", "\\n");
}
