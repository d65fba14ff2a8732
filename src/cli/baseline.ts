import { UsageError } from "../core/errors.ts";
import { selects } from "../core/ids.ts";
import { experimentFiles, idOfPath } from "../project/discover.ts";
import { warn } from "../reporters/output.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { resolveSide } from "../results/resolve-side.ts";
import type { Side } from "../results/side.ts";
import { isCutShort } from "../results/tally.ts";

/** Its results from before the run. One that runs beside other experiments needs none, since it will have this run's. */
export function readBaseline(name: string, selection: string[] | undefined): Side[] {
  const isSelected = (id: string): boolean =>
    selection?.length === 0 || Boolean(selection?.some((prefix) => selects(prefix, id)));
  const running = experimentFiles().map(idOfPath).filter(isSelected);
  try {
    return storedBaseline(name);
  } catch (error) {
    if (error instanceof UsageError && running.includes(name) && running.length > 1) return [];
    throw error;
  }
}

function storedBaseline(name: string): Side[] {
  const sides = resolveSide(RESULTS_DIR, name, warn);
  if (sides.some(({ results }) => !isCutShort(results))) return sides;
  throw new UsageError(
    `the baseline ${name} was cut short by early exit, which inflates its rate`,
    "Run it again with --no-early-exit.",
  );
}
