import type { EvalResult, LocalizedText, Phase } from "../core/result.ts";
import type { Place } from "../results/current.ts";
import type { PlannedPlace, StoredStop } from "../results/format.ts";

export interface AttemptRef {
  locator: string;
  experimentId: string;
  evalId: string;
  attempt: number;
}

export interface ExperimentInfo {
  id: string;
  agent: string;
  model?: string;
  runs: number;
  earlyExit: boolean;
  /** One passing attempt passes an eval. Otherwise all must pass. */
  onePassSuffices?: boolean;
  budget?: number;
  /** Its planned attempts, reused ones included. */
  places: PlannedPlace[];
}

export interface RunInfo {
  startedAt: string;
  name?: LocalizedText;
  experiments: ExperimentInfo[];
  /** The selected evals, in order. */
  evalIds: string[];
  /** Planned attempts, reused ones included. */
  total: number;
  reused: number;
  maxConcurrency: number;
  /** Some evals of its experiments are not selected. */
  partial?: true;
}

/** Why a planned attempt has no result. All but the first two leave the run incomplete. */
export type DropReason = "early-exit" | "not-needed" | "budget" | "fail-fast" | "fatal";

export interface FinishedAttempt {
  /** Redacted, and without its evidence. */
  result: EvalResult;
  reused: boolean;
  /** For an attempt that failed or errored: the text of the source lines that it names, keyed by `file:line`. */
  sourceLines?: Record<string, string>;
}

/** How `--stop-when-sure` ended an experiment. */
export interface Stop {
  notNeeded: Place[];
  stop: StoredStop;
}

/** All that leaves the runner. It is plain JSON, and holds no secret. */
export type RunEvent =
  | { type: "run:start"; run: RunInfo }
  | { type: "attempt:start"; attempt: AttemptRef; timeoutMs: number }
  | { type: "attempt:phase"; locator: string; phase: Phase }
  /** It waits for a model service, off its clock. With no reason, the wait is over. */
  | { type: "attempt:wait"; locator: string; reason?: string }
  | { type: "attempt:progress"; locator: string; message: string }
  | ({ type: "attempt:end"; locator: string } & FinishedAttempt)
  /** Replaces the pass that `attempt:end` reported. */
  | ({ type: "attempt:retract"; locator: string } & FinishedAttempt)
  | { type: "attempt:drop"; attempt: AttemptRef; reason: DropReason }
  | { type: "budget:spent"; experimentId: string; budget: number; spent: number }
  | ({ type: "stopped"; experimentId: string } & Stop)
  | { type: "snapshot"; experimentId: string; dir: string }
  /** Sentences for the run's summary. */
  | { type: "remarks"; lines: string[] }
  | { type: "notice"; level: "info" | "warning" | "error"; code: string; message: string };

/** Keeps a list of the run's finished attempts up to date. */
export function noteFinished(finished: FinishedAttempt[], event: RunEvent): void {
  if (event.type === "attempt:end") finished.push(event);
  if (event.type !== "attempt:retract") return;
  const { experimentId, id, attempt } = event.result;
  const at = finished.findLastIndex(
    ({ result }) => result.id === id && result.attempt === attempt && result.experimentId === experimentId,
  );
  finished[at] = event;
}
