import { renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, sep } from "node:path";

/** A reader sees the old content or the new, never a part. */
export function writeAtomically(path: string, content: string | Uint8Array, mode?: number): void {
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, content, mode === undefined ? undefined : { mode });
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

/** Both paths are absolute and normal. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

const CLUTTER = /^(\.DS_Store|__MACOSX|\._.+|(eh)?thumbs\.db|desktop\.ini|\..+\.sw[m-p]|.+~|#.+#|\.#.+)$/is;

/** Whether a base name is one that a file manager or an editor leaves behind. Such a file is never copied, nor an input. */
export function isClutter(name: string): boolean {
  return CLUTTER.test(name);
}

/** For what all of this user's projects share, and can be made again. */
export function cachePath(...names: string[]): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "niceeval", ...names);
}
