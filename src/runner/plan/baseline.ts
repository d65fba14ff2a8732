import { UsageError } from "../../core/errors.ts";
import { nearest } from "../../core/ids.ts";
import { DEFAULT_MARGIN } from "../../results/comparison.ts";
import type { Side } from "../../results/side.ts";
import { refuseStopped } from "../../results/stopped.ts";
import { AS_BASELINE, storedBaseline } from "../../results/stored-baseline.ts";
import type { Question } from "../../scoring/statistics/stopping.ts";
import type { RunOptions } from "../options.ts";

/** What a run that stops when sure is to be sure of. */
export interface Stopping extends Question {
  baseline: string;
  sameRun: string[];
  /** Absent for a baseline that runs beside the other experiments. */
  stored?: Side[];
}

/** Also checks a baseline that the supervisor could not. `running` are the ids of the run's experiments. */
export function stoppingOf(
  running: string[],
  { pendingBaseline, stopWhenSure, metrics }: RunOptions,
): Stopping | undefined {
  const name = stopWhenSure?.baseline ?? pendingBaseline;
  const stored = name === undefined ? undefined : baselineAmong(running, name, metrics);
  refuseStopped(stored?.filter(({ experimentId }) => running.includes(experimentId)) ?? [], AS_BASELINE);
  return stopWhenSure && { ...stopWhenSure, margin: stopWhenSure.margin ?? DEFAULT_MARGIN, stored };
}

/** The stored sides of the baseline, or undefined for one that runs beside other experiments. */
function baselineAmong(running: string[], name: string, metrics?: string[]): Side[] | undefined {
  if (running.includes(name) && running.length > 1) return undefined;
  try {
    // The supervisor has read it too, and has warned of what is damaged.
    return storedBaseline(name, () => {}, { metrics, isRunning: running.includes(name) });
  } catch (error) {
    if (!(error instanceof UsageError) || running.length === 1) throw error;
    throw new UsageError(error.message, `${error.remedy} This run has ${nearest(name, running, 8).join(", ")}.`);
  }
}
