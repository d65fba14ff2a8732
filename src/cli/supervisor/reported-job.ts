import { appendFileSync } from "node:fs";
import { messageOf } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { printable } from "../../core/text.ts";
import { writeErrorReports, writeReportFiles } from "../../reporters/files.ts";
import { toMarkdown } from "../../reporters/markdown.ts";
import { write } from "../../reporters/output.ts";
import { filesOfFlags, removeReports, type ReportFile, type ReportPaths } from "../../reporters/report-file.ts";
import { createTerminalReporter, type OutputProfile } from "../../reporters/terminal.ts";
import type { RunEvent } from "../../runner/events.ts";
import { RunFold } from "../../runner/report/fold.ts";
import type { RunReport } from "../../runner/report/report.ts";
import { concludeRun, withFault, type Gate } from "../gate.ts";
import type { Declined, Dependencies, Job } from "../protocol.ts";
import { supervise } from "./supervise.ts";
import { describeCrash } from "./suspects.ts";

export interface Reporting extends ReportPaths {
  output: OutputProfile;
  gate: Gate;
}

export interface Watcher {
  dependencies(dependencies: Dependencies): void;
  declined(declined: Declined): void;
}

/** For a job that runs attempts. Its reports are written, and its exit code decided, however the worker ends. */
export async function runReportedJob(job: Job, reporting: Reporting, watcher?: Watcher): Promise<ExitCode> {
  const terminal = createTerminalReporter(reporting.output);
  const fold = new RunFold();
  const onEvent = (event: RunEvent): void => {
    fold.apply(event);
    terminal.onEvent(event);
  };
  const print = (text: string): void =>
    process.stdout.isTTY ? terminal.print(text, "stdout") : write(process.stdout, text);
  const ownFiles: ReportFile[] = [];
  const reportFiles = (files: ReportFile[]): void => {
    ownFiles.push(...files);
    removeReports(files);
  };
  const brief = !(reporting.json || reporting.junit || reporting.markdown || reporting.gate.baseline);
  const { interrupted, refusal, crash, declined } = await supervise(
    { job, brief, isWatched: watcher !== undefined },
    { onEvent, userOutput: terminal.print, print, reportFiles, dependencies: watcher?.dependencies },
  );
  if (!fold.run) {
    terminal.close();
    if (declined) return (watcher?.declined(declined), ExitCode.noAnswer);
    if (interrupted) {
      writeErrorReports(
        [...filesOfFlags(reporting), ...ownFiles],
        "the run was interrupted before it began",
        ExitCode.interrupted,
      );
      return ExitCode.interrupted;
    }
    const error = refusal ?? new Error(crash && describeCrash(crash));
    writeErrorReports(ownFiles, error.message);
    throw error;
  }
  if (crash) for (const event of (await import("./crash.ts")).recordCrash(crash, fold)) onEvent(event);

  const faults = [...fold.faults, ...(crash ? [describeCrash(crash)] : []), ...(refusal ? [refusal.message] : [])];
  const facts = fold.facts(fold.run, interrupted ? "interrupted" : "crashed");
  const { report, comparisons } = concludeRun(facts, reporting.gate, { interrupted, faults, remarks: fold.remarks });
  const final = tryWriting(report, () => {
    writeReportFiles(report, reporting, comparisons);
    const summary = process.env.GITHUB_STEP_SUMMARY;
    if (summary && reporting.gate.baseline) appendFileSync(summary, toMarkdown(report, comparisons));
  });
  terminal.finish(final, comparisons);
  return final.exitCode;
}

/** CI reads those files, so a run without them must not look like a pass. */
function tryWriting(report: RunReport, writeFiles: () => void): RunReport {
  try {
    writeFiles();
    return report;
  } catch (error) {
    return withFault(report, printable(`a report could not be written: ${messageOf(error)}`));
  }
}
