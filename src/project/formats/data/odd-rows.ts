import { clip } from "../../../core/text.ts";
import type { Table } from "./csv.ts";
import type { Loss } from "./losses.ts";

const NUMBER = /^[-+(]?\p{Sc}?\d[\d\s.,']*[%)\p{Sc}]?$/u;
const TOTAL = /^((grand |sub-?)?totals?|average):?$/i;

/** Warns if the header looks like data: if a name has the form of most cells below it, as `2` above `4`, or `q1` above `q2`. */
export function headerLikeData({ columns, headerLine: line, rows }: Table): Loss[] {
  const sample = rows.slice(0, 100);
  const isLikeItsCells = (name: string, at: number): boolean =>
    sample.filter((cells) => formOf(cells[at] ?? "") === formOf(name)).length > sample.length / 2;
  if (rows.length > 0 && !columns.some(isLikeItsCells)) return [];
  const doubt = rows.length > 0 ? "it looks like data" : "there is no row below it";
  const cause = `"${clip(columns.join(", "), 60)}" is read as the header, but ${doubt}`;
  return [{ line, cause, remedy: "Add a first row that names the columns. If this one does, give loadCsv a schema." }];
}

function formOf(cell: string): string {
  const text = cell.trim();
  if (NUMBER.test(text)) return "0";
  return text.includes(" ") && /[.?!]$/.test(text) ? "a sentence." : text.replace(/\d+/g, "0");
}

/** A row with one cell of text, which says "Total", or which is the first or last and lacks what every other row has. */
export function totalRows({ columns, rows, lines }: Table): Loss[] {
  const hasOnlyGap = (cells: string[]): boolean =>
    rows.length > 1 && cells.some((cell, at) => !cell.trim() && rows.every((row) => row === cells || row[at]?.trim()));
  return rows.flatMap((cells, index) => {
    const [label = "", ...texts] = cells.map((cell) => cell.trim()).filter((cell) => cell && !NUMBER.test(cell));
    // A row that starts with a number has an id.
    if (columns.length === 1 || texts.length > 0 || NUMBER.test(cells[0] ?? "")) return [];
    if (!TOTAL.test(label) && !((index === 0 || index === rows.length - 1) && hasOnlyGap(cells))) return [];
    const cause = `"${clip(cells.join(", "), 60)}" is read as a row, but it looks like a total, units or a note`;
    return [{ line: lines[index] ?? 0, cause, remedy: "Remove it if it is one." }];
  });
}
