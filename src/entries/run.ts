export { run } from "../cli/run-from-code.ts";
export type { RunOptions } from "../cli/run-from-code.ts";
export type { JsonReport as RunReport } from "../reporters/files.ts";

// The types that those above are made of.
export type { ExperimentNumbers } from "../reporters/numbers.ts";
export type { Comparison, MovedEval } from "../results/comparison.ts";
export type { MetricComparison } from "../results/metric-comparison.ts";
export type { MetricSummary } from "../results/metrics.ts";
export type { Both } from "../results/side.ts";
export type { ReportedResult } from "../results/summary.ts";
export type { Tally } from "../results/tally.ts";
export type { DropReason } from "../runner/events.ts";
export type { RunOutcome, Undone } from "../runner/report/report.ts";
export type { Outcome } from "../scoring/statistics/decision.ts";
export type { Tails } from "../scoring/statistics/exact-test.ts";
export type { Interval, Trials } from "../scoring/statistics/interval.ts";
export type { MetricDifference } from "../scoring/statistics/metric-difference.ts";
