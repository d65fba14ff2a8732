import { posix } from "node:path";
import * as Effect from "effect/Effect";
import type { PlayedTurn } from "../../authoring/recording.ts";
import type { FileChange, FileVersion, TurnChanges } from "../../core/changes.ts";
import { Fault } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import type { Ledger } from "../../sandbox/ledger/index.ts";
import type { FileEntry, Instance } from "../../sandbox/provider.ts";
import { filesAmong, isBlockedPath, isEvalsSlip } from "./blocked-write.ts";
import type { Failure } from "./failure.ts";
import type { Attempt } from "./state.ts";

/** An attempt's sandbox, with the record of who changed what in it. */
export class Workspace {
  readonly instance: Instance;
  /** The same sandbox, noting what is written through it as the eval's own. */
  readonly forEval: Instance;
  readonly #attempt: Attempt;
  readonly #ledger: Ledger;
  /** The workspace before the agent's first turn, and what the eval has written since. */
  readonly #authored = new Map<string, FileVersion>();
  /** What else the eval has made since the first turn: by its commands, or in a copy. */
  readonly #laterFiles = new Set<string>();
  /** Absolute. The ledger does not see those in excluded folders. */
  readonly #earlyUploads: string[] = [];
  readonly #open = new Map<PlayedTurn, Promise<TurnChanges> | undefined>();
  #setupChanges: FileChange[] | undefined;
  #hasAgentRun = false;

  constructor(attempt: Attempt, instance: Instance, ledger: Ledger) {
    this.#attempt = attempt;
    this.instance = instance;
    this.#ledger = ledger;
    this.forEval = withWrite(instance, async (entries) => {
      await this.#write(instance, entries);
      this.#noteWrites(entries);
    });
  }

  /** A copy holds the agent's obstacles too. */
  copyForEval(copy: Instance): Instance {
    return withWrite(copy, async (entries) => {
      await this.#write(copy, entries);
      for (const path of filesAmong(entries, copy.workdir)) this.#laterFiles.add(path);
    });
  }

  /** Undefined until the agent has had a turn: until then, all of the workspace is the eval's. */
  get authored(): ReadonlyMap<string, FileVersion> | undefined {
    return this.#hasAgentRun ? this.#authored : undefined;
  }

  /** A replay does not set the agent up, so it needs to know what that did to the workspace. */
  beginSetup(): Effect.Effect<void, Failure> {
    return this.#attempt.await(async () => this.#noteBaseline(await this.#ledger.beginTurn()));
  }

  endSetup(): Effect.Effect<void, Failure> {
    return this.#attempt.await(async () => {
      const { files } = await this.#ledger.endTurn();
      this.#noteBaseline(files);
      if (files.length > 0) this.#setupChanges = files;
    });
  }

  beginTurn(turn: PlayedTurn): Effect.Effect<void, Failure> {
    return Effect.map(
      this.#attempt.await(() => this.#ledger.beginTurn(), "workspace.baseline"),
      (changes) => {
        if (this.#hasAgentRun) this.#noteLater(changes);
        else {
          this.#noteBaseline(changes);
          turn.setupChanges = this.#setupChanges;
        }
        this.#hasAgentRun = true;
        this.#open.set(turn, undefined);
      },
    );
  }

  /** When it is interrupted and called again, it waits for the same look at the workspace. */
  endTurn(turn: PlayedTurn): Effect.Effect<void, Failure> {
    return this.#attempt.await(async () => {
      const changes = this.#open.get(turn) ?? this.#ledger.endTurn();
      this.#open.set(turn, changes);
      turn.changes = await changes.finally(() => this.#open.delete(turn));
    }, "workspace.diff");
  }

  /** Takes the changes of turns that were cut short. */
  endOpenTurns(): Effect.Effect<void, Failure> {
    return Effect.suspend(() =>
      Effect.forEach([...this.#open.keys()], (turn) => this.endTurn(turn), { discard: true }),
    );
  }

  #noteBaseline(changes: readonly FileChange[]): void {
    for (const { path, after } of changes) {
      if (after) this.#authored.set(path, after);
      else this.#authored.delete(path);
    }
  }

  /** Were the agent's obstacle the eval's error, an agent could keep hidden tests out, and so leave the pass rate. */
  async #write(instance: Instance, entries: readonly FileEntry[]): Promise<void> {
    await instance.write(entries).catch(async (error: unknown) => {
      if (!this.#hasAgentRun || !isBlockedPath(error)) throw error;
      if (isEvalsSlip(entries, instance.workdir, await this.#filesOfEval())) throw error;
      throw new Fault(error.message, { code: error.code, blame: "agent" });
    });
  }

  async #filesOfEval(): Promise<string[]> {
    if (this.#open.size === 0) {
      this.#noteLater(await this.#ledger.beginTurn());
      await this.#ledger.endTurn();
    }
    const uploads = this.#earlyUploads.map((path) => posix.relative(this.instance.workdir, path));
    return [...uploads, ...this.#authored.keys(), ...this.#laterFiles];
  }

  #noteLater(changes: readonly FileChange[]): void {
    for (const { path, before } of changes) if (!before) this.#laterFiles.add(path);
  }

  #noteWrites(entries: readonly FileEntry[]): void {
    for (const { path, kind, mode, bytes } of entries) {
      if (kind === "folder") continue;
      if (!this.#hasAgentRun) {
        this.#earlyUploads.push(path);
        continue;
      }
      const version = { kind, mode, bytes, size: bytes.length, sha256: sha256(bytes) };
      this.#authored.set(posix.relative(this.instance.workdir, path), version);
    }
  }
}

function withWrite(instance: Instance, write: Instance["write"]): Instance {
  const { id, workdir, otlpHost, singleUser } = instance;
  return {
    id,
    workdir,
    otlpHost,
    singleUser,
    exec: (request) => instance.exec(request),
    read: (path) => instance.read(path),
    destroy: () => instance.destroy(),
    write,
  };
}
