import { statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { toTrajectory } from "../../results/atif.ts";
import { shown } from "../../results/disk.ts";
import { evalDirOf } from "../../results/layout.ts";
import { attemptsOf, type Query, select } from "../../results/selection.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { toCsv } from "../../reporters/csv.ts";
import { writeReportFile } from "../../reporters/files.ts";
import { line } from "../../reporters/format.ts";
import { jsonText } from "../../reporters/json-text.ts";
import { warn, write, writeLines } from "../../reporters/output.ts";

export async function runExport({
  format,
  out,
  ...query
}: Query & { format: "atif" | "csv"; out?: string }): Promise<ExitCode> {
  const selected = select(query, warn);
  const [{ store }, attempts] = [selected, attemptsOf(selected)];
  for (const [id, { missing }] of selected.experiments)
    if (missing.length > 0)
      warn(`${id} has no current result for ${plural(missing.length, "attempt")}, which the export lacks`);
  const [first, second] = attempts;
  if (!first) throw new UsageError(`${shown(store.root)} holds no results`, "Make some with `niceeval run`.");
  if (format === "csv") emit(toCsv(attempts.map((attempt) => attempt.toEvalResult())), out);
  else if (!second && !isFolder(out)) emit(jsonText(await toTrajectory(first)), out);
  else await writeTrajectories(attempts, out);
  if (out !== undefined)
    writeLines(process.stderr, [`Wrote ${plural(attempts.length, "attempt")} to ${line(out, 1000)}`]);
  return ExitCode.holds;
}

async function writeTrajectories(attempts: StoredAttempt[], out: string | undefined): Promise<void> {
  if (out === undefined || out.endsWith(".json")) {
    throw new UsageError(
      `an ATIF file holds one attempt, and ${attempts.length} are selected`,
      "Give --out a folder, or name one @locator.",
    );
  }
  for (const attempt of attempts) {
    const { result, snapshot } = attempt;
    const folder = join(
      out,
      evalDirOf(snapshot.meta.experimentId),
      evalDirOf(result.id),
      `a${result.attempt}-${attempt.locator.replace(/\W/g, "")}`,
    );
    writeReportFile(join(folder, "trajectory.json"), jsonText(await toTrajectory(attempt)));
  }
}

function isFolder(out: string | undefined): boolean {
  return out !== undefined && (out.endsWith("/") || statSync(out, { throwIfNoEntry: false })?.isDirectory() === true);
}

function emit(text: string, out: string | undefined): void {
  if (out === undefined) write(process.stdout, text);
  else writeReportFile(out, text);
}
