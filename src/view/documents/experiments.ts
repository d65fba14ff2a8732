import { shortHash } from "../../core/hash.ts";
import type { StoredResult } from "../../core/result.ts";
import { numberNotes } from "../../reporters/numbers.ts";
import { isLocked, isReleased } from "../../results/lock.ts";
import { summarizeMetrics } from "../../results/metrics.ts";
import type { Side } from "../../results/side.ts";
import type { StoredAttempt, StoredSnapshot } from "../../results/stored-attempt.ts";
import { type Tally, tally } from "../../results/tally.ts";
import type { Experiment, HistoryPoint, Numbers, RunState, SideRef } from "./types.ts";

export function toSideRef(id: string): SideRef {
  return { id, document: `sides/${shortHash(id)}` };
}

export function toNumbers(numbers: Tally): Numbers {
  return { ...numbers, flaky: [], flakyCount: numbers.flaky.length };
}

export function stateOf({ meta, dir }: StoredSnapshot): RunState {
  if (meta.completedAt !== undefined) return "finished";
  return isLocked(dir) ? "running" : isReleased(dir) ? "interrupted" : "unfinished";
}

/** An attempt is stored before its judge is asked, and until the answer comes it reads as an error. */
export function awaitsJudge({ assertions }: StoredResult, state: RunState): boolean {
  return (
    state === "running" && assertions.some((each) => each.outcome === "unavailable" && each.code === "judge-unanswered")
  );
}

export interface ExperimentParts {
  side: Side;
  /** Newest first. */
  snapshots: StoredSnapshot[];
  state: RunState;
  waiting: StoredAttempt[];
}

export function toExperiment({ side, snapshots, state, waiting }: ExperimentParts): Experiment {
  const numbers = { ...toNumbers(tally(side.results, side)), metrics: summarizeMetrics(side) };
  const { agent = "", model, experiment } = snapshots[0]?.meta ?? {};
  return {
    ...toSideRef(side.experimentId),
    agent,
    model,
    description: experiment?.description,
    labels: experiment?.labels ?? {},
    numbers,
    notes: numberNotes(numbers),
    isUnfinished: state !== "finished",
    state,
    waiting: waiting.length,
    snapshots: snapshots.map(({ path, meta }) => ({ ...toSideRef(path), startedAt: meta.startedAt })),
  };
}

/** There may be thousands, so a point has only the numbers that it shows. */
export function toHistoryPoint({ path, meta }: StoredSnapshot, side: Side): HistoryPoint {
  const { passRate, interval, attempts, evals, errored, missing, outOfDate, evalsNotRun, ungraded } = tally(
    side.results,
    side,
  );
  const numbers = { passRate, interval, attempts, evals, errored, missing, outOfDate, evalsNotRun, ungraded };
  return { snapshot: path, startedAt: meta.startedAt, numbers };
}
