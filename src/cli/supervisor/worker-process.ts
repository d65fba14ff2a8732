import { spawn, type ChildProcess } from "node:child_process";
import { Duplex, type Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { CONTROL_DESCRIPTOR, MESSAGE_DESCRIPTOR, SUPERVISOR_VARIABLE, type Assignment } from "../protocol.ts";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** A worker that waits for its job. */
export class WorkerProcess {
  readonly messages: Readable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly exited: Promise<Exit>;
  readonly #child: ChildProcess;
  readonly #control: Duplex;

  constructor() {
    const program = fileURLToPath(new URL("./worker.js", import.meta.url));
    // In a process group of its own, it hears of Ctrl+C only from us, and all that it starts can be ended with it.
    // With --trace-sigint, even a process stuck in a loop says where it is when it gets that signal.
    this.#child = spawn(process.execPath, [...process.execArgv, "--trace-sigint", program], {
      stdio: ["ignore", "pipe", "pipe", "pipe", "pipe"],
      env: { ...process.env, [SUPERVISOR_VARIABLE]: String(process.pid) },
      detached: true,
      windowsHide: true,
    });
    this.exited = new Promise((resolve, reject) => {
      this.#child.on("exit", (code, signal) => resolve({ code, signal })).on("error", reject);
    });
    [this.stdout, this.stderr] = [this.#pipe(1), this.#pipe(2)];
    [this.messages, this.#control] = [this.#pipe(MESSAGE_DESCRIPTOR), this.#pipe(CONTROL_DESCRIPTOR)];
  }

  assign(assignment: Assignment): void {
    this.#control.write(`${JSON.stringify(assignment)}\n`);
  }

  /** Asks it to clean up and end. */
  interrupt(): void {
    this.#control.destroy();
  }

  /** Ends it, after it has printed its stack. */
  probe(): void {
    this.#child.kill("SIGINT");
  }

  /** Ends it and its children at once. Sandboxes end by themselves when their channels close. */
  kill(): void {
    try {
      if (this.#child.pid) process.kill(-this.#child.pid, "SIGKILL");
    } catch {
      this.#child.kill("SIGKILL");
    }
  }

  #pipe(descriptor: number): Duplex {
    const stream = this.#child.stdio?.[descriptor];
    if (!(stream instanceof Duplex))
      throw new Error("cannot start a process: too many open files. Raise the limit with `ulimit -n`.");
    return stream.on("error", () => {});
  }
}

let early: WorkerProcess | undefined;

/** Lets a worker boot while the command line is still being parsed. */
export function startEarly(): void {
  early ??= new WorkerProcess();
}

export function takeWorker(): WorkerProcess {
  const worker = early ?? new WorkerProcess();
  early = undefined;
  return worker;
}

export function dismissUnusedWorker(): void {
  early?.kill();
  early = undefined;
}
