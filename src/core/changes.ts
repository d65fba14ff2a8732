import { isUtf8 } from "node:buffer";

/** One state of a path in the workspace. For a link, the content is its target. */
export interface FileVersion {
  kind: "file" | "link";
  /** Permission bits, such as 0o755. */
  mode: number;
  size: number;
  sha256: string;
  /** Absent when the content was past a size limit, or could not be had. */
  bytes?: Uint8Array;
}

/** `before` is absent for an added path, and `after` for a deleted one. */
export interface FileChange {
  /** Relative to the workdir. A byte 0xNN that is not UTF-8 is the lone surrogate U+DCNN, so no two names collide. */
  path: string;
  before?: FileVersion;
  after?: FileVersion;
}

/** What the agent changed during one turn. */
export interface TurnChanges {
  /** A hash of the tracked workspace as the turn found it. */
  workspaceHash: string;
  files: FileChange[];
  /** Excluded folders, such as `dist`, in which something changed. */
  excluded: string[];
}

/** Git pathspecs. `ignore` adds to the excluded folders, and `include` overrides any exclusion. */
export interface DiffOptions {
  include?: string[];
  ignore?: string[];
}

/** A change as `diff.json` holds it: whole text, or only sizes for a binary file. */
export interface WindowChange {
  status: "added" | "modified" | "deleted";
  before?: string;
  after?: string;
  binary?: { beforeBytes?: number; afterBytes?: number };
  /** Present when the mode changed, or an added file is executable. */
  mode?: { before?: number; after?: number };
  /** The path is a symbolic link, and its content is the target. */
  link?: true;
  /** Content was past a size limit, and is missing. */
  cut?: true;
}

export interface DiffWindow {
  /** The turn's label, such as `s1/t2`. */
  window: string;
  changes: Record<string, WindowChange>;
}

export type NetChange = "added" | "modified" | "deleted" | "none";

export interface DiffData {
  windows: DiffWindow[];
  files: Record<string, { net: NetChange; windows: string[]; binary?: true }>;
  /** The path's text after its last change. */
  get(path: string): string | undefined;
}

export function toDiffWindow(window: string, files: readonly FileChange[]): DiffWindow {
  return { window, changes: Object.fromEntries(files.map((file) => [file.path, toWindowChange(file)])) };
}

function toWindowChange({ before, after }: FileChange): WindowChange {
  const change: WindowChange = { status: !before ? "added" : !after ? "deleted" : "modified" };
  const versions = [before, after].filter((version) => version !== undefined);
  if (versions.some(({ bytes }) => bytes && isBinary(bytes))) {
    change.binary = { beforeBytes: before?.size, afterBytes: after?.size };
  }
  const [beforeText, afterText] = [textOf(before), textOf(after)];
  if (beforeText !== undefined) change.before = beforeText;
  if (afterText !== undefined) change.after = afterText;
  if (versions.some(({ bytes }) => !bytes)) change.cut = true;
  if ((after ?? before)?.kind === "link") change.link = true;
  else if (after && (before ? before.mode !== after.mode : after.mode & 0o111)) {
    change.mode = { before: before?.mode, after: after.mode };
  }
  return change;
}

/** One turn's `after` is the next one's `before`, and the diff is built again after each turn. */
const texts = new WeakMap<Uint8Array, string>();

function textOf(version: FileVersion | undefined): string | undefined {
  const bytes = version?.bytes;
  if (!bytes || isBinary(bytes)) return undefined;
  if (!texts.has(bytes)) texts.set(bytes, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString());
  return texts.get(bytes);
}

function isBinary(bytes: Uint8Array): boolean {
  return bytes.includes(0) || !isUtf8(bytes);
}

/** Folds the windows into each path's net effect: its state before the first touch against that after the last. */
export function toDiffData(windows: DiffWindow[]): DiffData {
  const touches = new Map<string, { first: WindowChange; last: WindowChange; windows: string[] }>();
  for (const { window, changes } of windows) {
    for (const [path, change] of Object.entries(changes)) {
      const earlier = touches.get(path);
      touches.set(path, {
        first: earlier?.first ?? change,
        last: change,
        windows: [...(earlier?.windows ?? []), window],
      });
    }
  }
  const files = [...touches].map(([path, { first, last, windows: labels }]) => {
    const binary = first.binary || last.binary ? { binary: true as const } : {};
    return [path, { net: netChange(first, last), windows: labels, ...binary }] as const;
  });
  return { windows, files: Object.fromEntries(files), get: (path) => touches.get(path)?.last.after };
}

function netChange(first: WindowChange, last: WindowChange): NetChange {
  if (first.status === "added") return last.status === "deleted" ? "none" : "added";
  if (last.status === "deleted") return "deleted";
  const sameText = first.before !== undefined && first.before === last.after;
  return first !== last && sameText && first.mode?.before === last.mode?.after ? "none" : "modified";
}
