import { UsageError } from "../../core/errors.ts";
import { nearest } from "../../core/ids.ts";
import type { Side } from "../../results/side.ts";
import { storedBaseline } from "../../results/stored-baseline.ts";

/** The stored sides of the baseline, or undefined for one that runs beside other experiments. */
export function baselineAmong(running: string[], name: string, metrics?: string[]): Side[] | undefined {
  if (running.includes(name) && running.length > 1) return undefined;
  try {
    // The supervisor has read it too, and has warned of what is damaged.
    return storedBaseline(name, () => {}, metrics);
  } catch (error) {
    if (!(error instanceof UsageError) || running.length === 1) throw error;
    throw new UsageError(error.message, `${error.remedy} This run has ${nearest(name, running, 8).join(", ")}.`);
  }
}
