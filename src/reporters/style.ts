import { stripVTControlCharacters } from "node:util";
import type { Verdict } from "../core/result.ts";

const CODES = { bold: [1, 22], dim: [2, 22], red: [31, 39], green: [32, 39], yellow: [33, 39], cyan: [36, 39] };
const WIDE =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;

export type Colour = keyof typeof CODES;

export type Style = Record<Colour, (text: string) => string>;

export const VERDICTS: Record<Verdict, { mark: string; colour: Colour }> = {
  passed: { mark: "✓", colour: "green" },
  failed: { mark: "✗", colour: "red" },
  errored: { mark: "!", colour: "yellow" },
  skipped: { mark: "-", colour: "dim" },
};

export const plain: Style = toStyle(false);

export function styleFor(stream: { isTTY?: boolean }): Style {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return plain;
  return toStyle(FORCE_COLOR ? FORCE_COLOR !== "0" : stream.isTTY === true && TERM !== "dumb");
}

function toStyle(coloured: boolean): Style {
  const paint = (colour: Colour) => (text: string) =>
    coloured && text ? `\x1b[${CODES[colour][0]}m${text}\x1b[${CODES[colour][1]}m` : text;
  return {
    bold: paint("bold"),
    dim: paint("dim"),
    red: paint("red"),
    green: paint("green"),
    yellow: paint("yellow"),
    cyan: paint("cyan"),
  };
}

export function markOf(verdict: Verdict, style: Style): string {
  return style[VERDICTS[verdict].colour](VERDICTS[verdict].mark);
}

/** Aligns cells, which may be coloured. A column that is empty below its heading is left out. */
export function table(rows: readonly string[][], heading?: string[]): string[] {
  const all = heading ? [heading, ...rows] : rows;
  const columns = (all[0] ?? []).map((_, column) => column).filter((column) => rows.some((row) => row[column]));
  const widths = columns.map((column) => all.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 0));
  const pad = (cell = "", width = 0): string => cell + " ".repeat(width - widthOf(cell));
  return all.map((row) =>
    columns
      .map((column, at) => pad(row[column], widths[at]))
      .join("  ")
      .trimEnd(),
  );
}

function widthOf(cell: string): number {
  let width = 0;
  for (const character of stripVTControlCharacters(cell)) width += WIDE.test(character) ? 2 : 1;
  return width;
}
