import { UsageError } from "../core/errors.ts";
import { AGENT_METRICS, PASS } from "../core/metric-names.ts";
import { comparisonOptions } from "./commands/compare.ts";
import { numberFlag, textFlag } from "./flags.ts";
import type { Gate } from "./gate.ts";
import type { MinScore } from "./score-gate.ts";

export const gateFlags = {
  "min-pass-rate": numberFlag("min-pass-rate", "Pass when each experiment's rate is at least this, such as 0.9"),
  "min-score": {
    type: "string",
    requiresArg: true,
    describe: "Pass when a metric's mean is at least this, such as faithfulness=0.8. May be repeated",
    coerce: (given: string | string[]) => [given].flat().map(toMinScore),
  },
  baseline: textFlag("Fail when worse than this experiment, snapshot or results folder"),
  ...comparisonOptions,
} as const;

/** Reads the baseline now: the run may write to the same experiment, and a wrong name should cost nothing. */
export async function gateOf(
  args: {
    minPassRate?: number;
    minScore?: MinScore[];
    metric?: string[];
    baseline?: string;
    margin?: number;
    require?: "no-worse";
  },
  experiments?: string[],
): Promise<Gate> {
  const { minPassRate, minScore: minScores, baseline, margin, metric: metrics, require } = args;
  if (baseline === undefined) {
    if (margin === undefined && require === undefined && !metrics) return { minPassRate, minScores };
    throw new UsageError(
      "--metric, --margin and --require need a baseline",
      "Add --baseline <experiment, snapshot or results folder>.",
    );
  }
  const { readBaseline } = await import("./baseline.ts");
  const sides = readBaseline(baseline, experiments, metrics);
  return { minPassRate, minScores, baseline: { name: baseline, sides, margin, metrics, require } };
}

function toMinScore(text: string): MinScore {
  const [, name = "", number = ""] = /^(.+)=\s*(\S+)\s*$/s.exec(text) ?? [];
  const minimum = Number(number);
  if (name.trim() === "" || !Number.isFinite(minimum))
    throw new UsageError(`--min-score is "${text}", and must be a metric and a number, such as faithfulness=0.8`);
  if (name === PASS) throw new UsageError(`for a floor on the pass rate, write --min-pass-rate ${number}`);
  if (AGENT_METRICS.includes(name))
    throw new UsageError(
      `--min-score sets a floor, and lower is better for ${name}. Use --baseline with --metric ${name}`,
    );
  return { name: name.trim(), minimum };
}
