import { posix } from "node:path";
import { Fault } from "../core/errors.ts";
import { clip } from "../core/text.ts";
import type { CommandOptions, CommandResult, Sandbox } from "../sandbox/sandbox.ts";
import { quote } from "../sandbox/shell.ts";

/** A path for a shell script, in which a leading `~` is the sandbox user's home. */
export function shellPath(path: string): string {
  return /^~(\/|$)/.test(path) ? `"$HOME"${quote(path.slice(1))}` : quote(path);
}

export function outputTail({ stdout, stderr }: Pick<CommandResult, "stdout" | "stderr">): string {
  const lines = (stderr.trim() || stdout.trim()).split("\n").filter((line) => !/^\s+at /.test(line));
  return clip(lines.slice(-12).join("\n"), 2000);
}

export function setupFault(message: string): Fault {
  return new Fault(message, { code: "agent-setup-failed" });
}

/** Runs a script that setup cannot do without, and gives its stdout. `what` completes "could not ...". */
export async function mustRun(
  sandbox: Sandbox,
  what: string,
  script: string,
  options?: CommandOptions,
): Promise<string> {
  const result = await sandbox.runShell(script, options);
  if (result.exitCode !== 0) throw setupFault(`could not ${what} (exit ${result.exitCode}): ${outputTail(result)}`);
  return result.stdout;
}

export async function writeFile(sandbox: Sandbox, path: string, content: string): Promise<void> {
  await redirect(sandbox, ">", path, content);
}

export async function appendFile(sandbox: Sandbox, path: string, content: string): Promise<void> {
  await redirect(sandbox, ">>", path, content);
}

function redirect(sandbox: Sandbox, operator: string, path: string, content: string): Promise<string> {
  const script = `mkdir -p -- ${shellPath(posix.dirname(path))} && cat ${operator} ${shellPath(path)}`;
  return mustRun(sandbox, `write ${path}`, script, { stdin: content });
}
