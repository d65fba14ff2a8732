import { UsageError } from "../../../core/errors.ts";
import { clip } from "../../../core/text.ts";
import { noteInput } from "../../file-system.ts";
import { flaw, readText } from "../text-file.ts";
import { parseJsonDocument, parseJsonLines, parseYamlDocument, type Document, type Place } from "./documents.ts";
import { reportLosses } from "./losses.ts";
import { headerLikeData, totalRows } from "./odd-rows.ts";
import { remember, snapshotOf } from "./provenance.ts";

export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type Checked<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly Issue[] };

/** Any Standard Schema, such as one of Zod, Valibot or ArkType. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<Output> | Promise<Checked<Output>>;
    readonly types?: { readonly output: Output } | undefined;
  };
}

export type Rows<Output> = Output extends readonly unknown[] ? Output : Output[];

const MAX_YAML_MIB = 32;

/** Reads a table with a header row. Cells are text, unless the schema converts them. Paths are relative to the project. */
export function loadCsv<Row = Record<string, string>>(path: string, schema?: StandardSchema<Row>): Promise<Row[]>;
export async function loadCsv(path: string, schema?: StandardSchema): Promise<unknown> {
  const text = readInput(path);
  const table = (await import("./csv.ts")).parseCsv(path, text);
  const { columns, rows, lines } = table;
  // With a schema the column names are known, so the header cannot be a row of data.
  const losses = [...table.losses, ...(schema ? [] : headerLikeData(table)), ...totalRows(table)];
  const keys = schema ? await asTheSchemaSpellsThem(columns, rows[0] ?? [], schema) : columns;
  const value = rows.map((cells) => Object.fromEntries(keys.map((key, at) => [key, cells[at]])));
  const remedy = `Correct the row or the schema. The columns are: ${clip(columns.join(", "), 500)}`;
  return load(path, { value, lines, losses, lineOf: async ([row]) => lines[Number(row)] }, schema, remedy);
}

/** Reads one JSON value from each line that is not blank. */
export function loadJsonl<Row = unknown>(path: string, schema?: StandardSchema<Row>): Promise<Row[]>;
export async function loadJsonl(path: string, schema?: StandardSchema): Promise<unknown> {
  return load(path, await parseJsonLines(path, readData(path)), schema);
}

/** The schema describes each row of a list, or else the whole document. */
export function loadJson<Data = unknown>(path: string): Promise<Data>;
export function loadJson<Output, Data extends Output | Output[] | Rows<Output> = Rows<Output>>(
  path: string,
  schema: StandardSchema<Output>,
): Promise<Data>;
export async function loadJson(path: string, schema?: StandardSchema): Promise<unknown> {
  return load(path, await parseJsonDocument(path, readData(path)), schema);
}

/** The schema describes each row of a list, or else the whole document. */
export function loadYaml<Data = unknown>(path: string): Promise<Data>;
export function loadYaml<Output, Data extends Output | Output[] | Rows<Output> = Rows<Output>>(
  path: string,
  schema: StandardSchema<Output>,
): Promise<Data>;
export async function loadYaml(path: string, schema?: StandardSchema): Promise<unknown> {
  return load(path, await parseYamlDocument(path, readData(path, MAX_YAML_MIB)), schema);
}

/** Reads a file's whole text, with `\n` for each CRLF. */
export function loadText<Data = string>(path: string, schema?: StandardSchema<Data>): Promise<Data>;
export async function loadText(path: string, schema?: StandardSchema): Promise<unknown> {
  return load(path, { value: readInput(path), losses: [], lineOf: async () => undefined }, schema);
}

/** Each loader calls this before it awaits anything, while it is still known whose input the file is. */
function readInput(path: string, limitMib?: number): string {
  noteInput(path);
  return readText(path, limitMib);
}

/** A failed export leaves an empty file, which must not pass for a dataset with no rows. */
function readData(path: string, limitMib?: number): string {
  const text = readInput(path, limitMib);
  if (/\S/.test(text)) return text;
  throw flaw(path, undefined, "it is empty");
}

async function load(path: string, document: Document, schema?: StandardSchema, remedy?: string): Promise<unknown> {
  reportLosses(path, document.losses);
  const snapshot = snapshotOf(document.value);
  const result = schema ? await check(document.value, schema) : { value: document.value };
  if ("value" in result) return remember(path, snapshot, result.value, document.lines);
  const causes = result.misfits.slice(0, 3).map(({ place, message }) => {
    const field = place.slice(typeof place[0] === "number" ? 1 : 0).join(".");
    return field ? `${field}: ${message}` : message;
  });
  const line = await document.lineOf(result.misfits[0]?.place ?? []);
  const cause = `this does not fit the schema: ${clip(causes.join("; "), 1000)}`;
  throw flaw(path, line, cause, remedy ?? "Correct the data or the schema.");
}

type Outcome = { value: unknown } | { misfits: { place: Place; message: string }[] };

async function check(value: unknown, schema: StandardSchema): Promise<Outcome> {
  if (!Array.isArray(value)) return outcomeOf(await validate(schema, value));
  const rows: unknown[] = [];
  for (const [index, row] of value.entries()) {
    const outcome = outcomeOf(await validate(schema, row), [index]);
    if ("value" in outcome) rows.push(outcome.value);
    else if (index > 0) return outcome;
    else {
      // A schema of the whole list accepts it, or finds fault with a row in it.
      const whole = outcomeOf(await validate(schema, value));
      return "value" in whole || typeof whole.misfits[0]?.place[0] === "number" ? whole : outcome;
    }
  }
  return { value: rows };
}

function validate(schema: StandardSchema, value: unknown): Checked<unknown> | Promise<Checked<unknown>> {
  if (typeof schema["~standard"]?.validate === "function") return schema["~standard"].validate(value);
  throw new UsageError("a loader's second argument is not a schema", "Give a Standard Schema, such as one of Zod.");
}

function outcomeOf(checked: Checked<unknown>, above: Place = []): Outcome {
  if (!checked.issues) return { value: checked.value };
  const placeOf = ({ path = [] }: Issue): Place =>
    path
      .map((step) => (typeof step === "object" ? step.key : step))
      .map((key) => (typeof key === "number" ? key : String(key)));
  return { misfits: checked.issues.map((issue) => ({ place: [...above, ...placeOf(issue)], message: issue.message })) };
}

/** A Standard Schema does not list its keys, so this notes which it asks a row for. `Question` then fills `question`. */
async function asTheSchemaSpellsThem(columns: string[], cells: string[], schema: StandardSchema): Promise<string[]> {
  const asked = new Set<string>();
  const noting =
    <Answer>(look: (row: object, key: string | symbol) => Answer) =>
    (row: object, key: string | symbol): Answer => {
      asked.add(String(key));
      return look(row, key);
    };
  const sample = new Proxy(Object.fromEntries(columns.map((name, at) => [name, cells[at] ?? ""])), {
    get: noting(Reflect.get),
    has: noting(Reflect.has),
    getOwnPropertyDescriptor: noting(Reflect.getOwnPropertyDescriptor),
  });
  await validate(schema, sample);
  const folded = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");
  const missing = new Map([...asked].flatMap((key) => (key in sample ? [] : [[folded(key), key] as const])));
  const isUnique = (name: string): boolean => columns.filter((other) => folded(other) === folded(name)).length === 1;
  return columns.map((name) => {
    const key = missing.get(folded(name));
    return key !== undefined && isUnique(name) ? key : name;
  });
}
