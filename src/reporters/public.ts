import { resolve } from "node:path";
import type { Reporter } from "../authoring/reporter.ts";
import { VERSION } from "../core/version.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { createResultsWriter, type ResultsWriter } from "../results/library/write.ts";
import { openStore } from "../results/store.ts";
import { toJsonSummary, writeReportFile } from "./files.ts";
import { jsonText } from "./json-text.ts";
import { toJUnit } from "./junit.ts";

/** Writes the run's summary as JSON. */
export function Json(path: string): Reporter {
  return { onRunComplete: (summary) => writeReportFile(path, jsonText(toJsonSummary(summary))) };
}

/** Writes JUnit XML, with a test case for each attempt. */
export function JUnit(path: string): Reporter {
  return {
    onRunComplete({ results, durationMs }) {
      writeReportFile(
        path,
        toJUnit(
          results.map((result) => ({ result, reused: false })),
          [],
          durationMs,
        ),
      );
    },
  };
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
      const store = openStore(RESULTS_DIR, () => {});
      for (const reused of results.filter(({ locator }) => !written.has(locator))) {
        const stored = store.find(reused.locator ?? "");
        const [events, sources, o11y, trace, diff] = await Promise.all([
          stored.events(),
          stored.sources(),
          stored.o11y(),
          stored.trace(),
          stored.diff(),
        ]);
        await open().writeAttemptFor({ ...reused, events, sources, o11y, trace, diff });
      }
      await open().finish({ name });
    },
  };
}
