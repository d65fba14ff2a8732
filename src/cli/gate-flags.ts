import { UsageError } from "../core/errors.ts";
import { comparisonOptions } from "./commands/compare.ts";
import { numberFlag, textFlag } from "./flags.ts";
import type { Gate } from "./gate.ts";

export const gateFlags = {
  "min-pass-rate": numberFlag("min-pass-rate", "Pass when each experiment's rate is at least this, such as 0.9"),
  baseline: textFlag("Fail when worse than this experiment, snapshot or results folder"),
  ...comparisonOptions,
} as const;

/** Reads the baseline now: the run may write to the same experiment, and a wrong name should cost nothing. */
export async function gateOf(
  args: {
    minPassRate?: number;
    baseline?: string;
    margin?: number;
    require?: "no-worse";
  },
  experiments?: string[],
): Promise<Gate> {
  const { minPassRate, baseline, margin, require } = args;
  if (baseline === undefined) {
    if (margin === undefined && require === undefined) return { minPassRate };
    throw new UsageError(
      "--margin and --require need a baseline",
      "Add --baseline <experiment, snapshot or results folder>.",
    );
  }
  const { readBaseline } = await import("./baseline.ts");
  return { minPassRate, baseline: { name: baseline, sides: readBaseline(baseline, experiments), margin, require } };
}
