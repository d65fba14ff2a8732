import { agentCostOf, type EvalResult, type ExperimentRunInfo, type RunSummary, type Verdict } from "../core/result.ts";
import { sumKnown, sumUsage } from "../core/usage.ts";

export type RunFacts = Pick<RunSummary, "name" | "agent" | "model" | "startedAt" | "completedAt" | "results">;

/** Counts attempts, not evals. */
export function toRunSummary({ name, agent, model, startedAt, completedAt, results }: RunFacts): RunSummary {
  const counts: Record<Verdict, number> = { passed: 0, failed: 0, skipped: 0, errored: 0 };
  for (const { verdict } of results) counts[verdict]++;
  return {
    name,
    agent,
    model,
    startedAt,
    completedAt,
    durationMs: Date.parse(completedAt) - Date.parse(startedAt),
    ...counts,
    usage: sumUsage(results.map(({ usage }) => usage)),
    estimatedCostUSD: sumKnown(results.map(agentCostOf)),
    results,
  };
}

export type ReportedResult = Omit<EvalResult, "experiment"> & { experiment?: Partial<ExperimentRunInfo> };

/** Without the experiment's list of evals, which would make a report grow with the square of the suite. */
export function withoutSelection(result: EvalResult): ReportedResult {
  return result.experiment ? { ...result, experiment: { ...result.experiment, selectedEvalIds: undefined } } : result;
}
