import type { AssertionResult, StoredResult } from "../core/result.ts";
import { writeAtomically } from "../core/files.ts";
import { compareText } from "../core/json.ts";
import { stampOf, type Stamp } from "./attempt-folder.ts";
import { RESULT_FILE, SNAPSHOT_FILE, type Warn } from "./format.ts";
import { isSettled, readAttempts, readJsonWithin } from "./snapshot-reader.ts";
import { StoredAttempt, type StoredSnapshot } from "./stored-attempt.ts";

/** No eval's folder starts with a dot. It lies in the snapshot, so that it is deleted with it. */
const CACHE_FILE = ".cache-2.json";

/** Below this many attempts, reading is so quick that a command leaves no file behind. */
export const WORTH_CACHING = 500;

/** Below this many, the first reader can make the cache without a noticeable wait. In CI there often is no reader. */
export const WORTH_CACHING_AHEAD = 2000;

/** Most of a result is alike in many attempts. Those parts are kept once, and named by their place in `shared`. */
type Row = Omit<StoredResult, "assertions" | "coverage" | "inputs"> & {
  locator: string;
  assertions: number[];
  coverage?: number;
  inputs?: number;
};

interface Cache {
  meta: Stamp;
  shared: (AssertionResult & StoredResult["coverage"] & StoredResult["inputs"])[];
  attempts: [folder: string, stamp: Stamp, row: Row][];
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
  if (attempts.length >= WORTH_CACHING && isSettled(snapshot, attempts)) writeCache(snapshot, attempts, readAt);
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
    const { meta, shared, attempts } = readJsonWithin(root, `${dir}/${CACHE_FILE}`) as Cache;
    if (!holds(SNAPSHOT_FILE, meta) || !attempts.every(([folder, stamp]) => holds(`${folder}/${RESULT_FILE}`, stamp)))
      return undefined;
    return attempts.map(
      ([folder, , row]) => new StoredAttempt(snapshot, folder, resultOf(row, shared), row.locator, warn),
    );
  } catch {
    return undefined;
  }
}

/** Changes the row in place, since a copy of each would cost as much as the sharing saves. */
function resultOf(row: Row, shared: Cache["shared"]): StoredResult {
  const partAt = (index: number): Cache["shared"][number] => {
    const part = shared[index];
    if (!part) throw new RangeError("the cache is damaged");
    return part;
  };
  const { assertions, coverage, inputs } = row;
  const rest: Omit<Row, "assertions" | "coverage" | "inputs"> = row;
  const result: StoredResult = Object.assign(rest, { assertions: assertions.map(partAt) });
  if (coverage !== undefined) result.coverage = partAt(coverage);
  if (inputs !== undefined) result.inputs = partAt(inputs);
  return result;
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
  readonly #shared = new Map<string, number>();

  constructor(dir: string) {
    this.#dir = dir;
  }

  add(folder: string, stamp: Stamp, result: StoredResult): void {
    const { id, attempt, assertions, coverage, inputs } = result;
    const row = {
      ...result,
      assertions: assertions.map((assertion) => this.#placeOf(assertion)),
      coverage: coverage && this.#placeOf(coverage),
      inputs: inputs && this.#placeOf(inputs),
    };
    this.#rows.set(folder, { id, attempt, json: JSON.stringify([folder, stamp, row]) });
  }

  #placeOf(part: object): number {
    const json = JSON.stringify(part);
    const place = this.#shared.get(json) ?? this.#shared.size;
    this.#shared.set(json, place);
    return place;
  }

  save(): void {
    quietly(() => {
      const rows = [...this.#rows.values()].sort((a, b) => compareText(a.id, b.id) || a.attempt - b.attempt);
      const meta = JSON.stringify(stampOf(`${this.#dir}/${SNAPSHOT_FILE}`));
      writeAtomically(
        `${this.#dir}/${CACHE_FILE}`,
        `{"meta":${meta},"shared":[${[...this.#shared.keys()].join(",")}],"attempts":[${rows.map(({ json }) => json).join(",")}]}`,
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
