import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { RunSummary } from "../core/result.ts";
import type { Comparison } from "../results/comparison.ts";
import { writeAtomically } from "../core/files.ts";
import { writingTo } from "../results/disk.ts";
import { toRunSummary, withoutSelection } from "../results/summary.ts";
import type { RunReport } from "../runner/report.ts";
import { jsonText } from "./json-text.ts";
import { toJUnit } from "./junit.ts";
import { toMarkdown } from "./markdown.ts";
import { experimentsOf } from "./numbers.ts";

export interface ReportPaths {
  json?: string;
  junit?: string;
  markdown?: string;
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

export function writeReportFile(path: string, content: string): void {
  writingTo(resolve(path), () => {
    mkdirSync(dirname(path), { recursive: true });
    // A link, a pipe or a device such as /dev/stdout is written through, not replaced.
    const isSpecial = lstatSync(path, { throwIfNoEntry: false })?.isFile() === false;
    (isSpecial ? writeFileSync : writeAtomically)(path, content);
  });
}

export function toJsonSummary({ results, ...summary }: RunSummary): object {
  return { ...summary, results: results.map(withoutSelection) };
}

function toJsonReport(report: RunReport, comparisons: readonly Comparison[]): object {
  const { outcome, exitCode, reasons, undone, snapshots, attempts } = report;
  const { agent = "", model } = report.experiments[0] ?? {};
  return {
    outcome,
    exitCode,
    reasons,
    reused: attempts.filter(({ reused }) => reused).length,
    undone,
    snapshots,
    experiments: experimentsOf(report),
    ...(comparisons.length > 0 && { comparisons }),
    ...toJsonSummary(toRunSummary({ ...report, agent, model, results: attempts.map(({ result }) => result) })),
  };
}
