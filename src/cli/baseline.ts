import { UsageError } from "../core/errors.ts";
import { selects } from "../core/ids.ts";
import { experimentFiles, idOfPath } from "../project/discover.ts";
import { warn } from "../reporters/output.ts";
import type { Side } from "../results/side.ts";
import { storedBaseline } from "../results/stored-baseline.ts";

/**
 * The baseline's results from before the run. A baseline that is itself in the run may have none, since this run's
 * attempts will serve. Only the worker knows the ids in a sweep, so it checks that case again.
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
