import type { StoredResult } from "../core/result.ts";
import { writeAtomically } from "../core/files.ts";
import { compareText } from "../core/json.ts";
import { stampOf, type Stamp } from "./attempt-folder.ts";
import { RESULT_FILE, SNAPSHOT_FILE, type Warn } from "./format.ts";
import { readAttempts, readJsonWithin } from "./snapshot-reader.ts";
import { StoredAttempt, type StoredSnapshot } from "./stored-attempt.ts";

/** No eval's folder starts with a dot. It lies in the snapshot, so that it is deleted with it. */
const CACHE_FILE = ".cache-1.json";

/** Below this many attempts, reading is so quick that a command leaves no file behind. */
export const WORTH_CACHING = 500;

/** Below this many, the first reader can make the cache without a noticeable wait. In CI there often is no reader. */
export const WORTH_CACHING_AHEAD = 2000;

interface Cache {
  meta: Stamp;
  attempts: [folder: string, stamp: Stamp, result: StoredResult & { locator: string }][];
}

/**
 * As `readAttempts`, but a large finished snapshot is read from one file. Each `result.json` is still looked at, and
 * if any has changed or gone, all are read again.
 */
export function readAttemptsCached(snapshot: StoredSnapshot, warn: Warn): StoredAttempt[] {
  const cached = readCache(snapshot, warn);
  if (cached) return cached;
  const readAt = Date.now();
  const attempts = readAttempts(snapshot, warn);
  if (attempts.length >= WORTH_CACHING && snapshot.meta.completedAt && snapshot.damaged.size === 0)
    writeCache(snapshot, attempts, readAt);
  return attempts;
}

function readCache(snapshot: StoredSnapshot, warn: Warn): StoredAttempt[] | undefined {
  const { root, dir } = snapshot;
  const holds = (file: string, [size, changedMs]: Stamp): boolean => {
    const now = stampOf(`${dir}/${file}`);
    return now[0] === size && now[1] === changedMs;
  };
  try {
    // Its results were checked when it was written, and the stamps tie it to these very files.
    const { meta, attempts } = readJsonWithin(root, `${dir}/${CACHE_FILE}`) as Cache;
    if (!holds(SNAPSHOT_FILE, meta) || !attempts.every(([folder, stamp]) => holds(`${folder}/${RESULT_FILE}`, stamp)))
      return undefined;
    return attempts.map(([folder, , result]) => new StoredAttempt(snapshot, folder, result, result.locator, warn));
  } catch {
    return undefined;
  }
}

function writeCache({ dir }: StoredSnapshot, attempts: StoredAttempt[], readAt: number): void {
  const builder = new CacheBuilder(dir);
  for (const { folder, result } of attempts) {
    const stamp = quietly(() => stampOf(`${dir}/${folder}/${RESULT_FILE}`));
    if (!stamp || stamp[1] >= readAt) return;
    builder.add(folder, stamp, result);
  }
  builder.save();
}

/** A run fills one as it writes, so that not even the first command after it has to read every file. */
export class CacheBuilder {
  readonly #dir: string;
  readonly #rows = new Map<string, { id: string; attempt: number; json: string }>();

  constructor(dir: string) {
    this.#dir = dir;
  }

  add(folder: string, stamp: Stamp, result: StoredResult): void {
    this.#rows.set(folder, { id: result.id, attempt: result.attempt, json: JSON.stringify([folder, stamp, result]) });
  }

  save(): void {
    quietly(() => {
      const rows = [...this.#rows.values()].sort((a, b) => compareText(a.id, b.id) || a.attempt - b.attempt);
      const meta = JSON.stringify(stampOf(`${this.#dir}/${SNAPSHOT_FILE}`));
      writeAtomically(
        `${this.#dir}/${CACHE_FILE}`,
        `{"meta":${meta},"attempts":[${rows.map(({ json }) => json).join(",")}]}`,
      );
    });
  }
}

/** Without the cache, as in a read-only folder, the next command reads the results again. */
function quietly<Value>(step: () => Value): Value | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
