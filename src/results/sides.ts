import { existsSync } from "node:fs";
import { groupBy } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { nearest } from "../core/ids.ts";
import type { EvalResult, ExperimentRunInfo } from "../core/result.ts";
import { shown } from "./disk.ts";
import type { Warn } from "./format.ts";
import { openStore, type Store } from "./store.ts";
import type { StoredAttempt } from "./stored-attempt.ts";
import type { TallyOptions } from "./tally.ts";

/** One experiment's results, as one side of a comparison. */
export interface Side extends TallyOptions {
  /** How the output names it. */
  label: string;
  experimentId: string;
  results: EvalResult[];
  /** The user named this experiment or snapshot, and not a folder that happens to hold it. */
  isNamed?: boolean;
}

/** An experiment id in `root`, a snapshot, or a results folder. A folder gives one side for each of its experiments. */
export function resolveSide(root: string, text: string, warn: Warn): Side[] {
  const warnings: string[] = [];
  const project = openStore(root, (message) => warnings.push(message));
  const own = project.experimentIds();
  if (own.includes(text)) {
    const side = currentSide(project, text);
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
  return toSide(store, experimentId, store.current(experimentId));
}

export function toSide(
  store: Store,
  experimentId: string,
  attempts: StoredAttempt[],
  wanted?: (evalId: string) => boolean,
): Side {
  const results = attempts.map((attempt) => attempt.toEvalResult());
  const missing = missingFrom(store.snapshotsOf(experimentId)[0]?.meta.experiment, results).filter(
    (id) => wanted?.(id) ?? true,
  );
  return { label: experimentId, experimentId, results, missing };
}

/** The eval id of each planned attempt that has no result. A shard's plan is not its own, so it lacks nothing. */
export function missingFrom(
  plan: ExperimentRunInfo | undefined,
  results: Pick<EvalResult, "id" | "verdict" | "experiment">[],
): string[] {
  if (!plan || plan.shard) return [];
  const byEval = groupBy(results, ({ id }) => id);
  return (plan.selectedEvalIds ?? []).flatMap((id) => {
    const present = byEval.get(id) ?? [];
    const { runs, earlyExit } = present[0]?.experiment ?? plan;
    if (earlyExit && present.some(({ verdict }) => verdict === "passed")) return [];
    return Array.from({ length: runs - present.length }, () => id);
  });
}
