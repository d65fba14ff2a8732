import { posix } from "node:path";
import { Fault } from "../../core/errors.ts";
import { ancestorsOf } from "../../sandbox/names.ts";
import type { FileEntry } from "../../sandbox/provider.ts";

/** A folder's mode is not recorded, and an eval may well lock its tests, so a refusal stays the eval's. */
export function isBlockedPath(error: unknown): error is Fault {
  if (!(error instanceof Fault && error.code === "sandbox-io" && error.blame === "eval")) return false;
  return !/Permission denied|Read-only file system/i.test(error.message);
}

/** The entries' paths from the workdir, but for folders. */
export function filesAmong(entries: readonly FileEntry[], workdir: string): string[] {
  return entries.flatMap(({ path, kind }) => (kind === "folder" ? [] : posix.relative(workdir, path)));
}

/**
 * Whether a blocked write would have been blocked without the agent: it leaves the workspace, or needs a folder where the
 * eval has put a file, or the reverse. The agent has too many other ways to block one, such as a pipe, to list them.
 */
export function isEvalsSlip(entries: readonly FileEntry[], workdir: string, evalsFiles: readonly string[]): boolean {
  const files = new Set([...evalsFiles, ...filesAmong(entries, workdir)]);
  const folders = new Set(["", ...[...files].flatMap(ancestorsOf)]);
  return entries.some(({ path: absolute, kind }) => {
    const path = posix.relative(workdir, absolute);
    const clashes = (kind === "folder" ? files : folders).has(path);
    return clashes || /^\.\.(\/|$)/.test(path) || ancestorsOf(path).some((folder) => files.has(folder));
  });
}
