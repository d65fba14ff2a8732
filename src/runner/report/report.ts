import type { ExitCode } from "../../core/exit-codes.ts";
import type { Side } from "../../results/side.ts";
import type { DropReason, FinishedAttempt, RunInfo } from "../events.ts";

export type RunOutcome = "passed" | "failed" | "incomplete" | "interrupted";

/** Planned attempts of one experiment that have no result, for one reason. */
export interface Undone {
  experimentId: string;
  reason: Exclude<DropReason, "early-exit" | "not-needed"> | "interrupted" | "crashed";
  count: number;
  evalIds: string[];
}

/** A whole run, folded from its events. The summary, the report files and the exit code all come from it. */
export interface RunReport extends RunInfo {
  completedAt: string;
  durationMs: number;
  /** In eval order, then by experiment and attempt. */
  attempts: FinishedAttempt[];
  undone: Undone[];
  /** What each experiment's numbers and gates rest on. */
  sides: Side[];
  /** Relative to the project. */
  snapshots: { experimentId: string; dir: string }[];
  outcome: RunOutcome;
  /** Sentences that explain the outcome where the counts alone do not, such as a rate below `--min-pass-rate`. */
  reasons: string[];
  exitCode: ExitCode;
}
