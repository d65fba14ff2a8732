import type { DiffData, FileChange, FileVersion } from "../core/changes.ts";
import { Fault } from "../core/errors.ts";
import { contains, sameText } from "../core/search.ts";
import { clip } from "../core/text.ts";
import { requireArgument, textOrPattern } from "./arguments.ts";
import type { Check, Evaluation } from "./assertion.ts";
import { literal } from "./describe.ts";

/** The agent's changes so far. Where they cannot answer a question, a `Fault` is thrown, which makes a check unavailable. */
export interface DiffEvidence {
  changes(): FileChange[];
  diff(): DiffData;
  /** The excluded folders and ignored files in which something changed. */
  excluded(): string[];
  warn(code: string, message: string): void;
}

function check(name: string, evaluate: () => Evaluation): Check {
  return { name, severity: "gate", isOverWholeAttempt: true, evaluate };
}

function netCheck(name: string, path: string, evidence: DiffEvidence, wantDeleted: boolean): Check {
  return check(`${name}(${path})`, () => {
    const { files } = evidence.diff();
    const change = lastChangeOf(path, evidence);
    if (change && (files[change.path]?.net === "deleted") === wantDeleted) return { score: 1 };
    const touched = Object.entries(files).map(([file, { net }]) => `${net === "none" ? "reverted" : net} ${file}`);
    return {
      score: 0,
      expected: `${path} ${wantDeleted ? "deleted" : "added or modified"} by the agent`,
      received: clip(touched.join("\n"), 2000) || "the agent changed no file",
    };
  });
}

export function fileChanged(path: string, evidence: DiffEvidence): Check {
  return netCheck("fileChanged", path, evidence, false);
}

export function fileDeleted(path: string, evidence: DiffEvidence): Check {
  return netCheck("fileDeleted", path, evidence, true);
}

export function notInDiff(pattern: RegExp, evidence: DiffEvidence): Check {
  requireArgument("notInDiff", pattern, textOrPattern);
  return check(`notInDiff(${String(pattern)})`, () => {
    const hit = search(pattern, ["after"], evidence);
    if (!hit) return { score: 1 };
    return { score: 0, expected: `no changed path or content with ${literal(pattern)}`, received: hit.path };
  });
}

export function diffMatches(pattern: RegExp, evidence: DiffEvidence): boolean {
  requireArgument("diff.matches", pattern, textOrPattern);
  return search(pattern, ["before", "after"], evidence) !== undefined;
}

export function isDiffEmpty(evidence: DiffEvidence): boolean {
  if (evidence.changes().length > 0) return false;
  warnOfExcluded(evidence);
  return true;
}

export function changedText(path: string, evidence: DiffEvidence): string | undefined {
  const change = lastChangeOf(path, evidence);
  if (change) refuseCut([change], ["after"]);
  return change && evidence.diff().get(change.path);
}

function lastChangeOf(path: string, evidence: DiffEvidence): FileChange | undefined {
  const changes = evidence.changes();
  const change =
    changes.findLast((each) => each.path === path) ?? changes.findLast((each) => sameText(path, each.path));
  if (!change) refuseExcluded(evidence, (folder) => `${path}/`.normalize().startsWith(`${folder}/`.normalize()));
  return change;
}

type Side = "before" | "after";

function search(pattern: RegExp | string, sides: Side[], evidence: DiffEvidence): FileChange | undefined {
  const changes = evidence.changes();
  const hit = changes.find(
    (change) => contains(change.path, pattern) || sides.some((side) => versionMatches(change[side], pattern)),
  );
  if (hit) return hit;
  refuseCut(changes, sides);
  refuseExcluded(evidence, (folder) => isAbout(pattern, folder));
  warnOfExcluded(evidence);
  return undefined;
}

/** Searches binary files too, so that one stray byte hides nothing. */
function versionMatches(version: FileVersion | undefined, pattern: RegExp | string): boolean {
  return version?.bytes !== undefined && contains(Buffer.from(version.bytes).toString(), pattern);
}

/** Whether a pattern spells a path in the folder, or matches the folder's path and not just any. */
function isAbout(pattern: RegExp | string, folder: string): boolean {
  const spelt = typeof pattern === "string" ? pattern : pattern.source.replace(/^\^|\\(?=\W)/g, "");
  return spelt.startsWith(`${folder}/`) || (contains(`${folder}/`, pattern) && !contains("x/", pattern));
}

/** Content that was too large to record must not pass for content that is not there. */
function refuseCut(changes: FileChange[], sides: Side[]): void {
  const cut = changes.find((change) => sides.some((side) => change[side] && !change[side].bytes));
  if (cut) throw new Fault(`${cut.path} is too large to be in the diff`, { code: "evidence-cut" });
}

function refuseExcluded(evidence: DiffEvidence, isAsked: (folder: string) => boolean): void {
  const folder = evidence.excluded().find(isAsked);
  if (folder === undefined) return;
  const message = `the agent changed ${folder}, which the diff leaves out. Add "${folder}" to the eval's \`diff.include\``;
  throw new Fault(message, { code: "diff-excluded" });
}

/** Most agents install, build or commit, so a question about the whole diff is still answered. */
function warnOfExcluded(evidence: DiffEvidence): void {
  const folders = clip(evidence.excluded().join(", "), 500);
  if (!folders) return;
  const message = `the agent also changed ${folders}, which checks on the diff do not see. To track a folder, add it to the eval's \`diff.include\``;
  evidence.warn("diff-excluded", message);
}
