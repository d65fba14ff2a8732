import { shortHash } from "../core/hash.ts";

const MAX_PATH_LENGTH = 400;
const UNSAFE_CHARACTER = /[^\w.@-]/g;
/** It has an unsafe character, or a name that is too long, is empty, has a dot at one end, or is a device on Windows. */
const UNUSABLE_PATH = /[^\w.@/-]|[^/]{121}|(^|\/)($|[./]|(con|prn|aux|nul|com\d|lpt\d)($|[./]))|\.(\/|$)/i;
const TAKEN_IN_ROOT = /^(sandboxes|cache)$/i;
const NOT_FOR_EVALS = /(^(sources|blobs|(snapshot|plan)\.json)|(^|\/)a\d+)(\/|$)/i;

export const ATTEMPT_FOLDER = /^a\d+$/;

/** Two experiments may share a folder, since each snapshot in it has its own name and says whose it is. */
export function experimentDirOf(experimentId: string): string {
  const name = experimentId.replace(UNSAFE_CHARACTER, "_");
  return !UNUSABLE_PATH.test(name) && !TAKEN_IN_ROOT.test(name) ? name : hashedName(experimentId);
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
  return id.length <= MAX_PATH_LENGTH && !UNUSABLE_PATH.test(id) && !NOT_FOR_EVALS.test(id) ? id : hashedName(id);
}

/** No plain name has a `~`. */
export function hashedName(id: string): string {
  return `${id.replace(/[^\w@-]/g, "_").slice(0, 60)}~${shortHash(JSON.stringify(id))}`;
}
