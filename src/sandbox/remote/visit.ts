import { createInterface } from "node:readline";
import { type Remote, RemoteShell } from "./shell.ts";

const TO_TERMINAL = {
  onStdout: (chunk: Uint8Array) => void process.stdout.write(chunk),
  onStderr: (chunk: Uint8Array) => void process.stderr.write(chunk),
};

/** Runs a line with its output on stderr, and then prints the folder that it ended in. */
const RUN_LINE = `ne_line='trap "pwd >&3" EXIT; eval "$0"'; exec 3>&1 >&2
command -v bash >/dev/null && exec bash -c "$ne_line" "$1"; exec sh -c "$ne_line" "$1"`;

/** `Access.attach` for a service with no terminal: a command gets no input, and a shell runs one line at a time. */
export function visit(remote: Remote, argv: readonly string[], { terminal }: { terminal: boolean }): Promise<number> {
  const shell = new RemoteShell(remote);
  return terminal ? lineByLine(shell, remote.workdir) : shell.exec({ argv, ...TO_TERMINAL });
}

async function lineByLine(shell: RemoteShell, workdir: string): Promise<number> {
  let [cwd, exitCode, running] = [workdir, 0, new AbortController()];
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: `${cwd} $ ` });
  let isOpen = true;
  lines.on("SIGINT", () => running.abort()).on("close", () => (isOpen = false));
  process.stdout.write("Each line runs by itself, with no input. `cd` carries over, and `exit` leaves.\n");
  lines.prompt();
  try {
    for await (const line of lines) {
      if (line.trim() === "exit") break;
      const { signal } = (running = new AbortController());
      const folder: Uint8Array[] = [];
      const streams = { onStdout: (chunk: Uint8Array) => void folder.push(chunk), onStderr: TO_TERMINAL.onStdout };
      exitCode = await shell
        .exec({ argv: ["/bin/sh", "-c", RUN_LINE, "sh", line], cwd, signal, ...streams })
        .catch((error: unknown) => (signal.aborted ? 130 : Promise.reject(error)));
      cwd = Buffer.concat(folder).toString().slice(0, -1) || (exitCode === 126 ? workdir : cwd);
      lines.setPrompt(`${cwd} $ `);
      if (isOpen) lines.prompt();
    }
    return exitCode;
  } finally {
    lines.close();
  }
}
