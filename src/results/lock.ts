import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../core/files.ts";
import { currentOwner, isOwnerAlive } from "../sandbox/owner.ts";
import { writingTo } from "./disk.ts";
import { LOCK_FILE } from "./format.ts";

/** Marks a snapshot as being written by this process. Returns the way to take the mark off. */
export function lockSnapshot(dir: string): () => void {
  writingTo(dir, () => writeAtomically(join(dir, LOCK_FILE), currentOwner()));
  return () => {
    try {
      rmSync(join(dir, LOCK_FILE));
    } catch {
      // A lock whose process has ended counts for nothing.
    }
  };
}

export function isLocked(dir: string): boolean {
  try {
    return isOwnerAlive(readFileSync(join(dir, LOCK_FILE), "utf8"));
  } catch {
    return false;
  }
}
