import type { Agent } from "../agents/agent.ts";
import type { EvalResult, RunSummary } from "../core/result.ts";

export interface RunShape {
  evals: number;
  /** The number of experiments. */
  configs: number;
  /** The number of attempts, reused ones included. */
  totalRuns: number;
  maxConcurrency: number;
  snapshotStartedAt?: string;
}

export type ReporterEvent =
  | { type: "run:start"; evals: { id: string }[]; agent: Agent; shape: RunShape }
  | { type: "eval:start"; eval: { id: string }; agent: Agent; model?: string; attempt: number; experimentId?: string }
  | { type: "eval:complete"; result: EvalResult }
  | { type: "run:earlyExit"; evalId: string; experimentId?: string }
  | { type: "run:budgetExceeded"; budget: number; spent: number }
  | { type: "run:summary"; summary: RunSummary }
  | { type: "run:saved"; summary: RunSummary };

/** Calls never overlap. One that throws gives a warning, and the run goes on. */
export interface Reporter {
  onRunStart?(evals: { id: string }[], agent: Agent, shape?: RunShape): void | Promise<void>;
  /** Called for each attempt that ran, with its events, sources, trace and diff. Reused attempts are only in the summary. */
  onEvalComplete?(result: EvalResult): void | Promise<void>;
  onRunComplete?(summary: RunSummary): void | Promise<void>;
  onEvent?(event: ReporterEvent): void | Promise<void>;
}
