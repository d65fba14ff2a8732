import type { ComponentChild } from "preact";
import type { ConversationItem } from "../../documents/types.ts";

/** The most matches that are marked in one text. A browser is slow to lay out more. */
const MAX_MARKED = 200;

/** An entry that holds the search's text. Its matches are numbered from `first`, through the whole conversation. */
export interface Found {
  item: ConversationItem;
  first: number;
}

export function patternFor(text: string): RegExp | undefined {
  return text.trim() === "" ? undefined : new RegExp(`(${text.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
}

function textsOf({ title = "", text, aside = "", output = "", attachments = [] }: ConversationItem): string[] {
  return [title, text, aside, output, ...attachments.flatMap((file) => [file.name, file.text ?? ""])];
}

/** Without a pattern, all entries. */
export function search(items: ConversationItem[], pattern: RegExp | undefined): { found: Found[]; matches: number } {
  let matches = 0;
  const found = items.flatMap((item) => {
    const first = matches;
    if (pattern) for (const text of textsOf(item)) matches += text.split(pattern, 2 * MAX_MARKED).length >> 1;
    return pattern && matches === first ? [] : { item, first };
  });
  return { found, matches };
}

export type Marker = (text: string) => ComponentChild;

/** For drawing one entry. It numbers matches as it meets them, so it must be given each of the entry's texts once. */
export function markerFor(pattern: RegExp | undefined, { first }: Found, current: number): Marker {
  let next = first;
  return (text) => {
    if (!pattern) return text;
    const pieces = text.split(pattern);
    const head = pieces
      .slice(0, 2 * MAX_MARKED)
      .map((piece, at) => (at % 2 === 1 ? <mark aria-current={next++ === current}>{piece}</mark> : piece));
    return [head, pieces.slice(2 * MAX_MARKED).join("")];
  };
}
