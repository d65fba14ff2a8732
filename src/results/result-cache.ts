import { lstatSync } from "node:fs";
import { resolve } from "node:path";
import { writeAtomically } from "../core/files.ts";
import type { AssertionResult, StoredResult } from "../core/result.ts";
import { RESULT_FILE, RESULTS_DIR, SNAPSHOT_FILE, type Warn } from "./format.ts";
import { isSettled, readAttempts, readJsonWithin } from "./snapshot-reader.ts";
import { StoredAttempt, type StoredSnapshot } from "./stored-attempt.ts";

/** No eval's folder starts with a dot. It lies in the snapshot, so that it is deleted with it. */
const CACHE_FILE = ".cache-3.json";

/** A file's size and the time of its last change, which no copy or edit keeps. */
type Stamp = [size: number, changedMs: number];

function stampOf(file: string): Stamp {
  const { size, ctimeMs } = lstatSync(file);
  return [size, ctimeMs];
}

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
  /** Scores other than 0 and 1 stand apart, by their assertion's place, or no two assertions would be alike. */
  attempts: [folder: string, stamp: Stamp, row: Row, scores?: (number | null)[]][];
}

/**
 * As `readAttempts`, but a finished snapshot is read from one file. Each `result.json` is still looked at, and if any
 * has changed or gone, all are read again. Nothing is written to a results folder other than the project's own.
 */
export function readAttemptsCached(snapshot: StoredSnapshot, warn: Warn): StoredAttempt[] {
  const cached = readCache(snapshot, warn);
  if (cached) return cached;
  const readAt = Date.now();
  const attempts = readAttempts(snapshot, warn);
  if (snapshot.root === resolve(RESULTS_DIR) && isSettled(snapshot, attempts)) writeCache(snapshot, attempts, readAt);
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
      ([folder, , row, scores]) =>
        new StoredAttempt(snapshot, folder, resultOf(row, scores, shared), row.locator, warn),
    );
  } catch {
    return undefined;
  }
}

/** Changes the row in place, since a copy of each would cost as much as the sharing saves. */
function resultOf(row: Row, scores: (number | null)[] | undefined, shared: Cache["shared"]): StoredResult {
  const partAt = (index: number): Cache["shared"][number] => {
    const part = shared[index];
    if (!part) throw new RangeError("the cache is damaged");
    return part;
  };
  const assertionAt = (index: number, at: number): AssertionResult => {
    const [part, score] = [partAt(index), scores?.[at]];
    return typeof score === "number" && part.outcome !== "unavailable" ? { ...part, score } : part;
  };
  const { assertions, coverage, inputs } = row;
  const rest: Omit<Row, "assertions" | "coverage" | "inputs"> = row;
  const result: StoredResult = Object.assign(rest, { assertions: assertions.map(assertionAt) });
  if (coverage !== undefined) result.coverage = partAt(coverage);
  if (inputs !== undefined) result.inputs = partAt(inputs);
  return result;
}

function ownScoreOf(assertion: AssertionResult): number | null {
  return assertion.outcome === "unavailable" || assertion.score === 0 || assertion.score === 1 ? null : assertion.score;
}

function writeCache({ dir }: StoredSnapshot, attempts: StoredAttempt[], readAt: number): void {
  const shared = new Map<string, number>();
  const placeOf = (part: object): number => {
    const json = JSON.stringify(part);
    if (!shared.has(json)) shared.set(json, shared.size);
    return shared.get(json) ?? 0;
  };
  try {
    const stamps = attempts.map(({ folder }) => stampOf(`${dir}/${folder}/${RESULT_FILE}`));
    if (stamps.some(([, changedMs]) => changedMs >= readAt)) return;
    const rows = attempts.map(({ folder, result }, at) => {
      const { assertions, coverage, inputs } = result;
      const places = { coverage: coverage && placeOf(coverage), inputs: inputs && placeOf(inputs) };
      const scores = assertions.map(ownScoreOf);
      const alike = assertions.map((each, place) => (scores[place] === null ? each : { ...each, score: 0 }));
      const row = { ...result, ...places, assertions: alike.map(placeOf) };
      return JSON.stringify([folder, stamps[at], row, ...(scores.some((score) => score !== null) ? [scores] : [])]);
    });
    const meta = JSON.stringify(stampOf(`${dir}/${SNAPSHOT_FILE}`));
    const json = `{"meta":${meta},"shared":[${[...shared.keys()].join(",")}],"attempts":[${rows.join(",")}]}`;
    writeAtomically(`${dir}/${CACHE_FILE}`, json);
  } catch {
    // Without the cache, as in a read-only folder, the next command reads the results again.
  }
}
