import { posix } from "node:path";
import type { FileChange, FileVersion } from "../../core/changes.ts";
import { Fault } from "../../core/errors.ts";
import type { TurnRecord } from "../../core/evidence.ts";
import { sha256 } from "../../core/hash.ts";
import { BlockedPath, BrokenWorkspace } from "../faults.ts";
import type { FileEntry, Instance } from "../provider.ts";
import { unpackTar } from "../tar.ts";
import { applyChanges, readWorkspace, replaceInWorkspace } from "../workspace.ts";
import type { Ledger } from "./index.ts";
import { type AuthoredLock, clashes, hasWorkdir, isOutside, whoLocked, withAuthors } from "./obstacles.ts";
import { type Lock, scanLocks } from "./scan.ts";

type TrackedTurn = Pick<TurnRecord, "changes" | "setupChanges">;

/** What the eval tried to do. Paths are relative to the workdir, and without them it is all of the workspace. */
interface FileAccess {
  to: "read" | "write";
  paths?: readonly string[];
  entries?: readonly FileEntry[];
}

/**
 * An attempt's sandbox, with the record of who changed what in it. Once the agent has run, whatever keeps the eval from
 * its files is the agent's doing, unless the eval is known to have put it there. Otherwise an agent could keep hidden
 * tests out, and so leave the pass rate.
 */
export class TrackedWorkspace {
  readonly instance: Instance;
  /** The same sandbox, for the eval's own use. It rejects with `BrokenWorkspace` where the agent is in the way. */
  readonly forEval: Instance;
  readonly #ledger: Ledger;
  /** The workspace before the agent's first turn, and what the eval has written since. */
  readonly #authored = new Map<string, FileVersion>();
  /** What else the eval has made: in excluded folders, by its commands, or in a copy. */
  readonly #otherFiles = new Set<string>();
  /** What the agent changed in its turns. */
  readonly #touched = new Set<string>();
  #locks: AuthoredLock[] = [];
  /** The turns that have not ended, each with the promise of its final scan once that has begun. */
  readonly #openTurns = new Map<TrackedTurn, Promise<void> | undefined>();
  #setupChanges: FileChange[] | undefined;
  #hasAgentRun = false;

  constructor(instance: Instance, ledger: Ledger) {
    this.instance = instance;
    this.#ledger = ledger;
    this.forEval = this.copyForEval(instance);
  }

  /** As `forEval`, for a sandbox that `copyTo` has filled, since it holds the agent's obstacles too. */
  copyForEval(instance: Instance): Instance {
    const { id, workdir, otlpHost, singleUser, services } = instance;
    return {
      id,
      workdir,
      otlpHost,
      singleUser,
      services,
      exec: (request) => instance.exec(request),
      destroy: () => instance.destroy(),
      read: (path) => this.#read(instance, path),
      write: (entries) => this.#write(instance, entries),
      guardListing: (listing) => this.#guard(instance, { to: "read" }, listing),
    };
  }

  async beginSetup(): Promise<void> {
    this.#noteChanges(await this.#ledger.beginTurn());
  }

  /** What the agent's setup changed goes on the first turn. A replay needs it, since it does not set the agent up. */
  async endSetup(): Promise<void> {
    const { files } = await this.#ledger.endTurn();
    this.#noteChanges(files);
    if (files.length > 0) this.#setupChanges = files;
  }

  async beginTurn(turn: TrackedTurn): Promise<void> {
    this.#noteChanges(await this.#ledger.beginTurn());
    this.#locks = this.#withAuthors(this.#ledger.locks);
    this.#hasAgentRun = true;
    [turn.setupChanges, this.#setupChanges] = [this.#setupChanges, undefined];
    this.#openTurns.set(turn, undefined);
  }

  /** Puts its changes on the turn. A second call waits for the same look at the workspace. */
  endTurn(turn: TrackedTurn): Promise<void> {
    const ending = this.#openTurns.get(turn) ?? this.#takeChanges(turn).finally(() => this.#openTurns.delete(turn));
    this.#openTurns.set(turn, ending);
    return ending;
  }

  /** For turns that were cut short. */
  async endOpenTurns(): Promise<void> {
    for (const turn of this.#openTurns.keys()) await this.endTurn(turn);
  }

  async #takeChanges(turn: TrackedTurn): Promise<void> {
    turn.changes = await this.#ledger.endTurn();
    this.#locks = this.#withAuthors(this.#ledger.locks);
    for (const { path } of turn.changes.files) this.#touched.add(path);
  }

  /**
   * Copies the workspace into a fresh sandbox, with the protected paths as the eval left them. Resolves to those of them
   * that the agent has changed.
   */
  async copyTo(copy: Instance, protect: readonly string[]): Promise<string[]> {
    const pristine = this.#hasAgentRun && protect.length > 0 ? await readWorkspace(copy, protect) : undefined;
    const archive = await this.#guard(this.instance, { to: "read" }, readWorkspace(this.instance));
    await this.#guard(copy, { to: "write" }, replaceInWorkspace(copy, archive));
    if (!pristine) return [];
    const isProtected = (path: string): boolean => protect.some((root) => `${path}/`.startsWith(`${root}/`));
    const own = [...this.#authored].flatMap(([path, after]) => (isProtected(path) ? [{ path, after }] : []));
    const restoring = replaceInWorkspace(copy, pristine, protect).then(() => applyChanges(copy, own));
    await this.#guard(copy, { to: "write", paths: protect }, restoring);
    const [theirs, ours] = [hashesIn(archive, isProtected), hashesIn(await readWorkspace(copy, protect), isProtected)];
    const differing = [...theirs.keys(), ...ours.keys()].filter((path) => theirs.get(path) !== ours.get(path));
    return [...new Set([...[...this.#touched].filter(isProtected), ...differing])].sort();
  }

  async #read(instance: Instance, absolute: string): Promise<Uint8Array | undefined> {
    const access = { to: "read", paths: [posix.relative(instance.workdir, absolute)] } as const;
    const bytes = await this.#guard(instance, access, instance.read(absolute));
    if (!bytes && this.#touched.has(access.paths[0]))
      throw new BrokenWorkspace(`there is no file ${absolute} in the sandbox: the agent deleted it`, "file-missing");
    if (bytes || !(await this.#isAgentInTheWay(instance, access))) return bytes;
    throw new BrokenWorkspace(
      `cannot reach ${absolute}: the agent removed or locked a folder above it`,
      "file-missing",
    );
  }

  async #write(instance: Instance, absolute: readonly FileEntry[]): Promise<void> {
    const entries = absolute.map((entry) => ({ ...entry, path: posix.relative(instance.workdir, entry.path) }));
    const access = { to: "write", paths: entries.map(({ path }) => path), entries } as const;
    await this.#guard(instance, access, instance.write(absolute));
    for (const { path, kind, mode, bytes } of entries) {
      if (kind === "folder") continue;
      // The first turn's look at the workspace finds the earlier ones.
      if (!this.#hasAgentRun || instance !== this.instance) this.#otherFiles.add(path);
      else this.#authored.set(path, { kind, mode, bytes, size: bytes.length, sha256: sha256(bytes) });
    }
  }

  #guard<Value>(instance: Instance, access: FileAccess, work: Promise<Value>): Promise<Value> {
    return work.catch(async (error: unknown) => {
      if (!(error instanceof Fault && error.code === "sandbox-io")) throw error;
      const blocked = error instanceof BlockedPath ? error : undefined;
      throw (await this.#isAgentInTheWay(instance, access, blocked)) ? new BrokenWorkspace(error.message) : error;
    });
  }

  /**
   * Whether the agent caused a failed access. Without `blocked`, the error names no path, so only a lock or a removed
   * workdir counts.
   */
  async #isAgentInTheWay(
    instance: Instance,
    { to, paths, entries }: FileAccess,
    blocked?: BlockedPath,
  ): Promise<boolean> {
    if (!this.#hasAgentRun || paths?.some(isOutside)) return false;
    if (blocked && !blocked.isRefusal) return !(entries && clashes(entries, await this.#filesOfEval()));
    if (!blocked && to === "write") return false;
    const locks = (await scanLocks(instance)).filter(({ isUnreadable }) => isUnreadable || to === "write");
    const author = whoLocked(this.#withAuthors(locks), paths);
    return author ? author === "agent" : blocked !== undefined || !(await hasWorkdir(instance));
  }

  #withAuthors(locks: readonly Lock[]): AuthoredLock[] {
    return withAuthors(locks, this.#locks, this.#openTurns.size > 0 ? "agent" : "eval");
  }

  async #filesOfEval(): Promise<string[]> {
    if (this.#openTurns.size === 0) {
      this.#noteChanges(await this.#ledger.beginTurn());
      await this.#ledger.endTurn();
    }
    return [...this.#authored.keys(), ...this.#otherFiles];
  }

  /** For changes that are not the agent's. */
  #noteChanges(changes: readonly FileChange[]): void {
    for (const { path, before, after } of changes) {
      if (this.#hasAgentRun) {
        if (!before) this.#otherFiles.add(path);
      } else if (after) this.#authored.set(path, after);
      else this.#authored.delete(path);
    }
  }
}

function hashesIn(archive: Uint8Array, isWanted: (path: string) => boolean): Map<string, string> {
  const entries = unpackTar(archive).map((entry) => ({ ...entry, path: posix.normalize(entry.path) }));
  const files = entries.filter(({ kind, path }) => kind !== "folder" && isWanted(path));
  return new Map(files.map(({ path, kind, bytes }) => [path, `${kind}:${sha256(bytes)}`]));
}
