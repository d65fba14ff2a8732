import type { DiffOptions, FileChange, FileVersion, TurnChanges } from "../../core/changes.ts";
import { Fault } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { compareText } from "../../core/json.ts";
import { encodeName } from "../names.ts";
import type { Instance } from "../provider.ts";
import { MIB } from "../script.ts";
import { type Limits, type Lock, parseStamp, type Scan, scanWorkspace } from "./scan.ts";
import { type Scope, scopeOf } from "./scope.ts";
import { isUnread, readVersions, type Wanted } from "./versions.ts";

/** Tells what changed in the workspace during each turn. Its whole record is on the host, out of the agent's reach. */
export interface Ledger {
  /** Returns what has changed since the last look, which is not the agent's doing: at first, every tracked file. */
  beginTurn(): Promise<FileChange[]>;
  endTurn(): Promise<TurnChanges>;
  /** As of the last look. */
  readonly locks: readonly Lock[];
}

const MAX_CHANGED_PATHS = 10_000;
const MAX_TURN_BYTES = 64 * MIB;
const MAX_ATTEMPT_BYTES = 128 * MIB;
/** Each turn may record at least this much, even after earlier turns have used up `MAX_ATTEMPT_BYTES`. */
const MIN_TURN_BYTES = MIB;
/** Contents held so that a later change can show its `before`. */
const MAX_HELD_BYTES = 128 * MIB;
const MAX_LISTING_BYTES = 64 * MIB;
const MAX_ARCHIVE_BYTES = 1024 * MIB;
/** File times come from a clock that lags by up to a tick. */
const CLOCK_TICK_SECONDS = 0.02;

interface Tracked {
  stamp: string;
  /** The file was read so soon after a write that another write might leave the same stamp. */
  racy: boolean;
  version: FileVersion;
}

/** The first look at the workspace is left to the first turn, as evals upload their files just before it. */
export function openLedger(instance: Instance, options: DiffOptions = {}): Promise<Ledger> {
  return Promise.resolve(new HostLedger(instance, scopeOf(options)));
}

class HostLedger implements Ledger {
  locks: readonly Lock[] = [];
  readonly #instance: Instance;
  readonly #scope: Scope;
  readonly #tracked = new Map<string, Tracked>();
  /** Stamps of the files that were listed but are not tracked. */
  #ignored = new Map<string, string>();
  #excluded = new Map<string, string>();
  #scannedAt = 0;
  #hash = "";
  #openTurns = 0;
  #recordedBytes = 0;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(instance: Instance, scope: Scope) {
    this.#instance = instance;
    this.#scope = scope;
  }

  /** When turns overlap, a change belongs to the first of them to end after it. */
  beginTurn(): Promise<FileChange[]> {
    return this.#inOrder(async () => {
      const files = this.#openTurns === 0 ? (await this.#catchUp(false)).files : [];
      this.#openTurns++;
      return files;
    });
  }

  endTurn(): Promise<TurnChanges> {
    return this.#inOrder(async () => {
      this.#openTurns = Math.max(this.#openTurns - 1, 0);
      const workspaceHash = this.#hash;
      return { workspaceHash, ...(await this.#catchUp(true)) };
    });
  }

  #inOrder<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(step);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #catchUp(isTurn: boolean): Promise<Omit<TurnChanges, "workspaceHash">> {
    const request = {
      prunes: this.#scope.prunes,
      contentsSince: Math.max(this.#scannedAt - CLOCK_TICK_SECONDS, 0),
      turnBegan: isTurn ? this.#scannedAt : undefined,
    };
    const scan = await scanWorkspace(this.#instance, request, limitsFor(isTurn, MAX_LISTING_BYTES));
    if (scan.denied) {
      throw new Fault(`cannot list the workspace: ${scan.denied}`, {
        code: "workspace-unreadable",
        kind: kindOf(isTurn),
      });
    }
    this.locks = scan.locks;
    const { wanted, deleted, ignored } = this.#compare(scan);
    if (isTurn) refuseFlood(deleted.length + wanted.filter(({ path }) => !this.#tracked.has(path)).length);
    const budget = isTurn ? this.#turnBudget() : MAX_HELD_BYTES - this.#heldBytes(wanted);
    const limits = limitsFor(isTurn, MAX_ARCHIVE_BYTES);
    const versions = await readVersions(this.#instance, wanted, { sentAlong: scan.contents, budget, limits });
    const files = this.#record(scan, wanted, versions, deleted);
    const excluded = this.#changedExclusions(scan, ignored);
    this.#scannedAt = scan.at;
    // Hashed only when a turn is about to need it.
    if (files.length > 0) this.#hash = "";
    if (!isTurn || this.#openTurns > 0) this.#hash ||= this.#workspaceHash();
    if (isTurn) refuseFlood(files.length);
    if (isTurn) this.#recordedBytes += files.reduce((sum, { after }) => sum + (after?.bytes?.length ?? 0), 0);
    return { files, excluded };
  }

  #turnBudget(): number {
    return Math.min(Math.max(MAX_ATTEMPT_BYTES - this.#recordedBytes, MIN_TURN_BYTES), MAX_TURN_BYTES);
  }

  #compare({ stamps }: Scan): { wanted: Wanted[]; deleted: string[]; ignored: Map<string, string> } {
    const wanted: Wanted[] = [];
    const ignored = new Map<string, string>();
    for (const [path, stamp] of stamps) {
      const known = this.#tracked.get(path);
      if (known?.stamp === stamp && !known.racy) continue;
      if (!known && this.#scope.excludedAs(path)) ignored.set(path, stamp);
      else wanted.push({ path, ...parseStamp(stamp) });
    }
    return { wanted, deleted: [...this.#tracked.keys()].filter((path) => !stamps.has(path)), ignored };
  }

  #record(scan: Scan, wanted: Wanted[], versions: Map<string, FileVersion>, deleted: string[]): FileChange[] {
    const files: FileChange[] = deleted.map((path) => ({ path, before: this.#tracked.get(path)?.version }));
    for (const path of deleted) this.#tracked.delete(path);
    for (const { path, changedBy } of wanted) {
      const [known, after, stamp] = [this.#tracked.get(path), versions.get(path), scan.stamps.get(path)];
      if (!after || !stamp) continue;
      const same = known && isSame(known.version, after, known.stamp === stamp);
      const racy = changedBy > scan.at - CLOCK_TICK_SECONDS;
      this.#tracked.set(path, { stamp, racy, version: same ? known.version : after });
      if (!same) files.push(known ? { path, before: known.version, after } : { path, after });
    }
    return files.sort((a, b) => compareText(a.path, b.path));
  }

  #changedExclusions(scan: Scan, ignored: Map<string, string>): string[] {
    const changed = [
      ...scan.touched,
      ...differingKeys(this.#excluded, scan.excluded),
      ...differingKeys(this.#ignored, ignored).map((path) => this.#scope.excludedAs(path) ?? path),
    ];
    [this.#excluded, this.#ignored] = [scan.excluded, ignored];
    return [...new Set(changed)].sort();
  }

  #heldBytes(except: Wanted[]): number {
    const held = (path: string): number => this.#tracked.get(path)?.version.bytes?.length ?? 0;
    const total = (paths: string[]): number => paths.reduce((sum, path) => sum + held(path), 0);
    return total([...this.#tracked.keys()]) - total(except.map(({ path }) => path));
  }

  #workspaceHash(): string {
    const lines = [...this.#tracked]
      .filter(([path]) => this.#scope.isHashed(path))
      .map(([path, { version }]) => `${path}\0${version.kind} ${version.mode} ${version.sha256}\0`);
    return sha256(encodeName(lines.sort().join("")));
  }
}

function isSame(before: FileVersion, after: FileVersion, sameStamp: boolean): boolean {
  if (isUnread(before) || isUnread(after)) return sameStamp;
  return before.sha256 === after.sha256 && before.mode === after.mode && before.kind === after.kind;
}

function differingKeys(before: Map<string, string>, after: Map<string, string>): string[] {
  return [...before.keys(), ...after.keys()].filter((key) => before.get(key) !== after.get(key));
}

const REMEDY = "Leave generated folders out with the eval's `diff.ignore`.";

function refuseFlood(paths: number): void {
  if (paths <= MAX_CHANGED_PATHS) return;
  throw new Fault(`the turn changed ${paths} files, and at most ${MAX_CHANGED_PATHS} are recorded. ${REMEDY}`, {
    code: "diff-too-large",
  });
}

const kindOf = (isTurn: boolean): string | undefined => (isTurn ? undefined : "before-turn");

function limitsFor(isTurn: boolean, bytes: number): Limits {
  const error = (): Fault =>
    new Fault(`the workspace has too many files to track. ${REMEDY}`, { code: "diff-too-large", kind: kindOf(isTurn) });
  return { limit: { bytes, error } };
}
