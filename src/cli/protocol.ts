import type { ExitCode } from "../core/exit-codes.ts";
import type { Compiled } from "../project/compile.ts";
import type { Wanted } from "../project/discover.ts";
import type { Selection } from "../project/select.ts";
import type { ReportFile } from "../reporters/report-file.ts";
import type { RunEvent } from "../runner/events.ts";
import type { RunOptions } from "../runner/options.ts";
import type { KeptService } from "./services/kept.ts";
import type { TasksRequest } from "./tasks/request.ts";

export type RunJob = { kind: "run"; options: RunOptions } | { kind: "replay"; options: RunOptions; locator?: string };

/** The files that a job's results depend on, for watch mode. Each is a path or a glob, relative to the project. */
export interface Dependencies {
  /** By the eval's file. */
  evals: Record<string, string[]>;
  /** Of the config and the experiments. */
  shared: string[];
}

/** Work that needs the project's code, and so is done in the worker process. */
export type Job =
  | RunJob
  | { kind: "dry"; options: RunOptions }
  | { kind: "check"; options: RunOptions }
  | { kind: "list"; options: Selection; json: boolean }
  | { kind: "calibrate"; evals: string[]; model?: string; minAgreement?: number; json: boolean }
  | { kind: "doctor"; experiments: string[] }
  | { kind: "restore"; locator: string; turn?: string }
  | { kind: "tasks"; request: TasksRequest }
  | { kind: "conformance"; experiment?: string };

/**
 * The project files that a job must load. Undefined means all. `list` loads every experiment, since it shows them all.
 */
export function wantedBy(job: Job): Wanted | undefined {
  if (job.kind === "list") return { evals: job.options.evals };
  if (job.kind === "tasks") return { affected: [] };
  return "options" in job ? job.options : undefined;
}

export interface Assignment {
  job: Job;
  /** The worker may have started before `.env` was read. */
  env: NodeJS.ProcessEnv;
  /** Only the terminal will see the results, so they need hold no more than it shows. */
  brief: boolean;
  compiled: Compiled[];
  config: string;
  /** Watch mode: the worker reports which files the job depends on. */
  isWatched?: boolean;
  /** The services that earlier workers left running. */
  services: KeptService[];
}

/** Why a run that could have started did not. */
export interface Declined {
  reason: "over-budget" | "not-affected";
  message: string;
}

/** What the worker tells its supervisor, as lines of JSON on `MESSAGE_DESCRIPTOR`. */
export type Message =
  | RunEvent
  | { type: "alive" }
  | { type: "loading"; file?: string }
  | { type: "secret"; value: string }
  /** The command's own output, already safe for a terminal. */
  | { type: "print"; text: string }
  | { type: "report-files"; files: ReportFile[] }
  | { type: "dependencies"; dependencies: Dependencies }
  | { type: "services"; services: KeptService[] }
  | { type: "refused"; message: string; remedy?: string }
  | { type: "done"; exitCode?: ExitCode; declined?: Declined };

export const MESSAGE_DESCRIPTOR = 3;

/** The supervisor writes the assignment here, and closes it to interrupt. It also closes when the supervisor is killed. */
export const CONTROL_DESCRIPTOR = 4;

/** The worker's exit code when it awaits a promise that can never settle. */
export const NOTHING_TO_WAIT_FOR = 13;

export const HEARTBEAT_MS = 250;

/** Names the worker's supervisor, which may be gone before the worker can ask who its parent is. */
export const SUPERVISOR_VARIABLE = "NICEEVAL_SUPERVISOR_PID";

/** Names the process that called `run()`. */
export const CALLER_VARIABLE = "NICEEVAL_CALLER_PID";

export const INTERRUPT_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** How long clean-up may take after an interrupt, before it is forced. */
export const CLEANUP_GRACE_MS = 12_000;
