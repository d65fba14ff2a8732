import type { DiffData, WindowChange } from "../../core/changes.ts";
import { UsageError } from "../../core/errors.ts";
import type { TurnRecord } from "../../core/evidence.ts";
import { nearest, selects } from "../../core/ids.ts";
import { counterpartsIn, nearChanges, type Piece, piecesOfLine } from "../../core/line-changes.ts";
import { patchOf } from "../../core/patch.ts";
import { printable } from "../../core/text.ts";
import { emphasized } from "../failure.ts";
import { line, listed } from "../format.ts";
import type { Style } from "../style.ts";

/** For each file, unless a path was asked for. */
const MAX_LINES = 200;
/** In a longer line, a change is hard to find by eye. */
const LONG_LINE = 120;
const CONTEXT = 20;

/** The agent's changes turn by turn. `path` is a file or a folder, or empty for all. */
export function diffLines(diff: DiffData | undefined, path: string, style: Style): string[] {
  const paths = Object.keys(diff?.files ?? {});
  if (!diff || paths.length === 0) return ["No change to a file was stored with this attempt."];
  const wanted = (changed: string): boolean => path === "" || selects(path.replace(/^\.\//, ""), changed);
  if (!paths.some(wanted))
    throw new UsageError(`the agent did not change ${path}`, `Nearest: ${nearest(path, paths).join(", ")}`);
  return diff.windows
    .flatMap(({ window, changes }) =>
      Object.entries(changes)
        .filter(([changed]) => wanted(changed))
        .flatMap(([changed, change]) => {
          const patch = patchOf(change);
          const kept = path === "" ? patch.slice(0, MAX_LINES) : patch;
          const rest =
            kept.length < patch.length
              ? [style.dim(`… ${patch.length - kept.length} more lines: --diff=${line(changed)}`)]
              : [];
          return [
            "",
            `${style.bold(line(changed, 1000))} ${style.dim(`${notesOn(change)} in ${line(window)}`)}`,
            ...patchLines(patch, kept.length, style),
            ...rest,
          ];
        }),
    )
    .slice(1);
}

/** Undefined if the agent changed no excluded folder. */
export function exclusionsText(turns: readonly Pick<TurnRecord, "changes">[] = []): string | undefined {
  const folders = [...new Set(turns.flatMap(({ changes }) => changes?.excluded ?? []))];
  if (folders.length === 0) return undefined;
  return `Excluded folders changed, and their files are not stored: ${listed(folders, 20)}. To track one, name it in the eval's \`diff.include\`.`;
}

export function notesOn({ status, link, mode, binary, cut }: WindowChange): string {
  const arrow = (values: (string | undefined)[]): string => values.filter((value) => value !== undefined).join(" → ");
  const notes = [
    link && "link",
    mode && `mode ${arrow([mode.before?.toString(8), mode.after?.toString(8)])}`,
    binary && `binary, ${arrow([binary.beforeBytes?.toString(), binary.afterBytes?.toString()])} bytes`,
    cut && "content not stored",
  ].filter(Boolean);
  return line(notes.length > 0 ? `${status} (${notes.join("; ")})` : status);
}

/** The first `count` lines. Under a long line that changed, a line that starts with `?` shows the change alone. */
function patchLines(patch: string[], count: number, style: Style): string[] {
  const paints: Record<string, Style["dim"]> = { "+": style.green, "-": style.red, "@": style.cyan };
  const safe = patch.map(printable);
  const counterparts = counterpartsIn(safe);
  return safe.slice(0, count).flatMap((text, at) => {
    const [sign, pieces] = [text.charAt(0), piecesOfLine(text, safe[counterparts.get(at) ?? -1])];
    const painted = (paints[sign] ?? String)(pieces ? sign + emphasized(pieces, style) : text);
    const isHidden = text.length > LONG_LINE && pieces?.some(({ kind }) => kind === "changed");
    return pieces && isHidden ? [painted, style.dim(`? ${line(bracketed(pieces, sign), 400)}`)] : painted;
  });
}

/** As `git diff --word-diff` marks a change. */
function bracketed(pieces: Piece[], sign: string): string {
  const mark = (text: string): string => (sign === "+" ? `{+${text}+}` : `[-${text}-]`);
  return nearChanges(pieces, CONTEXT)
    .map(({ text, kind }) => (kind === "changed" ? mark(text) : text))
    .join("");
}
