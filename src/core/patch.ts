import { structuredPatch } from "diff";
import type { WindowChange } from "./changes.ts";

/** Finding the smallest patch is quadratic in its size. Past this, the file is shown as replaced whole. */
const MAX_EDITS = 3000;

/** Unified hunks, or nothing for content that is binary or was not stored. */
export function patchOf({ before = "", after = "", binary, cut }: WindowChange): string[] {
  if (binary || cut) return [];
  const hunks = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_EDITS })?.hunks;
  const marked = (sign: string, text: string): string[] =>
    text
      ? text
          .replace(/\n$/, "")
          .split("\n")
          .map((each) => sign + each)
      : [];
  const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;
  return hunks
    ? hunks.flatMap((hunk) => [
        `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
        ...hunk.lines,
      ])
    : [...marked("-", before), ...marked("+", after)];
}
