import { setTimeout as sleep } from "node:timers/promises";
import { UsageError } from "../../core/errors.ts";
import type { ExitCode } from "../../core/exit-codes.ts";
import { registerSecret } from "../../core/redact.ts";
import { compileAhead } from "../../project/compile.ts";
import { configFile } from "../../project/discover.ts";
import type { ReportFile } from "../../reporters/report-file.ts";
import type { RunEvent } from "../../runner/events.ts";
import {
  CLEANUP_GRACE_MS,
  HEARTBEAT_MS,
  INTERRUPT_SIGNALS,
  NOTHING_TO_WAIT_FOR,
  wantedBy,
  type Assignment,
  type Declined,
  type Dependencies,
  type Message,
} from "../protocol.ts";
import { left } from "./left-services.ts";
import { readLines } from "./lines.ts";
import { WorkerMonitor, type InFlight } from "./monitor.ts";
import { takeWorker, type Exit, type WorkerProcess } from "./worker-process.ts";

const MAX_OUTPUT_LINE = 1_000_000;
const PROBE_MS = 500;
const SAME_SIGNAL_MS = 50;
/** How long to wait for the worker's last output. A process that left its group may hold the pipes open for ever. */
const DRAIN_MS = 1000;

export interface Display {
  onEvent(event: RunEvent): void;
  /** What the user's code printed. */
  userOutput(text: string, stream: "stdout" | "stderr"): void;
  /** The command's own output. */
  print(text: string): void;
  /** The files that the project's own reporters write. */
  reportFiles?(files: ReportFile[]): void;
  dependencies?(dependencies: Dependencies): void;
}

/** The worker ended without saying that it was done. */
export interface Crash {
  kind: "stuck" | "died";
  /** Such as "was killed by SIGKILL". */
  cause: string;
  inFlight: InFlight[];
  /** A stuck worker's stack, or empty if Node could not print it. */
  stack: string;
}

export interface Outcome {
  interrupted: boolean;
  exitCode?: ExitCode;
  refusal?: UsageError;
  declined?: Declined;
  crash?: Crash;
}

/** Runs a job in the worker process, which users' code may block or kill, and outlasts it whatever happens. */
export async function supervise(
  { job, brief, isWatched }: Pick<Assignment, "job" | "brief" | "isWatched">,
  display: Display,
): Promise<Outcome> {
  const worker = takeWorker();
  const monitor = new WorkerMonitor("options" in job && "debug" in job.options);
  const outcome: Outcome = { interrupted: false };
  let isDone = false;
  let stack: string | undefined;

  function onMessage(message: Message): void {
    monitor.hear(message);
    if (message.type === "secret") registerSecret(message.value);
    else if (message.type === "print") display.print(message.text);
    else if (message.type === "report-files") display.reportFiles?.(message.files);
    else if (message.type === "refused") outcome.refusal = new UsageError(message.message, message.remedy);
    else if (message.type === "done")
      [isDone, outcome.exitCode, outcome.declined] = [true, message.exitCode, message.declined];
    else if (message.type === "dependencies") display.dependencies?.(message.dependencies);
    else if (message.type === "services") left.services = message.services;
    else if (message.type !== "alive" && message.type !== "loading") display.onEvent(message);
  }
  const drained = Promise.all([
    readLines(worker.messages, (text) => {
      for (const line of text.slice(0, -1).split("\n")) onMessage(JSON.parse(line));
    }),
    readLines(worker.stdout, (text) => display.userOutput(text, "stdout"), MAX_OUTPUT_LINE),
    readLines(
      worker.stderr,
      (text) => (stack === undefined ? display.userOutput(text, "stderr") : (stack += text)),
      MAX_OUTPUT_LINE,
    ),
  ]);
  const stopMonitoring = whenStuck(monitor, () => {
    stack = "";
    worker.probe();
    setTimeout(() => worker.kill(), PROBE_MS).unref();
  });
  const stopListening = onInterrupts(worker, display, () => (outcome.interrupted = true));

  const compiled = await compileAhead(wantedBy(job));
  worker.assign({ job, brief, isWatched, env: process.env, config: configFile(), compiled, services: left.services });
  const exit = await worker.exited;
  stopMonitoring();
  worker.kill();
  await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false })]);
  stopListening();
  if (isDone || outcome.refusal || outcome.interrupted) return outcome;
  const cause =
    stack === undefined ? describeExit(exit) : "was blocked by code that never yields, such as an endless loop";
  if (monitor.loading) return { ...outcome, refusal: loadFailure(monitor.loading, exit, cause) };
  return {
    ...outcome,
    crash: {
      kind: stack === undefined ? "died" : "stuck",
      cause,
      inFlight: [...monitor.inFlight.values()],
      stack: stack ?? "",
    },
  };
}

function whenStuck(monitor: WorkerMonitor, onStuck: () => void): () => void {
  let lastTick = Date.now();
  const timer = setInterval(() => {
    if (Date.now() - lastTick > 4 * HEARTBEAT_MS) monitor.resetSilence();
    lastTick = Date.now();
    if (!monitor.isStuck) return;
    clearInterval(timer);
    onStuck();
  }, HEARTBEAT_MS);
  return () => clearInterval(timer);
}

/** The first signal asks for a clean-up. A second, or too long a wait, forces the end. */
function onInterrupts(worker: WorkerProcess, display: Display, onFirst: () => void): () => void {
  let firstAt: number | undefined;
  const onSignal = (): void => {
    // npm and npx pass on a Ctrl+C that the terminal has already delivered.
    if (firstAt !== undefined) return Date.now() - firstAt > SAME_SIGNAL_MS ? worker.kill() : undefined;
    firstAt = Date.now();
    onFirst();
    display.onEvent({
      type: "notice",
      level: "info",
      code: "interrupted",
      message: "stopping and cleaning up; press Ctrl+C again to force it",
    });
    worker.interrupt();
    setTimeout(() => worker.kill(), CLEANUP_GRACE_MS).unref();
  };
  for (const signal of INTERRUPT_SIGNALS) process.on(signal, onSignal);
  return () => INTERRUPT_SIGNALS.forEach((signal) => process.off(signal, onSignal));
}

function describeExit({ code, signal }: Exit): string {
  if (!signal) return `exited with code ${code}`;
  return `was killed by ${signal}${signal === "SIGKILL" || signal === "SIGABRT" ? ", perhaps for lack of memory" : ""}`;
}

function loadFailure(file: string, exit: Exit, cause: string): UsageError {
  const what = exit.code === NOTHING_TO_WAIT_FOR ? "it awaits a promise that never settles" : `the process ${cause}`;
  return new UsageError(
    `${file} does not load: ${what}`,
    "Mend what the file, or one that it imports, does at its top level.",
  );
}
