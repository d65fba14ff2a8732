import type { DiffData, WindowChange } from "../../core/changes.ts";
import { UsageError } from "../../core/errors.ts";
import { nearest, selects } from "../../core/ids.ts";
import { patchOf } from "../../core/patch.ts";
import { printable } from "../../core/text.ts";
import { line } from "../format.ts";
import type { Style } from "../style.ts";

/** For each file, unless a path was asked for. */
const MAX_LINES = 200;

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
          const patch = patchLines(change, style);
          const kept = path === "" ? patch.slice(0, MAX_LINES) : patch;
          const rest =
            kept.length < patch.length
              ? [style.dim(`… ${patch.length - kept.length} more lines: --diff=${line(changed)}`)]
              : [];
          return [
            "",
            `${style.bold(line(changed, 1000))} ${style.dim(`${notesOn(change)} in ${line(window)}`)}`,
            ...kept,
            ...rest,
          ];
        }),
    )
    .slice(1);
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

function patchLines(change: WindowChange, style: Style): string[] {
  const paints: Record<string, Style["dim"]> = { "+": style.green, "-": style.red, "@": style.cyan };
  return patchOf(change).map((text) => (paints[text.charAt(0)] ?? String)(printable(text)));
}
