import { diffWordsWithSpace } from "diff";

/** Comparing words is quadratic in the number of edits. Past this, all between the first and the last counts as changed. */
const MAX_EDITS = 100;
/** Lines that share less than this part of their text are not versions of one line. */
const LEAST_SHARED = 0.4;

/** A stretch of a line. */
export interface Piece {
  text: string;
  kind: "same" | "changed" | "left-out";
}

/** Two versions of a line, each split into what the other has too and what it has not. */
export function changedPieces(before: string, after: string): [Piece[], Piece[]] {
  const [start, end] = commonEnds(before, after);
  const [removed, added] = [before.slice(start, before.length - end), after.slice(start, after.length - end)];
  const words = diffWordsWithSpace(removed, added, { maxEditLength: MAX_EDITS });
  const side = (whole: string, middle: string, other: "added" | "removed"): Piece[] => {
    const inner: Piece[] = words
      ?.filter((word) => !word[other])
      .map((word) => ({ text: word.value, kind: word.added || word.removed ? "changed" : "same" })) ?? [
      { text: middle, kind: "changed" },
    ];
    return [
      { text: whole.slice(0, start), kind: "same" },
      ...inner,
      { text: whole.slice(whole.length - end), kind: "same" },
    ];
  };
  return [side(before, removed, "added"), side(after, added, "removed")];
}

/** The lengths of what both start and end with. No character is split. */
function commonEnds(a: string, b: string): [number, number] {
  const most = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < most && a[start] === b[start]) start++;
  if (/[\ud800-\udbff]/.test(a.charAt(start - 1))) start--;
  while (end < most - start && a[a.length - 1 - end] === b[b.length - 1 - end]) end++;
  if (/[\udc00-\udfff]/.test(a.charAt(a.length - end))) end--;
  return [start, end];
}

/** For a unified patch: the index of each removed line's added counterpart, and the reverse. */
export function counterpartsIn(patch: readonly string[]): Map<number, number> {
  const pairs = new Map<number, number>();
  let [removed, added]: [number[], number] = [[], 0];
  for (const [at, text] of patch.entries()) {
    if (text.startsWith("+")) {
      const other = removed[added++];
      if (other !== undefined) pairs.set(at, other).set(other, at);
    } else if (!text.startsWith("\\")) {
      if (added > 0 || !text.startsWith("-")) [removed, added] = [[], 0];
      if (text.startsWith("-")) removed.push(at);
    }
  }
  return pairs;
}

/** The pieces of a patch's line, without its sign. Undefined unless its counterpart is much like it. */
export function piecesOfLine(own: string, counterpart: string | undefined): Piece[] | undefined {
  if (counterpart === undefined) return undefined;
  const isAdded = own.startsWith("+");
  const [before, after] = isAdded ? [counterpart, own] : [own, counterpart];
  const pieces = changedPieces(before.slice(1), after.slice(1))[isAdded ? 1 : 0];
  const shared = pieces.reduce((sum, { text, kind }) => sum + (kind === "same" ? text.length : 0), 0);
  return shared >= LEAST_SHARED * (Math.min(before.length, after.length) - 1) && shared > 0 ? pieces : undefined;
}

/** Leaves out the middle of each long piece, so that every change is near the next. */
export function nearChanges(pieces: Piece[], context: number): Piece[] {
  return pieces.flatMap((piece, at): Piece[] => {
    const { text, kind } = piece;
    const [head, tail] = [at === 0 ? 0 : context, at === pieces.length - 1 ? 0 : context];
    if (text.length <= head + tail + context) return [piece];
    return [
      { kind, text: text.slice(0, head).replace(/[\ud800-\udbff]$/, "") },
      { kind: "left-out", text: `…${text.length - head - tail} characters…` },
      { kind, text: text.slice(text.length - tail).replace(/^[\udc00-\udfff]/, "") },
    ];
  });
}
