import { posix } from "node:path";
import { toDiffData, toDiffWindow, type DiffData, type FileChange } from "../core/changes.ts";
import { Fault } from "../core/errors.ts";
import type { TurnRecord } from "../core/evidence.ts";
import { contains } from "../core/search.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { requireArgument, textOrPattern } from "../scoring/arguments.ts";
import { fileChanged, fileDeleted, notInDiff, versionMatches } from "../scoring/diff-checks.ts";
import { scopedChecks } from "../scoring/scoped-checks.ts";
import type { SandboxHandle } from "./context-types.ts";
import type { Recording } from "./recording.ts";

/** What `t.sandbox.file()` really returns. Using it as text is a mistake, which must not pass for an empty file. */
export class FileReference {
  readonly read: () => Promise<string>;

  constructor(read: () => Promise<string>) {
    this.read = read;
  }

  toString(): never {
    throw new TypeError(
      "t.sandbox.file() works only in t.check and t.require. For the text, await t.sandbox.readFile()",
    );
  }
}

export function diffOf(turns: readonly TurnRecord[]): DiffData {
  return toDiffData(turns.flatMap(({ label, changes }) => (changes ? [toDiffWindow(label, changes.files)] : [])));
}

export function sandboxHandle(sandbox: Sandbox, recording: Recording): SandboxHandle {
  const changes = (): FileChange[] => recording.turns.flatMap((turn) => turn.changes?.files ?? []);
  let cached: { finished: number; diff: DiffData } | undefined;
  const diff = (): DiffData => {
    const finished = recording.turns.filter((turn) => turn.changes).length;
    if (cached?.finished !== finished) cached = { finished, diff: diffOf(recording.turns) };
    return cached.diff;
  };
  const inDiff = (path: string): string => posix.relative(sandbox.workdir, posix.resolve(sandbox.workdir, path));
  const { stop: _stop, otlpHost: _otlpHost, appendLog: _appendLog, ...files } = sandbox;
  return {
    ...files,
    // Typed as text, which is what it stands for in `check` and `require`.
    file: (path) => new FileReference(() => sandbox.readFile(path)) as unknown as string,
    diff: {
      get(path) {
        const text = diff().get(inDiff(path));
        const last = changes().findLast((change) => change.path === inDiff(path));
        if (text === undefined && last) refuseCut([last], ["after"]);
        return text;
      },
      isEmpty: () => changes().length === 0,
      matches(pattern) {
        requireArgument("diff.matches", pattern, textOrPattern);
        const found = changes().some(
          ({ path, before, after }) =>
            contains(path, pattern) || versionMatches(before, pattern) || versionMatches(after, pattern),
        );
        if (!found) refuseCut(changes(), ["before", "after"]);
        return found;
      },
    },
    fileChanged: (path) => recording.record(fileChanged(inDiff(path), diff)),
    fileDeleted: (path) => recording.record(fileDeleted(inDiff(path), diff)),
    notInDiff: (pattern) => recording.record(notInDiff(pattern, changes)),
    noFailedShellCommands: () =>
      recording.record(scopedChecks.noFailedShellCommands()(() => recording.scopeOf(recording.turns))),
  };
}

/** Content that was too large to record must not pass for content that is not there. */
function refuseCut(changes: FileChange[], sides: ("before" | "after")[]): void {
  const cut = changes.find((change) => sides.some((side) => change[side] && !change[side].bytes));
  if (cut) throw new Fault(`${cut.path} is too large to be in the diff`, { code: "evidence-cut", blame: "agent" });
}
