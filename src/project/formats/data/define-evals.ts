import type { EvalDef } from "../../../authoring/definitions.ts";
import { withOrigin } from "../../../authoring/origin.ts";
import { UsageError } from "../../../core/errors.ts";
import { hashValue, shortHash } from "../../../core/hash.ts";
import { isRecord } from "../../../core/json.ts";
import { projectPath } from "../../../core/location.ts";
import { clip } from "../../../core/text.ts";
import { provenanceOf, type Provenance } from "./provenance.ts";

type IdOf<Row> = (keyof Row & string) | ((row: Row) => string | number);

/** One eval for each row. `id` names a column, or makes the id from the row. Editing a row reruns only its eval. */
export function defineEvals<Row>(
  rows: readonly Row[],
  options: { id: IdOf<NoInfer<Row>> },
  define: (row: Row) => EvalDef,
): Record<string, EvalDef> {
  if (typeof rows?.entries !== "function" || !options?.id || typeof define !== "function") {
    const usage = 'Write defineEvals(await loadCsv("cases.csv"), { id: "id" }, (row) => ({ async test(t) { ... } })).';
    throw new UsageError("defineEvals() takes a list of rows, { id } and a function", usage);
  }
  const seen = new Map<string, number>();
  const hashOfRest = lastRemembered(shortHash);
  const members = rows.map((row, index): [string, EvalDef] => {
    const source = provenanceOf(row);
    const where = (): string => `row ${index + 1}${source ? ` of ${projectPath(source.file)}` : ""}`;
    const id = idOf(row, options.id, where);
    const other = seen.get(id);
    if (other !== undefined)
      throw new UsageError(`${where()} repeats the id "${id}" of row ${other + 1}`, "Give each row its own id.");
    seen.set(id, index);
    const definition = define(row);
    if (!isRecord(definition)) return [id, definition];
    return [
      id,
      source ? fromRow(definition, id, source, hashOfRest) : withOrigin(definition, { parts: {}, replaces: [] }),
    ];
  });
  return Object.fromEntries(members);
}

function idOf<Row>(row: Row, id: IdOf<Row>, where: () => string): string {
  const value: unknown = typeof id === "function" ? id(row) : row?.[id];
  const text = typeof value === "string" || Number.isFinite(value) ? String(value).trim() : "";
  if (text) return text;
  const keys = isRecord(row) ? ` Its keys are: ${clip(Object.keys(row).join(", "), 500)}` : "";
  const what = typeof id === "function" ? "id" : `id in "${id}"`;
  throw new UsageError(`${where()} has no ${what}`, `An id is text or a number.${keys}`);
}

/** Hashes are made only for the evals that a run selects. */
function fromRow(definition: EvalDef, id: string, source: Provenance, hashOfRest: (text: string) => string): EvalDef {
  const parts = (): Record<string, string> => {
    const file = projectPath(source.file);
    const own = { [`row "${id}" of ${file}`]: hashValue(JSON.parse(source.row)) };
    return source.rest === "null" ? own : { ...own, [file]: hashOfRest(source.rest) };
  };
  return withOrigin(definition, {
    replaces: [source.file],
    get parts() {
      return parts();
    },
  });
}

function lastRemembered(compute: (text: string) => string): (text: string) => string {
  let last: { text: string; value: string } | undefined;
  return (text) => (last = last?.text === text ? last : { text, value: compute(text) }).value;
}
