import { readdirSync, realpathSync } from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { relative } from "node:path";
import { codeOf, Fault, messageOf, shortageBehind } from "../core/errors.ts";
import { isWithin } from "../core/files.ts";

const CAUSES: Record<string, string> = {
  EROFS: "the file system is read-only",
  EACCES: "the folder is read-only for this user",
  EPERM: "the folder is read-only for this user",
  EFBIG: "a file is past the system's size limit",
  ENOTDIR: "a file is in the place of a folder",
  EEXIST: "a file is in the place of a folder",
};

export function indented(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** Runs a write, and words its failure for the user. */
export function writingTo<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (cause) {
    throw unwritable(path, cause);
  }
}

export function unwritable(path: string, cause: unknown): Fault {
  const code = codeOf(cause) ?? "";
  const why = shortageBehind(cause) ?? (CAUSES[code] ? `${CAUSES[code]} (${code})` : messageOf(cause));
  return new Fault(`cannot write ${shown(path)}: ${why}`, {
    code: "results-unwritable",
    cause,
  });
}

export function isAbsent(error: unknown): boolean {
  return codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
}

/** Links are not followed. A missing folder has no subfolders. */
export function subfoldersOf(dir: string): string[] {
  try {
    return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? [entry.name] : []));
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

/** Undefined when absent. Results may come from anywhere, so a path or link that leaves the root is refused. */
export async function readWithin(root: string, path: string): Promise<Buffer | undefined> {
  try {
    const real = await realpath(path);
    if (!isWithin(realpathSync(root), real)) throw new Error("it leads out of the results folder");
    return await readFile(real);
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

/** A path as a message names it. */
export function shown(path: string): string {
  return isWithin(process.cwd(), path) ? relative(process.cwd(), path) || "." : path;
}
