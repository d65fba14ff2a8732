import { groupBy } from "../core/collections.ts";
import type { StoredResult } from "../core/result.ts";
import type { Store } from "./store.ts";

/** The evals whose attempts, in the last run that made any, did not all pass. They may be out of date, or retries. */
export function failedEvals(store: Store, experimentId?: string): Set<string> {
  const failed = new Set<string>();
  const own = store.snapshots.filter(({ meta }) => experimentId === undefined || meta.experimentId === experimentId);
  for (const snapshots of groupBy(own, ({ meta }) => meta.experimentId).values()) {
    const seen = new Set<string>();
    for (const snapshot of snapshots) {
      const { selectedEvalIds = [], earlyExit } = snapshot.meta.experiment ?? {};
      if (selectedEvalIds.length > 0 && selectedEvalIds.every((id) => seen.has(id))) continue;
      const results = store.attemptsIn(snapshot).flatMap(({ result }) => (seen.has(result.id) ? [] : result));
      for (const [id, attempts] of groupBy(results, (result) => result.id)) {
        seen.add(id);
        if (hasFailed(attempts, earlyExit)) failed.add(id);
      }
    }
  }
  return failed;
}

function hasFailed(attempts: StoredResult[], onePassSuffices = false): boolean {
  if (onePassSuffices && attempts.some(({ verdict }) => verdict === "passed")) return false;
  return attempts.some(({ verdict }) => verdict === "failed" || verdict === "errored");
}
