import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { RunSummary } from "../core/result.ts";
import type { Comparison } from "../results/comparison.ts";
import { writeAtomically } from "../core/files.ts";
import { ExitCode } from "../core/exit-codes.ts";
import { printable } from "../core/text.ts";
import { writingTo } from "../results/disk.ts";
import { toRunSummary, withoutSelection, type ReportedResult } from "../results/summary.ts";
import type { RunOutcome, RunReport, Undone } from "../runner/report/report.ts";
import { oldestReusedOf } from "./follow-up.ts";
import { jsonText } from "./json-text.ts";
import { errorJUnit, toJUnit } from "./junit.ts";
import { fenced } from "./markdown-text.ts";
import { toMarkdown } from "./markdown.ts";
import { experimentsOf, type ExperimentNumbers } from "./numbers.ts";
import type { ReportFile, ReportPaths } from "./report-file.ts";

/** What `--json` writes. */
export interface JsonReport extends Omit<RunSummary, "results"> {
  outcome: RunOutcome;
  exitCode: number;
  reasons: string[];
  /** Only some of the evals were selected. */
  partial?: true;
  undone: Undone[];
  snapshots: { experimentId: string; dir: string }[];
  results: ReportedResult[];
  reused: number;
  oldestReused?: string;
  experiments: ExperimentNumbers[];
  comparisons?: readonly Comparison[];
}

/** Writes every file that it can, then throws the first failure. */
export function writeReportFiles(report: RunReport, paths: ReportPaths, comparisons: readonly Comparison[] = []): void {
  const files = [
    { path: paths.json, render: () => jsonText(toJsonReport(report, comparisons)) },
    { path: paths.junit, render: () => toJUnit(report.attempts, report.undone, report.durationMs) },
    { path: paths.markdown, render: () => toMarkdown(report, comparisons) },
  ];
  const failures: unknown[] = [];
  for (const { path, render } of files) {
    try {
      if (path !== undefined) writeReportFile(path, render());
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}

/** For a command that ended before it had a run to report. What cannot be written is left out: the error is on its way. */
export function writeErrorReports(
  files: readonly ReportFile[],
  error: string,
  exitCode: ExitCode = ExitCode.cannotStart,
): void {
  const [message, now] = [printable(error), new Date().toISOString()];
  const outcome = exitCode === ExitCode.interrupted ? "interrupted" : "incomplete";
  const nothing = toRunSummary({ agent: "", startedAt: now, completedAt: now, results: [] });
  const texts = {
    json: () =>
      jsonText({
        outcome,
        exitCode,
        reasons: [message],
        reused: 0,
        undone: [],
        snapshots: [],
        experiments: [],
        ...nothing,
      }),
    junit: () => errorJUnit(message),
    markdown: () => `## niceeval: ${outcome}\n\n${fenced(message.split("\n")).join("\n")}\n`,
  };
  for (const { format, path } of files) {
    try {
      writeReportFile(path, texts[format]());
    } catch {
      continue;
    }
  }
}

export function writeReportFile(path: string, content: string): void {
  writingTo(resolve(path), () => {
    mkdirSync(dirname(path), { recursive: true });
    // A link, a pipe or a device such as /dev/stdout is written through, not replaced.
    const isSpecial = lstatSync(path, { throwIfNoEntry: false })?.isFile() === false;
    (isSpecial ? writeFileSync : writeAtomically)(path, content);
  });
}

export function toJsonSummary({ results, ...summary }: RunSummary): Pick<JsonReport, keyof RunSummary> {
  return { ...summary, results: results.map(withoutSelection) };
}

function toJsonReport(report: RunReport, comparisons: readonly Comparison[]): JsonReport {
  const { outcome, exitCode, reasons, undone, snapshots, attempts } = report;
  const { agent = "", model } = report.experiments[0] ?? {};
  return {
    outcome,
    exitCode,
    reasons,
    reused: attempts.filter(({ reused }) => reused).length,
    partial: report.partial,
    oldestReused: oldestReusedOf(report),
    undone,
    snapshots,
    experiments: experimentsOf(report),
    ...(comparisons.length > 0 && { comparisons }),
    ...toJsonSummary(toRunSummary({ ...report, agent, model, results: attempts.map(({ result }) => result) })),
  };
}
