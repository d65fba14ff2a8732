import { existsSync } from "node:fs";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import type { Current } from "./current.ts";
import { shown } from "./disk.ts";
import type { Warn } from "./format.ts";
import { newestSnapshotFirst } from "./snapshot-reader.ts";
import { openStore, type Store } from "./store.ts";
import type { StoredAttempt } from "./stored-attempt.ts";
import { toSide, type Side } from "./side.ts";

/** An experiment id in `root`, a snapshot, or a results folder. A folder gives one side for each of its experiments. */
export function resolveSide(root: string, text: string, warn: Warn, { isOwnBaseline = false } = {}): Side[] {
  const warnings: string[] = [];
  const project = openStore(root, (message) => warnings.push(message));
  const own = project.experimentIds();
  if (own.includes(text)) {
    const side = isOwnBaseline ? storedSide(text, project.lastWhole(text)) : currentSide(project, text);
    warnings.forEach((message) => warn(message));
    return [{ ...side, isNamed: true }];
  }
  if (!existsSync(text)) {
    const hint =
      own.length > 0
        ? `Experiments with results: ${nearest(text, own, 8).join(", ")}.`
        : `${shown(root)} holds no results yet.`;
    throw new UsageError(`"${text}" is not an experiment with results, a snapshot or a results folder`, hint);
  }
  const store = openStore(text, warn);
  const sides = store
    .experimentIds()
    .map((id) => ({ ...currentSide(store, id), label: `${id} in ${text}`, isNamed: store.isOneSnapshot }));
  if (sides.length === 0) {
    throw new UsageError(`${text} holds no readable results`, "Name a .niceeval folder, or one snapshot folder in it.");
  }
  return sides;
}

function currentSide(store: Store, experimentId: string): Side {
  return storedSide(experimentId, store.current(experimentId));
}

export function storedSide(experimentId: string, current: Current<StoredAttempt>): Side {
  // Labels are no input, so attempts of earlier snapshots may still be current under other ones.
  const [newest] = [...new Set(current.attempts.map(({ snapshot }) => snapshot))].sort(newestSnapshotFirst);
  return {
    ...toSide(experimentId, current, (attempt) => attempt.toEvalResult()),
    labels: newest?.meta.experiment?.labels,
  };
}
