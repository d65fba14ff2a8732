import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { memoized } from "../../../core/collections.ts";
import { orAbort } from "../../abort.ts";

export interface ProgramOptions {
  stdin?: string | Uint8Array;
  /** Default: this process's. */
  env?: NodeJS.ProcessEnv;
  /** Kills it, and rejects with the signal's reason. A plugin stops when it sees that the CLI is gone. */
  signal?: AbortSignal;
  onStderrLine?(line: string): void;
}

export interface ProgramOutcome {
  succeeded: boolean;
  stdout: string;
  /** The last lines. */
  stderr: string[];
}

const KEPT_LINES = 200;

/** Runs a program on the host. If it is not installed, the outcome is a failure, and nothing is thrown. */
export async function runProgram(
  program: string,
  args: readonly string[],
  { stdin, env, signal, onStderrLine }: ProgramOptions = {},
): Promise<ProgramOutcome> {
  signal?.throwIfAborted();
  const child = spawn(program, args, { env, signal, killSignal: "SIGKILL" });
  const outcome: ProgramOutcome = { succeeded: false, stdout: "", stderr: [] };
  child.stdin.on("error", () => {}).end(stdin);
  child.stdout.setEncoding("utf8").on("data", (chunk: string) => (outcome.stdout += chunk));
  createInterface({ input: child.stderr }).on("line", (line) => {
    if (outcome.stderr.push(line) > KEPT_LINES) outcome.stderr.shift();
    onStderrLine?.(line);
  });
  child.on("error", (error) => outcome.stderr.push(error.message));
  const closed = new Promise<boolean>((resolve) => child.on("close", (code) => resolve(code === 0)));
  outcome.succeeded = await orAbort(closed, signal);
  return outcome;
}

export const hasPlugin = memoized(
  async (name: "buildx" | "compose"): Promise<boolean> => (await runProgram("docker", [name, "version"])).succeeded,
);
