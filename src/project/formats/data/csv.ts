import Papa from "papaparse";
import { clip, plural } from "../../../core/text.ts";
import { countLineBreaks, flaw } from "../text-file.ts";

export interface Table {
  columns: string[];
  rows: string[][];
  /** Where each row starts. */
  lines: number[];
}

interface Row {
  cells: string[];
  line: number;
}

const DELIMITERS = [",", ";", "\t"];
const FILLED_LINE = /^[ \t,;"]*[^\s,;"].*$/gm;
const HEADER_FIRST = "The first row must name the columns: remove any title or note above it.";
const QUOTE_CELLS =
  'Put a cell in double quotes if it holds a separator or a line break, and write a quote in it as "".';

export function parseCsv(path: string, content: string): Table {
  const text = content.replaceAll("\r", "\n");
  const [header, ...body] = rowsOf(path, text, delimiterOf(text));
  if (!header) throw flaw(path, undefined, "it is empty", "The first row must name the columns.");
  const names = header.cells.map((cell) => cell.trim());
  for (const row of body) refuseMisfit(path, row, header, names);
  refuseNames(path, header.line, names, body);
  const named = (cells: string[]): string[] => (names.includes("") ? cells.filter((_, at) => names[at]) : cells);
  return { columns: named(names), rows: body.map(({ cells }) => named(cells)), lines: body.map(({ line }) => line) };
}

/** The header is the sample, since prose below it may hold any separator. A title has none, so the next line is asked. */
function delimiterOf(text: string): string {
  const [first, second] = text.matchAll(FILLED_LINE);
  const guesses = [first, second].map((line) => Papa.parse(line?.[0] ?? "", { delimitersToGuess: DELIMITERS }));
  return guesses.find(({ errors }) => !errors.some(({ type }) => type === "Delimiter"))?.meta.delimiter || ",";
}

function rowsOf(path: string, text: string, delimiter: string): Row[] {
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: "\n" });
  const [error] = errors;
  const rows: Row[] = [];
  let line = 1;
  for (const [index, cells] of data.entries()) {
    if (error && error.row === index) throw flaw(path, line, error.message.toLowerCase(), QUOTE_CELLS);
    if (cells.some((cell) => cell.trim() !== "")) rows.push({ cells, line });
    line += cells.reduce((sum, cell) => sum + countLineBreaks(cell), 1);
  }
  return rows;
}

function refuseMisfit(path: string, { cells, line }: Row, header: Row, names: string[]): void {
  if (cells.length !== names.length) {
    const headerIs = `line ${header.line} ("${clip(names.join(", "), 60)}"), has ${names.length}`;
    const cause = `this row has ${plural(cells.length, "cell")}, but the header, ${headerIs}`;
    throw flaw(path, line, cause, `${HEADER_FIRST} ${QUOTE_CELLS}`);
  }
  if (cells.every((cell, at) => cell.replace("\ufeff", "").trim() === names[at]))
    throw flaw(path, line, "the header is repeated here", "Remove this row.");
}

/** Spreadsheets add columns with neither a name nor cells, which do no harm. */
function refuseNames(path: string, line: number, names: string[], body: Row[]): void {
  const seen = new Set<string>();
  for (const [at, name] of names.entries()) {
    if (name === "" && body.some(({ cells }) => cells[at]?.trim()))
      throw flaw(path, line, `column ${at + 1} has no name in the header`, HEADER_FIRST);
    if (name !== "" && seen.has(name))
      throw flaw(path, line, `the header repeats the column "${name}"`, "Give each column its own name.");
    seen.add(name);
  }
}
