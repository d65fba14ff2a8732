import { resolve } from "node:path";
import { groupBy } from "../core/collections.ts";
import { Catalog, type Entry } from "./catalog.ts";
import type { Warn } from "./format.ts";
import { experimentDirOf } from "./layout.ts";
import type { StoredAttempt, StoredSnapshot } from "./stored-attempt.ts";

export type { StoredAttempt } from "./stored-attempt.ts";

/** An experiment's earlier attempts. A replay that errored without the agent to blame is not among them. */
export interface History {
  /** The newest attempt at that place, whatever its inputs. */
  latest(evalId: string, attempt: number): StoredAttempt | undefined;
  /** Lazy and newest first, from snapshots of any age, finished or not. */
  matching(evalId: string, attempt: number, fingerprint: string): Iterable<StoredAttempt>;
  /** The replays of an attempt that are left out above. */
  failedReplaysOf(original: StoredAttempt): Iterable<StoredAttempt>;
  /** Finished or not. */
  newestSnapshot(): StoredSnapshot | undefined;
}

export function openHistory(root: string, experimentId: string, warn: Warn): History {
  const catalog = new Catalog(resolve(root), experimentDirOf(experimentId), experimentId, warn);
  catalog.saveCache();
  const byEval = new Map<string, Map<number, Entry[]>>();

  function entriesAt(evalId: string, attempt: number): Entry[] {
    const byAttempt = byEval.get(evalId) ?? groupBy(catalog.entriesOf(evalId), (entry) => entry.attempt);
    byEval.set(evalId, byAttempt);
    return byAttempt.get(attempt)?.filter((entry) => !entry.void) ?? [];
  }

  function* load(entries: Entry[]): Generator<StoredAttempt, undefined> {
    for (const entry of entries) {
      const attempt = catalog.load(entry);
      if (attempt) yield attempt;
    }
  }

  return {
    newestSnapshot: () => catalog.newestSnapshot(),
    failedReplaysOf: ({ result, locator }) =>
      load(catalog.entriesOf(result.id).filter((entry) => entry.void && entry.replayOf === locator)),
    latest: (evalId, attempt) => load(entriesAt(evalId, attempt)).next().value,
    matching: (evalId, attempt, fingerprint) =>
      load(entriesAt(evalId, attempt).filter((entry) => entry.fingerprint === fingerprint)),
  };
}
