import { resolve } from "node:path";
import type { Reporter } from "../authoring/reporter.ts";
import { VERSION } from "../core/version.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { createResultsWriter, type ResultsWriter } from "../results/library/write.ts";
import { toJsonSummary, writeReportFile } from "./files.ts";
import { jsonText } from "./json-text.ts";
import { toJUnit } from "./junit.ts";
import { writing } from "./report-file.ts";
import { withStored } from "./stored-results.ts";

/** Writes the run's summary as JSON. */
export function Json(path: string): Reporter {
  return writing(
    { format: "json", path },
    { onRunComplete: (summary) => writeReportFile(path, jsonText(toJsonSummary(summary))) },
  );
}

/** Writes JUnit XML, with a test case for each attempt. */
export function JUnit(path: string): Reporter {
  const onRunComplete: Reporter["onRunComplete"] = ({ results, durationMs }) => {
    const attempts = results.map((result) => ({ result, reused: false }));
    writeReportFile(path, toJUnit(attempts, [], durationMs));
  };
  return writing({ format: "junit", path }, { onRunComplete });
}

/** Stores the run in a second results folder. Every run is stored in `.niceeval` anyway, so there it adds nothing. */
export function Artifacts(root: string = RESULTS_DIR): Reporter {
  if (resolve(root) === resolve(RESULTS_DIR)) return {};
  const written = new Set<string | undefined>();
  let writer: ResultsWriter | undefined;
  const open = (snapshotStartedAt?: string): ResultsWriter =>
    (writer ??= createResultsWriter(root, { producer: { name: "niceeval", version: VERSION }, snapshotStartedAt }));
  return {
    onRunStart(_evals, _agent, shape) {
      open(shape?.snapshotStartedAt);
    },
    onEvalComplete(result) {
      written.add(result.locator);
      return open().writeAttemptFor(result);
    },
    async onRunComplete({ results, name }) {
      for (const [result, stored] of withStored(results.filter(({ locator }) => !written.has(locator)))) {
        const { turns: _turns, ...evidence } = (await stored?.evidence()) ?? {};
        await open().writeAttemptFor({ ...result, ...evidence, diff: await stored?.diff() });
      }
      await open().finish({ name });
    },
  };
}
