import { shortHash } from "../core/hash.ts";

const MAX_NAME_LENGTH = 120;
const MAX_PATH_LENGTH = 400;
const UNSAFE_CHARACTER = /[^\w.@-]/g;
const UNUSABLE_NAME = /^$|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;
const TAKEN_IN_ROOT = /^(sandboxes|cache)$/i;
const TAKEN_IN_SNAPSHOT = /^(sources|blobs|snapshot\.json)(\/|$)/i;

export const ATTEMPT_FOLDER = /^a\d+$/;

/** Two experiments may share a folder, since each snapshot in it has its own name and says whose it is. */
export function experimentDirOf(experimentId: string): string {
  const name = experimentId.replace(UNSAFE_CHARACTER, "_");
  return isUsable(name) && !TAKEN_IN_ROOT.test(name) ? name : hashedName(experimentId);
}

export function snapshotDirOf(time: string, suffix: string): string {
  return `${time.replace(/[^\w-]/g, "-")}-${suffix}`;
}

/** An attempt's folder, relative to its snapshot. */
export function attemptDirOf({ id, attempt }: { id: string; attempt: number }): string {
  return `${evalDirOf(id)}/a${attempt}`;
}

/** The id itself where a file system can hold it, and otherwise a name that no other id has. */
export function evalDirOf(id: string): string {
  const isPlain = id.split("/").every((name) => isUsable(name) && !ATTEMPT_FOLDER.test(name.toLowerCase()));
  return isPlain && id.length <= MAX_PATH_LENGTH && !TAKEN_IN_SNAPSHOT.test(id) ? id : hashedName(id);
}

/** No plain name has a `~`. */
export function hashedName(id: string): string {
  return `${id.replace(/[^\w@-]/g, "_").slice(0, 60)}~${shortHash(JSON.stringify(id))}`;
}

function isUsable(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && name.search(UNSAFE_CHARACTER) < 0 && !UNUSABLE_NAME.test(name);
}
