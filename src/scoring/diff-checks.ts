import type { DiffData, FileChange, FileVersion } from "../core/changes.ts";
import { contains } from "../core/search.ts";
import { clip } from "../core/text.ts";
import { requireArgument, textOrPattern } from "./arguments.ts";
import type { Check, Evaluation } from "./assertion.ts";
import { literal } from "./describe.ts";

function check(name: string, evaluate: () => Evaluation): Check {
  return { name, severity: "gate", evaluate };
}

function netCheck(name: string, path: string, diff: () => DiffData, wantDeleted: boolean): Check {
  return check(`${name}(${path})`, () => {
    const { files } = diff();
    if (Object.hasOwn(files, path) && (files[path]?.net === "deleted") === wantDeleted) return { score: 1 };
    const touched = Object.entries(files).map(([file, { net }]) => `${net === "none" ? "reverted" : net} ${file}`);
    return {
      score: 0,
      expected: `${path} ${wantDeleted ? "deleted" : "added or modified"} by the agent`,
      received: clip(touched.join("\n"), 2000) || "the agent changed no file",
    };
  });
}

export function fileChanged(path: string, diff: () => DiffData): Check {
  return netCheck("fileChanged", path, diff, false);
}

export function fileDeleted(path: string, diff: () => DiffData): Check {
  return netCheck("fileDeleted", path, diff, true);
}

export function notInDiff(pattern: RegExp, changes: () => FileChange[]): Check {
  requireArgument("notInDiff", pattern, textOrPattern);
  return check(`notInDiff(${String(pattern)})`, () => {
    const all = changes();
    const hit = all.find(({ path, after }) => contains(path, pattern) || versionMatches(after, pattern));
    if (hit) return { score: 0, expected: `no changed path or content with ${literal(pattern)}`, received: hit.path };
    const unread = all.find(({ after }) => after && !after.bytes);
    if (!unread) return { score: 1 };
    return { reason: `${unread.path} is too large to be searched`, code: "evidence-cut", blame: "agent" };
  });
}

/** Searches binary files too, so that one stray byte hides nothing. */
export function versionMatches(version: FileVersion | undefined, pattern: RegExp): boolean {
  return version?.bytes !== undefined && contains(Buffer.from(version.bytes).toString(), pattern);
}
