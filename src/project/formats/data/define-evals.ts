import type { EvalDef } from "../../../authoring/definitions.ts";
import { withOrigin, type Origin } from "../../../authoring/origin.ts";
import { copyData, hashData } from "../../../core/data.ts";
import { UsageError } from "../../../core/errors.ts";
import { hashValue, shortHash } from "../../../core/hash.ts";
import { isRecord } from "../../../core/json.ts";
import { projectPath } from "../../../core/location.ts";
import { clip } from "../../../core/text.ts";
import { literal } from "../../../scoring/describe.ts";
import { withOwnRow } from "./own-row.ts";
import { provenanceOf, type Provenance } from "./provenance.ts";

export type IdOf<Row> = (keyof Row & string) | ((row: Row) => string | number);

/** One eval for each row. `id` names a column, or makes the id from the row. Editing a row reruns only its eval. */
export function defineEvals<Row>(
  rows: readonly Row[],
  options: { id: IdOf<NoInfer<Row>> },
  define: (row: Row) => EvalDef,
): Record<string, EvalDef> {
  if (typeof rows?.map !== "function") refuseRows(rows);
  if (!options?.id || typeof define !== "function") {
    const usage = 'Write defineEvals(await loadCsv("cases.csv"), { id: "id" }, (row) => ({ async test(t) { ... } })).';
    throw new UsageError("defineEvals() takes a list of rows, { id } and a function", usage);
  }
  const seen = new Map<string, number>();
  const hashOfRest = lastRemembered(shortHash);
  const members = rows.map((row, index): [string, EvalDef] => {
    const source = provenanceOf(row);
    const where = (): string => placeOf(row, index);
    const id = idOf(row, options.id, where);
    const other = seen.get(id);
    if (other !== undefined)
      throw new UsageError(
        `${where()} repeats the id "${id}" of ${placeOf(rows[other], other)}`,
        "Give each row its own id.",
      );
    seen.set(id, index);
    const pristine = copyData(row);
    const definition = define(row);
    if (!isRecord(definition)) return [id, definition];
    const name = source ? `row "${id}" of ${projectPath(source.file)}` : `row "${id}"`;
    const own = typeof row === "object" ? withOwnRow(definition, { row, pristine, define }) : definition;
    // Hashes are made only for the evals that a run selects.
    const origin: Origin = {
      replaces: source ? [source.file] : [],
      values: () => ({ [name]: hashData([source && JSON.parse(source.row), pristine]) }),
      get parts() {
        return source ? partsOf(name, source, hashOfRest) : {};
      },
    };
    return [id, withOrigin(own, origin)];
  });
  return Object.fromEntries(members);
}

function refuseRows(rows: unknown): never {
  const refusal = (got: string, remedy: string): UsageError =>
    new UsageError(`defineEvals() takes a list of rows, but got ${got}`, remedy);
  if (rows instanceof Promise) throw refusal("a promise", "Put `await` before the loader.");
  if (!isRecord(rows))
    throw refusal(clip(literal(rows), 100), 'Check that the file holds a list. In YAML, each row starts with "- ".');
  const keys = Object.keys(rows);
  const list = keys.find((key) => Array.isArray(rows[key]));
  const remedy = list
    ? `Pass the list that it holds, such as data.${list}.`
    : "Make it a list, as with Object.values(data).";
  throw refusal(`an object with the keys [${clip(keys.join(", "), 200)}]`, remedy);
}

/** The list may have been filtered or sorted, so a place in it says little about the file. */
function placeOf(row: unknown, index: number): string {
  const source = provenanceOf(row);
  if (!source) return `row ${index + 1}`;
  const file = projectPath(source.file);
  return source.line ? `${file}:${source.line}` : `item ${index + 1} of the list from ${file}`;
}

function idOf<Row>(row: Row, id: IdOf<Row>, where: () => string): string {
  const value: unknown = typeof id === "function" ? id(row) : row?.[id];
  if (Number.isFinite(value) && !Number.isSafeInteger(value)) {
    const cause = `${where()} has an id that was read as the number ${String(value)}, which may have lost digits`;
    throw new UsageError(cause, "Put it in quotes.");
  }
  const text = typeof value === "string" || Number.isFinite(value) ? String(value).trim() : "";
  if (text) return text;
  const keys = isRecord(row) ? ` Its keys are: ${clip(Object.keys(row).join(", "), 500)}` : "";
  const what = typeof id === "function" ? "id" : `id in "${id}"`;
  throw new UsageError(`${where()} has no ${what}`, `An id is text or a number.${keys}`);
}

function partsOf(name: string, source: Provenance, hashOfRest: (text: string) => string): Record<string, string> {
  const own = { [name]: hashValue(JSON.parse(source.row)) };
  return source.rest === "null" ? own : { ...own, [projectPath(source.file)]: hashOfRest(source.rest) };
}

function lastRemembered(compute: (text: string) => string): (text: string) => string {
  let last: { text: string; value: string } | undefined;
  return (text) => (last = last?.text === text ? last : { text, value: compute(text) }).value;
}
