import { groupBy } from "../../core/collections.ts";
import { selects } from "../../core/ids.ts";
import { compareText } from "../../core/json.ts";
import { isVoidReplay } from "../current.ts";
import { newestFirst } from "../snapshot-reader.ts";
import { openStore, type Store } from "../store.ts";
import type { StoredAttempt, StoredSnapshot } from "../stored-attempt.ts";
import type { AttemptHandle, Experiment, Results, Selection, SelectionWarning, Snapshot } from "./types.ts";

const experimentOf = new WeakMap<Snapshot, Experiment>();

/** Opens a results folder, or one snapshot. A missing path gives empty results. */
export async function openResults(path: string): Promise<Results> {
  const warnings: string[] = [];
  const store = openStore(path, (message) => warnings.push(message));
  const experiments = store.experimentIds().flatMap((id) => {
    const snapshots = store.snapshotsOf(id).map((snapshot) => toSnapshot(store, snapshot));
    const known = snapshots.flatMap(({ evals, knownEvalIds = [] }) => [
      ...evals.map((each) => each.id),
      ...knownEvalIds,
    ]);
    return snapshots
      .slice(0, 1)
      .map((latest) => ({ id, snapshots, latest, evalIds: [...new Set(known)].sort(compareText) }));
  });
  for (const experiment of experiments)
    for (const snapshot of experiment.snapshots) experimentOf.set(snapshot, experiment);
  return {
    experiments,
    skipped: store.skipped,
    warnings,
    latest(options) {
      const prefixes = options?.experiments === undefined ? undefined : [options.experiments].flat();
      const chosen = experiments.filter(({ id }) => prefixes?.some((prefix) => selects(prefix, id)) ?? true);
      const newest =
        chosen
          .map(({ latest }) => latest.startedAt)
          .sort(compareText)
          .at(-1) ?? "";
      return toSelection(
        chosen.map(({ latest }) => latest),
        chosen.flatMap((experiment) => warningsOn(experiment, newest)),
      );
    },
  };
}

export function experimentOfSnapshot(snapshot: Snapshot): Experiment | undefined {
  return experimentOf.get(snapshot);
}

export function isNewerSnapshot(a: Snapshot, b: Snapshot): boolean {
  return newestFirst(a, b) < 0;
}

export interface DedupeWarning {
  kind: "missing-startedAt";
  experimentId: string;
  evalId: string;
  message: string;
}

/** Counts each sample once: of a reused attempt its newest copy, and of a replayed one its newest sound replay. */
export function dedupeAttempts(list: readonly AttemptHandle[]): {
  attempts: AttemptHandle[];
  warnings: DedupeWarning[];
} {
  const byLocator = new Map(list.map((handle) => [handle.locator, handle]));
  const identityOf = (handle: AttemptHandle): unknown => {
    const chain = new Set([handle]);
    for (const { result } of chain) chain.add(byLocator.get(result.replayOf ?? "") ?? handle);
    const origin = [...chain].at(-1) ?? handle;
    const { attempt, startedAt, replayOf } = origin.result;
    return replayOf ?? (startedAt ? JSON.stringify([origin.experimentId, origin.evalId, attempt, startedAt]) : origin);
  };
  const rank = ({ result }: AttemptHandle): number => Number(isVoidReplay(result));
  const attempts = [...groupBy(list, identityOf).values()].flatMap((copies) =>
    copies.sort((a, b) => rank(a) - rank(b) || newestFirst(a.snapshot, b.snapshot)).slice(0, 1),
  );
  const warnings = attempts
    .filter(({ result }) => !result.startedAt)
    .map(({ experimentId, evalId }): DedupeWarning => {
      const message = `an attempt of ${evalId} under ${experimentId} has no start time, so its copies cannot be told apart`;
      return { kind: "missing-startedAt", experimentId, evalId, message };
    });
  return { attempts, warnings };
}

function toSnapshot(store: Store, stored: StoredSnapshot): Snapshot {
  const found = store.attemptsIn(stored);
  const snapshot: Snapshot = { ...stored.meta, dir: stored.dir, evals: [], attempts: [], damaged: [...stored.damaged] };
  snapshot.attempts = found.map((attempt) => toHandle(attempt, snapshot));
  snapshot.evals = [...groupBy(snapshot.attempts, ({ evalId }) => evalId)].map(([id, attempts]) => ({ id, attempts }));
  return snapshot;
}

function toHandle(attempt: StoredAttempt, snapshot: Snapshot): AttemptHandle {
  return {
    evalId: attempt.result.id,
    experimentId: snapshot.experimentId,
    // Attempts that come from a cache share their parts, and the caller may change its own.
    result: attempt.toEvalResult(structuredClone(attempt.result)),
    snapshot,
    locator: attempt.locator,
    ref: { snapshot: attempt.snapshot.path, attempt: attempt.folder },
    events: once(() => attempt.events()),
    trace: once(() => attempt.trace()),
    o11y: once(() => attempt.o11y()),
    agentSetup: once(() => attempt.agentSetup()),
    diff: once(() => attempt.diff()),
    sources: once(() => attempt.sources()),
  };
}

function once<T>(read: () => Promise<T | undefined>): () => Promise<T | null> {
  let value: Promise<T | null> | undefined;
  return () => (value ??= read().then((found) => found ?? null));
}

function toSelection(snapshots: Snapshot[], warnings: SelectionWarning[]): Selection {
  return {
    snapshots,
    warnings,
    filter(keep) {
      const kept = snapshots.filter(keep);
      return toSelection(
        kept,
        warnings.filter((warning) => kept.some(({ experimentId }) => experimentId === warning.experimentId)),
      );
    },
  };
}

function warningsOn({ id, latest, evalIds }: Experiment, newest: string): SelectionWarning[] {
  const say = (kind: SelectionWarning["kind"], holds: boolean, what: string): SelectionWarning[] =>
    holds ? [{ kind, experimentId: id, message: `the newest snapshot of ${id} ${what}` }] : [];
  return [
    ...say(
      "partial-coverage",
      latest.evals.length < evalIds.length,
      `has ${latest.evals.length} of its ${evalIds.length} evals`,
    ),
    ...say(
      "stale-snapshot",
      latest.startedAt < newest,
      `is from ${latest.startedAt}, and another experiment's from ${newest}`,
    ),
    ...say("unfinished-snapshot", !latest.completedAt, "was not finished"),
    ...say(
      "unfinished-snapshot",
      latest.damaged.length > 0,
      `is incomplete: it has a damaged result in ${latest.damaged.join(", ")}`,
    ),
  ];
}
