import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../core/files.ts";
import { currentOwner, isOwnerAlive, isOwnerDead } from "../sandbox/owner.ts";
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
  return isOwnerAlive(ownerOf(dir) ?? "");
}

/** Surely nobody writes it. Of a process on another machine, neither this nor `isLocked` can tell. */
export function isReleased(dir: string): boolean {
  const owner = ownerOf(dir);
  return owner === undefined || isOwnerDead(owner);
}

function ownerOf(dir: string): string | undefined {
  try {
    return readFileSync(join(dir, LOCK_FILE), "utf8");
  } catch {
    return undefined;
  }
}
