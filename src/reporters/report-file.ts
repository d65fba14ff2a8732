import { lstatSync, rmSync } from "node:fs";
import type { Reporter } from "../authoring/reporter.ts";

export interface ReportFile {
  format: "json" | "junit" | "markdown";
  path: string;
}

export type ReportPaths = Partial<Record<ReportFile["format"], string>>;

const written = new WeakMap<Reporter, ReportFile>();

export function writing(file: ReportFile, reporter: Reporter): Reporter {
  written.set(reporter, file);
  return reporter;
}

export function filesOfReporters(reporters: readonly Reporter[] = []): ReportFile[] {
  return reporters.flatMap((reporter) => written.get(reporter) ?? []);
}

export function filesOfFlags(flags: Partial<Record<ReportFile["format"], unknown>>): ReportFile[] {
  return (["json", "junit", "markdown"] as const).flatMap((format) => {
    const path = [flags[format]].flat().at(-1);
    return typeof path === "string" && path !== "" ? { format, path } : [];
  });
}

/** So that no report outlives the run that should replace it, even if that is killed. A link or a device stays. */
export function removeReports(files: readonly ReportFile[]): void {
  for (const { path } of files) {
    try {
      if (lstatSync(path).isFile()) rmSync(path);
    } catch {
      // If it is there and cannot be removed, the attempt to write it will say why.
    }
  }
}
