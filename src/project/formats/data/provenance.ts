import { resolve } from "node:path";
import { isRecord } from "../../../core/json.ts";

/** One list of a file, as JSON from before any code could change it. */
interface ListSnapshot {
  rows: string[];
  /** All else that the file holds, which any row's eval may use. */
  rest: string;
}

export interface Provenance {
  file: string;
  line?: number;
  row: string;
  rest: string;
}

const TOP = Symbol("top");

type Snapshot = Map<string | typeof TOP, ListSnapshot>;

const provenances = new WeakMap<object, Provenance>();

/** The lists that may become evals: the document itself, or those among its keys. */
export function snapshotOf(document: unknown): Snapshot {
  const list = (rows: unknown[], rest: unknown): ListSnapshot => ({
    rows: rows.map((row) => JSON.stringify(row)),
    rest: JSON.stringify(rest),
  });
  if (Array.isArray(document)) return new Map([[TOP, list(document, null)]]);
  if (!isRecord(document)) return new Map();
  const lists = Object.entries(document).flatMap(([key, value]) =>
    Array.isArray(value) && value.some(isRecord) ? [{ key, value }] : [],
  );
  // With many lists, a copy of the rest for each would cost more than finer reuse is worth.
  if (lists.length > 8) return new Map();
  return new Map(lists.map(({ key, value }) => [key, list(value, { ...document, [key]: null })]));
}

/** Notes where each row came from, so that `defineEvals` can make it an input in place of its file. */
export function remember<Loaded>(path: string, snapshot: Snapshot, loaded: Loaded, lines?: number[]): Loaded {
  const file = resolve(path);
  for (const [key, { rows, rest }] of snapshot) {
    const list: unknown = key === TOP ? loaded : isRecord(loaded) && loaded[key];
    if (!Array.isArray(list) || list.length !== rows.length) continue;
    for (const [index, row] of rows.entries()) {
      const member: unknown = list[index];
      if (typeof member === "object" && member !== null)
        provenances.set(member, { file, line: lines?.[index], row, rest });
    }
  }
  return loaded;
}

export function provenanceOf(row: unknown): Provenance | undefined {
  return typeof row === "object" && row !== null ? provenances.get(row) : undefined;
}
