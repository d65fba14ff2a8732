// Questions about a plan. This file imports only types, so that asking them loads no planner.
import type { ExperimentPlan, PlannedAttempt } from "./plan.ts";

/** Whether any of them runs the agent, and is not reused, replayed or only judged again. */
export function callsAgent(attempts: readonly PlannedAttempt[]): boolean {
  return attempts.some(({ decision }) => decision.action === "run");
}

/** All the evals that the experiment has. A file that was never loaded counts as one, though it may hold more. */
export function knownEvalCount({ asks }: ExperimentPlan): number {
  return asks.evals.length + (asks.unloaded?.length ?? 0);
}

/** Whether the run leaves out some of the experiment's evals. */
export function isPartial(plan: ExperimentPlan): boolean {
  return plan.experiment.evals.length < knownEvalCount(plan);
}
