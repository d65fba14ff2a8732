import { Fault } from "../core/errors.ts";
import { clip } from "../core/text.ts";
import { BlockedPath } from "./faults.ts";
import { CappedOutput } from "./output.ts";
import type { Instance } from "./provider.ts";
import { SYSTEM_PATH } from "./shell.ts";

export type Executor = Pick<Instance, "exec" | "singleUser">;

export const MIB = 1024 * 1024;

export interface Script {
  /** For a POSIX shell with the programs of coreutils or busybox. It starts in `/`. */
  text: string;
  args?: readonly string[];
  stdin?: Uint8Array;
  /** As root where there is one, so that permissions which the agent set hide nothing. */
  privileged?: boolean;
  /** More output than this kills the script, and rejects with the error. */
  limit?: { bytes: number; error(): Error };
}

export interface ScriptOutcome {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
}

// Left to themselves, GNU tar reads backslashes in names as escapes, and Apple's adds entries of its own.
const PRELUDE = `${SYSTEM_PATH}; export LC_ALL=C TAR_OPTIONS=--no-unquote COPYFILE_DISABLE=1\n`;

/** Runs one of our own scripts, in one call to the provider. */
export async function runScript(sandbox: Executor, script: Script): Promise<ScriptOutcome> {
  const { text, args = [], stdin, limit } = script;
  const overflow = new AbortController();
  const chunks: Uint8Array[] = [];
  const stderr = new CappedOutput(8192);
  let size = 0;
  const exitCode = await sandbox.exec({
    argv: ["/bin/sh", "-c", PRELUDE + text, "sh", ...args],
    cwd: "/",
    stdin,
    user: script.privileged && !sandbox.singleUser ? "root" : undefined,
    binary: true,
    signal: overflow.signal,
    onStdout(chunk) {
      size += chunk.length;
      if (!limit || size <= limit.bytes) chunks.push(chunk);
      else if (!overflow.signal.aborted) overflow.abort(limit.error());
    },
    onStderr: (chunk) => stderr.add(chunk),
  });
  overflow.signal.throwIfAborted();
  return { exitCode, stdout: Buffer.concat(chunks), stderr: stderr.text() };
}

const REFUSED = /Permission denied|Read-only file system/i;

/** The last is what GNU's or busybox's tar says of a path through a dangling link. */
const WRONG_PATH = /(Not|Is) a directory|File exists|symbolic link|(Cannot|can't) (open|mkdir|create).*No such file/i;

/** The script's output, or a fault that starts "cannot <action>" and quotes the script's complaint. */
export function succeeded({ exitCode, stdout, stderr }: ScriptOutcome, action: string): Buffer {
  if (exitCode === 0) return stdout;
  const message = `cannot ${action}: ${clip(stderr.trim(), 500) || `exit code ${exitCode}`}`;
  if (REFUSED.test(stderr) || WRONG_PATH.test(stderr)) throw new BlockedPath(message, REFUSED.test(stderr));
  throw new Fault(message, { code: "sandbox-io" });
}
