import { UsageError } from "../core/errors.ts";
import { RESULTS_DIR, type Warn } from "./format.ts";
import { requireMetrics } from "./metrics.ts";
import { resolveSide } from "./resolve-side.ts";
import type { Side } from "./side.ts";
import { isStopped, refuseStopped } from "./stopped.ts";
import { isCutShort } from "./tally.ts";

export const AS_BASELINE = "and so cannot be a baseline";

/** What `run --baseline` names, as it is stored. Throws a `UsageError` unless it can serve as one. */
export function storedBaseline(
  name: string,
  warn: Warn,
  { metrics = [], isRunning }: { metrics?: readonly string[]; isRunning: boolean },
): Side[] {
  const sides = resolveSide(RESULTS_DIR, name, warn, { isOwnBaseline: isRunning });
  requireMetrics(metrics, sides, `the baseline ${name}`);
  if (sides.every(isStopped)) refuseStopped(sides, AS_BASELINE);
  if (sides.some(({ results }) => !isCutShort(results))) return sides;
  throw new UsageError(
    `the baseline ${name} was cut short by early exit, which inflates its rate`,
    "Run it again with --no-early-exit.",
  );
}
