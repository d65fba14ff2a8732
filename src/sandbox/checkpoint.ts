import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { Fault } from "../core/errors.ts";
import { clip } from "../core/text.ts";
import type { Sandbox } from "./sandbox.ts";

export type Files = Pick<Sandbox, "workdir" | "runCommand" | "uploadFile" | "downloadFile">;

const PACK = `
archive=$1; shift; cd /
for path; do shift; if [ -e "$path" ] || [ -L "$path" ]; then set -- "$@" "$path"; fi; done
if [ $# = 0 ]; then head -c 10240 /dev/zero | gzip >"$archive"; else tar -czf "$archive" "$@"; fi`;

// Busybox refuses an archive with no entries.
const UNPACK = `[ -z "$(gzip -dc "$1" 2>&1 | head -c 512 | tr -d '\\0')" ] || tar -xzpof "$1" -C /`;

/** A gzip tar of the paths that exist. Relative paths resolve against the workdir. */
export async function createCheckpoint(sandbox: Files, paths: string[]): Promise<Buffer> {
  if (paths.length === 0) throw new TypeError("createCheckpoint needs at least one path");
  const members = paths.map((path) => `.${posix.resolve(sandbox.workdir, path)}`);
  return withArchive(sandbox, async (archive) => {
    await run(sandbox, "create", PACK, [archive, ...members]);
    return sandbox.downloadFile(archive);
  });
}

/** Puts a checkpoint's files back at the absolute paths that they had. */
export function restoreCheckpoint(sandbox: Files, data: Buffer): Promise<void> {
  return withArchive(sandbox, async (archive) => {
    await sandbox.uploadFile(archive, data);
    await run(sandbox, "restore", UNPACK, [archive]);
  });
}

async function withArchive<T>(sandbox: Files, use: (archive: string) => Promise<T>): Promise<T> {
  const archive = `/tmp/niceeval-checkpoint-${randomUUID()}.tar.gz`;
  try {
    return await use(archive);
  } finally {
    await sandbox.runCommand("rm", ["-f", archive]);
  }
}

async function run(sandbox: Files, action: string, script: string, args: string[]): Promise<void> {
  const { exitCode, stderr } = await sandbox.runCommand("sh", ["-c", script, "sh", ...args]);
  if (exitCode === 0) return;
  throw new Fault(`cannot ${action} the checkpoint: ${clip(stderr.trim(), 500)}`, {
    code: "sandbox-io",
    kind: "wrong-path",
  });
}
