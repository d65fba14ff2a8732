import { line } from "./format.ts";

/** Outside text that stays text: no markup, link, image or mention. */
export function inline(text: string): string {
  return line(text, 2000)
    .replace(/[\\`*_[\]|~$!#]/g, "\\$&")
    .replace(/[&<>]/g, (character) => ({ "&": "&amp;", "<": "&lt;" })[character] ?? "&gt;")
    .replace(/(?<![a-z\d])@|@(?!\d)|:(?=\/\/)|(?<=www)\./gi, "$&\u200b");
}

/** An id or a command. Text that could end the span, or a table's cell, is escaped instead. */
export function code(text: string): string {
  return /[`|<\\]/.test(text) ? inline(text) : `\`${line(text, 500)}\``;
}

/** The lines must be printable already. The fence is longer than any run of backticks in them. */
export function fenced(lines: readonly string[]): string[] {
  const runs = lines.flatMap((each) => each.match(/`+/g) ?? []);
  const fence = "`".repeat(runs.reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return [`${fence}text`, ...lines, fence];
}

/** The cells must be Markdown already. A column that is empty below its heading is left out. */
export function markdownTable(heading: string[], rows: readonly string[][]): string[] {
  if (rows.length === 0) return [];
  const toRow = (cells: string[]): string =>
    `| ${cells.filter((_, column) => rows.some((row) => row[column])).join(" | ")} |`;
  return [heading, heading.map(() => "---"), ...rows].map(toRow);
}

export function paragraphs(sections: readonly (readonly string[])[]): string {
  return `${sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}
