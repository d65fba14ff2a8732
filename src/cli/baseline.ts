import { UsageError } from "../core/errors.ts";
import { selects } from "../core/ids.ts";
import { experimentFiles, idOfPath } from "../project/discover.ts";
import { warn } from "../reporters/output.ts";
import type { Side } from "../results/side.ts";
import { storedBaseline } from "../results/stored-baseline.ts";

/**
 * Its results from before the run. One that runs beside other experiments needs none, since it will have this run's. Only
 * the worker knows the ids of a sweep, so it has the last word on that.
 */
export function readBaseline(name: string, selection: string[] | undefined, metrics?: string[]): Side[] {
  const isSelected = selection?.length === 0 || selection?.some((prefix) => selects(prefix, name));
  const mayRun = isSelected && experimentFiles().some((file) => selects(idOfPath(file), name));
  try {
    return storedBaseline(name, warn, { metrics, isRunning: mayRun === true });
  } catch (error) {
    if (error instanceof UsageError && mayRun) return [];
    throw error;
  }
}
