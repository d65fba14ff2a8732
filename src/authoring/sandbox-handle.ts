import { posix } from "node:path";
import { toDiffData, toDiffWindow, type DiffData } from "../core/changes.ts";
import type { TurnRecord } from "../core/evidence.ts";
import { feedbackOf, serviceOf } from "../sandbox/handle.ts";
import { callerLocation } from "../core/location.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import {
  changedText,
  diffMatches,
  fileChanged,
  fileDeleted,
  isDiffEmpty,
  notInDiff,
  type DiffEvidence,
} from "../scoring/diff-checks.ts";
import { scopedChecks } from "../scoring/scoped-checks.ts";
import type { SandboxHandle } from "./context-types.ts";
import type { Recording } from "./recording.ts";

const NOT_TEXT = "t.sandbox.file() works only in t.check and t.require. For the text, await t.sandbox.readFile()";

const UNCHECKED = { code: "file-unchecked", reason: `it never reached a check. ${NOT_TEXT}` };

/** What `t.sandbox.file()` really returns. Using it as text is a mistake, which must not pass for an empty file. */
export class FileReference {
  readonly read: () => Promise<string>;

  constructor(read: () => Promise<string>) {
    this.read = read;
  }

  toString(): never {
    throw new TypeError(NOT_TEXT);
  }
}

export function diffOf(turns: readonly TurnRecord[]): DiffData {
  return toDiffData(turns.flatMap(({ label, changes }) => (changes ? [toDiffWindow(label, changes.files)] : [])));
}

export function sandboxHandle(sandbox: Sandbox, recording: Recording): SandboxHandle {
  let cached: { finished: number; diff: DiffData } | undefined;
  const evidence: DiffEvidence = {
    changes: () => recording.turns.flatMap((turn) => turn.changes?.files ?? []),
    excluded: () => [...new Set(recording.turns.flatMap((turn) => turn.changes?.excluded ?? []))],
    diff() {
      const finished = recording.turns.filter((turn) => turn.changes).length;
      if (cached?.finished !== finished) cached = { finished, diff: diffOf(recording.turns) };
      return cached.diff;
    },
    warn: (code, message) => feedbackOf(sandbox)?.diagnostic({ code, level: "warning", message, dedupeKey: message }),
  };
  const inDiff = (path: string): string => posix.relative(sandbox.workdir, posix.resolve(sandbox.workdir, path));
  const { stop: _stop, otlpHost: _otlpHost, appendLog: _appendLog, ...files } = sandbox;
  return {
    ...files,
    service: (name) => serviceOf(sandbox, name),
    file(path) {
      const reference = new FileReference(() => sandbox.readFile(path));
      const unchecked = {
        name: `file(${path})`,
        severity: "gate",
        loc: callerLocation(),
        evaluate: () => UNCHECKED,
      } as const;
      recording.uncheckedFiles.set(reference, unchecked);
      // Typed as text, which is what it stands for in `check` and `require`.
      return reference as unknown as string;
    },
    diff: {
      get: (path) => changedText(inDiff(path), evidence),
      isEmpty: () => isDiffEmpty(evidence),
      matches: (pattern) => diffMatches(pattern, evidence),
    },
    fileChanged: (path) => recording.record(fileChanged(inDiff(path), evidence)),
    fileDeleted: (path) => recording.record(fileDeleted(inDiff(path), evidence)),
    notInDiff: (pattern) => recording.record(notInDiff(pattern, evidence)),
    noFailedShellCommands: () =>
      recording.record({
        ...scopedChecks.noFailedShellCommands()(() => recording.scopeOf(recording.turns)),
        isOverWholeAttempt: true,
      }),
  };
}
