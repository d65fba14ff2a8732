import Papa from "papaparse";
import { clip, plural } from "../../../core/text.ts";
import { countLineBreaks, flaw } from "../text-file.ts";
import type { Loss } from "./losses.ts";

export interface Table {
  columns: string[];
  headerLine: number;
  rows: string[][];
  /** Where each row starts. */
  lines: number[];
  losses: Loss[];
}

interface Row {
  cells: string[];
  line: number;
}

const DELIMITERS = [",", ";", "\t"];
const FILLED_LINE = /^[ \t,;"]*[^\s,;"].*$/gm;
const QUOTED = /"[^"]*"/g;
const EXCEL_SEPARATOR = /^"?sep=([,;\t|])"?[ \t,;]*(?=[\r\n])/i;
const HEADER_FIRST = "The first row must name the columns: remove any title or note above it.";
const NAME_COLUMN = "Name the column or remove it. In pandas, write to_csv(path, index=False).";
const QUOTE_CELLS =
  'Put a cell in double quotes if it holds a separator or a line break, and write a quote in it as "".';
const QUOTE_QUOTES = 'Put each cell that holds a quote in double quotes, and write the quote as "".';

export function parseCsv(path: string, content: string): Table {
  const [declaration = "", declared] = EXCEL_SEPARATOR.exec(content) ?? [];
  const text = content.slice(declaration.length).replaceAll("\r", "\n");
  const delimiter = declared ?? delimiterOf(text);
  const { rows, losses } = rowsOf(path, withoutPadding(text, delimiter), delimiter);
  const [header, ...body] = rows;
  if (!header) throw flaw(path, undefined, "it is empty", "The first row must name the columns.");
  const names = header.cells.map((cell) => cell.trim());
  for (const row of body) refuseMisfit(path, row, header, names);
  refuseNames(path, header.line, names, body);
  const named = (cells: string[]): string[] => (names.includes("") ? cells.filter((_, at) => names[at]) : cells);
  return {
    columns: named(names),
    headerLine: header.line,
    rows: body.map(({ cells }) => named(cells)),
    lines: body.map(({ line }) => line),
    losses,
  };
}

/** Guesses from the header, since prose below it may hold any separator. If the first line has none, the second is used. */
function delimiterOf(text: string): string {
  const [first, second] = text.matchAll(FILLED_LINE);
  const unquoted = first?.[0].replace(QUOTED, "") ?? "";
  const candidates = DELIMITERS.filter((delimiter) => unquoted.includes(delimiter));
  // In `id;Question, long` the rows decide. If both fit, the comma is the likelier to be prose.
  const fitting = candidates.length > 1 && candidates.findLast((delimiter) => splitsEvenly(text, delimiter));
  if (fitting) return fitting;
  const guesses = [first, second].map((line) => Papa.parse(line?.[0] ?? "", { delimitersToGuess: DELIMITERS }));
  return guesses.find(({ errors }) => !errors.some(({ type }) => type === "Delimiter"))?.meta.delimiter || ",";
}

function splitsEvenly(text: string, delimiter: string): boolean {
  const { data } = Papa.parse<string[]>(text, { delimiter, newline: "\n", preview: 50, skipEmptyLines: "greedy" });
  return data.every((cells) => cells.length === data[0]?.length);
}

/** Under a header typed as `id, q`, spaces around cells are layout. Papa has no option for that, and would miss the quotes. */
function withoutPadding(text: string, delimiter: string): string {
  const [first = "", ...others] =
    text.matchAll(FILLED_LINE).next().value?.[0].replace(QUOTED, '""').split(delimiter) ?? [];
  if (first.startsWith(" ") || others.length === 0 || !others.every((name) => name.startsWith(" "))) return text;
  const cell = new RegExp(`(^|[${delimiter}\\n]) *((?:"[^"]*")+|[^${delimiter}\\n]*)`, "g");
  return text.replace(cell, (_all, before: string, content: string) => before + content.trimEnd());
}

function rowsOf(path: string, text: string, delimiter: string): { rows: Row[]; losses: Loss[] } {
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: "\n" });
  const [error] = errors;
  const rows: Row[] = [];
  let line = 1;
  for (const [index, cells] of data.entries()) {
    if (error && error.row === index) {
      const plain = delimiter === "\t" ? withQuotesAsText(text) : undefined;
      if (plain) return plain;
      throw flaw(path, line, error.message.toLowerCase(), QUOTE_CELLS);
    }
    if (isFilled({ cells, line })) rows.push({ cells, line });
    line += cells.reduce((sum, cell) => sum + countLineBreaks(cell), 1);
  }
  return { rows, losses: rowsWithinCells(rows, delimiter) };
}

function isFilled({ cells }: Row): boolean {
  return cells.some((cell) => cell.trim() !== "");
}

/** Many programs write tab-separated text with no quoting at all. Undefined unless each line is then a whole row. */
function withQuotesAsText(text: string): { rows: Row[]; losses: Loss[] } | undefined {
  const rows = text
    .split("\n")
    .map((line, index) => ({ cells: line.split("\t"), line: index + 1 }))
    .filter(isFilled);
  if (rows.some(({ cells }) => cells.length !== rows[0]?.cells.length)) return undefined;
  const cause = "a cell keeps the quotes around it, since other quotes in this file are plain text";
  const quoted = rows.filter(({ cells }) => cells.some((cell) => /^".*"$/.test(cell)));
  return { rows, losses: quoted.map(({ line }) => ({ line, cause, remedy: QUOTE_QUOTES })) };
}

/**
 * Finds rows that two stray quotes have merged into one cell. It warns only if every line of every multi-line cell
 * looks like a row.
 */
function rowsWithinCells(rows: Row[], delimiter: string): Loss[] {
  const long = rows.filter(({ cells }) => cells.some((cell) => cell.includes("\n")));
  const isWholeRows = ({ cells }: Row): boolean => {
    const lines = cells
      .join(delimiter)
      .split("\n")
      .filter((line) => line.trim());
    return cells.length > 1 && lines.length > 1 && lines.every((line) => line.split(delimiter).length === cells.length);
  };
  if (!long.every(isWholeRows)) return [];
  return long.map(({ cells, line }) => {
    const cause = `a quoted cell runs on to line ${line + countLineBreaks(cells.join(""))}, and holds what look like whole rows`;
    return { line, cause, remedy: QUOTE_QUOTES };
  });
}

function refuseMisfit(path: string, { cells, line }: Row, header: Row, names: string[]): void {
  if (cells.length !== names.length) {
    const headerIs = `line ${header.line} ("${clip(names.join(", "), 60)}"), has ${names.length}`;
    const cause = `this row has ${plural(cells.length, "cell")}, but the header, ${headerIs}`;
    const isSpaced = cells.some((cell) => /^ +"/.test(cell));
    const remedy = isSpaced ? "Remove the space before the opening quote." : `${HEADER_FIRST} ${QUOTE_CELLS}`;
    throw flaw(path, line, cause, remedy);
  }
  if (cells.every((cell, at) => cell.replace("\ufeff", "").trim() === names[at]))
    throw flaw(path, line, "the header is repeated here", "Remove this row.");
}

/** Refuses a repeated or missing column name. A column with neither a name nor cells is allowed, since spreadsheets add those. */
function refuseNames(path: string, line: number, names: string[], body: Row[]): void {
  const seen = new Set<string>();
  const mayBeTitle = names.filter(Boolean).length === 1;
  for (const [at, name] of names.entries()) {
    if (name === "" && body.some(({ cells }) => cells[at]?.trim()))
      throw flaw(
        path,
        line,
        `column ${at + 1} has no name in the header`,
        mayBeTitle ? `${HEADER_FIRST} ${NAME_COLUMN}` : NAME_COLUMN,
      );
    if (name !== "" && seen.has(name))
      throw flaw(path, line, `the header repeats the column "${name}"`, "Give each column its own name.");
    seen.add(name);
  }
}
