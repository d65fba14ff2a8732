import { UsageError } from "../core/errors.ts";
import { warn } from "../reporters/output.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { resolveSide, type Side } from "../results/sides.ts";
import { isCutShort } from "../results/tally.ts";

export function readBaseline(name: string): Side[] {
  const sides = resolveSide(RESULTS_DIR, name, warn);
  if (sides.some(({ results }) => !isCutShort(results))) return sides;
  throw new UsageError(
    `the baseline ${name} was cut short by early exit, which inflates its rate`,
    "Run it again with --no-early-exit.",
  );
}
