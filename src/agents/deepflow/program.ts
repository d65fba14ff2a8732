import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Fault } from "../../core/errors.ts";
import type { CommandResult } from "../../sandbox/sandbox.ts";

/** Above the 30 s that the programs allow their own requests. The operator's form has no limit of its own. */
const CALL_TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 64 * 2 ** 20;

export function deepflowFault(code: string, message: string): Fault {
  return new Fault(message, { code: `deepflow-${code}` });
}

/** Runs one of the user's DeepFlow programs on the host. An exit code is a result; a program that cannot run is a fault. */
export function runProgram(
  program: string,
  args: readonly string[],
  options: { env?: Record<string, string>; signal?: AbortSignal; timeoutMs?: number } = {},
): Promise<CommandResult> {
  const { signal, timeoutMs: timeout = CALL_TIMEOUT_MS } = options;
  const env = { ...process.env, ...options.env };
  return new Promise((resolve, reject) => {
    const child = execFile(
      program,
      args,
      { env, signal, timeout, maxBuffer: MAX_OUTPUT_BYTES },
      (error, stdout, stderr) => {
        if (signal?.aborted) return reject(signal.reason);
        if (error?.code === "ENOENT") return reject(deepflowFault("missing", `${program} is not on the PATH`));
        const exitCode = typeof error?.code === "number" ? error.code : error ? 1 : 0;
        resolve({ stdout, stderr: error?.killed ? `no answer within ${timeout / 1000} s` : stderr, exitCode });
      },
    );
    child.stdin?.end();
  });
}

/** The programs write whole results only to a path that does not exist yet. */
export async function withFreshPath<T>(use: (path: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "niceeval-deepflow-"));
  try {
    return await use(join(folder, "file"));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
