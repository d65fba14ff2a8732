import { randomUUID } from "node:crypto";
import { PassThrough, Readable } from "node:stream";
import type { CommandResult, Sandbox } from "../../sandbox/sandbox.ts";
import { mustRun } from "../workspace.ts";

export interface InteractiveProcess {
  stdin: WritableStream<Uint8Array>;
  stdout: ReadableStream<Uint8Array>;
  /** Undefined if it was stopped. Rejects if the sandbox was lost. */
  exited: Promise<CommandResult | undefined>;
}

/** A sandbox takes a command's stdin all at once. A named pipe lets any provider's command be written to as it runs. */
export async function startInteractive(
  sandbox: Sandbox,
  argv: string[],
  env: Record<string, string>,
  stop: AbortSignal,
): Promise<InteractiveProcess> {
  const pipe = `"\${TMPDIR:-/tmp}/niceeval-stdin-${randomUUID()}"`;
  await mustRun(sandbox, "make a pipe for the agent's input", `mkfifo -m 600 ${pipe}`);
  const stdout = new PassThrough();
  const gone = new AbortController();
  // Opened for writing too, so that the program sees no end of input between messages.
  const exited = sandbox
    .runCommand("sh", ["-c", `exec "$@" <> ${pipe}`, "sh", ...argv], {
      env,
      signal: stop,
      onStdout: (chunk) => void stdout.write(chunk),
    })
    .catch((error: unknown) => (stop.aborted ? undefined : Promise.reject(error)))
    .finally(() => {
      gone.abort();
      stdout.end();
    });
  // The conversation looks at it only once a request has failed.
  exited.catch(() => {});
  const stdin = new WritableStream<Uint8Array>({
    async write(chunk) {
      await sandbox.runShell(`cat > ${pipe}`, { stdin: chunk, signal: gone.signal });
    },
  });
  return { stdin, stdout: Readable.toWeb(stdout), exited };
}
