import { groupBy } from "../../core/collections.ts";
import type { SourceLocation, StreamEvent } from "../../core/events.ts";
import type { SourceText, StoredResult } from "../../core/result.ts";
import { printable } from "../../core/text.ts";
import { explainAssertion, explainError, placeOf } from "../failure.ts";
import { line } from "../format.ts";
import type { Style } from "../style.ts";

const DETAIL = { maxAssertions: Infinity, maxLines: 10 };

interface Note {
  loc?: SourceLocation;
  lines: string[];
}

/** The eval's source as it ran, with each send and each assertion's outcome under its line. */
export function sourceLines(
  result: StoredResult,
  sources: SourceText[] | undefined,
  events: StreamEvent[] | undefined,
  style: Style,
): string[] {
  if (!sources?.length) return ["No source was stored with this attempt."];
  const notes = groupBy(notesOf(result, events ?? [], style), ({ loc }) => (loc ? placeOf(loc) : ""));
  const take = (place: string): string[] => {
    const lines = notes.get(place)?.flatMap((note) => note.lines) ?? [];
    notes.delete(place);
    return lines;
  };
  const listings = sources.flatMap(({ path, content }) => {
    const texts = content.trimEnd().split("\n");
    const gutter = (number: string): string => style.dim(`${number.padStart(String(texts.length).length + 1)} │`);
    const listing = texts.flatMap((text, at) => [
      `${gutter(String(at + 1))} ${printable(text)}`,
      ...take(`${path}:${at + 1}`).map((note) => `${gutter("")} ${/^[ \t]*/.exec(text)?.[0] ?? ""}  ${note}`),
    ]);
    return ["", style.bold(line(path)), ...listing];
  });
  const unplaced = [...notes.values()].flat().flatMap((note) => note.lines);
  return [...listings.slice(1), ...(unplaced.length > 0 ? ["", ...unplaced] : [])];
}

function notesOf(result: StoredResult, events: StreamEvent[], style: Style): Note[] {
  const { error } = result;
  return [
    ...events.flatMap((event) =>
      event.type === "message" && event.loc
        ? [{ loc: event.loc, lines: [style.cyan(`→ ${line(event.text, 100)}`)] }]
        : [],
    ),
    ...result.assertions.flatMap(({ loc, ...assertion }) => {
      const lines = explainAssertion(assertion, style, DETAIL);
      const atCallers = (loc?.callers ?? []).map((caller) => ({ loc: caller, lines: lines.slice(0, 1) }));
      return [{ loc, lines: assertion.outcome === "passed" ? lines.slice(0, 1) : lines }, ...atCallers];
    }),
    {
      loc: error?.loc,
      lines: explainError({ ...result, error: error && { ...error, loc: undefined } }, style, DETAIL),
    },
  ];
}
