import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { codeOf } from "../core/errors.ts";
import { redactDeep } from "../core/redact.ts";
import type { StoredResult } from "../core/result.ts";
import { VERSION } from "../core/version.ts";
import { writeAtomically } from "../core/files.ts";
import { indented, writingTo } from "./disk.ts";
import { type EvidenceFiles, type SourceFiles, toEvidenceFiles, type WritableEvidence } from "./evidence-files.ts";
import { RESULT_FILE, RESULTS_FORMAT, RESULTS_SCHEMA_VERSION, SNAPSHOT_FILE } from "./format.ts";
import type { SnapshotHeader, SnapshotMeta } from "./format.ts";
import { evalDirOf, experimentDirOf, hashedName, snapshotDirOf } from "./layout.ts";
import { encodeAttemptLocator } from "./locator.ts";
import { CacheBuilder, WORTH_CACHING } from "./result-cache.ts";
import { readAttempts, readSnapshot } from "./snapshot-reader.ts";
import { toStorable } from "./storable.ts";
import type { StoredAttempt } from "./stored-attempt.ts";

/** Starts a snapshot in a new folder under the results root. */
export function openSnapshot(root: string, header: SnapshotHeader & Partial<SnapshotMeta>): SnapshotWriter {
  const suffix = randomInt(36 ** 3, 36 ** 4).toString(36);
  const dir = resolve(root, experimentDirOf(header.experimentId), snapshotDirOf(new Date().toISOString(), suffix));
  return createSnapshot(dir, {
    schemaVersion: RESULTS_SCHEMA_VERSION,
    producer: { name: "niceeval", version: VERSION },
    ...toStorable(header).value,
    publish: { redaction: "applied" },
  });
}

export function createSnapshot(dir: string, meta: SnapshotMeta): SnapshotWriter {
  writingTo(dir, () => {
    makeFolder(dir, new Set());
    removingOnFailure(dir, () => writeMeta(dir, meta));
  });
  return new SnapshotWriter(dir, meta);
}

/** Goes on with a snapshot that another process began. `dir` is absolute, or relative to the working directory. */
export function reopenSnapshot(root: string, dir: string): SnapshotWriter {
  const snapshot = readSnapshot(resolve(root), resolve(dir));
  if (!snapshot || "reason" in snapshot) throw new Error(`${dir} holds no readable ${SNAPSHOT_FILE}`);
  const ids = readAttempts(snapshot, () => {}).map(({ result }) => result.id);
  return new SnapshotWriter(snapshot.dir, snapshot.meta, ids);
}

/** A write that fails throws a `Fault` which names the cause, and leaves what was stored before as it was. */
export class SnapshotWriter {
  /** Absolute. */
  readonly dir: string;
  readonly #meta: SnapshotMeta;
  readonly #sourceFiles: SourceFiles = new Map();
  #cache: CacheBuilder | undefined;
  readonly #folders = new Set<string>();
  readonly #sharedFiles = new Set<string>();
  /** Eval ids by their lower-case form, since some file systems ignore case. */
  readonly #owners = new Map<string, string>();

  constructor(dir: string, meta: SnapshotMeta, storedIds: string[] = []) {
    this.dir = dir;
    this.#meta = meta;
    for (const id of storedIds) this.#evalDir(id);
  }

  /** Returns the result as stored. Writing an attempt again replaces it. */
  write(result: StoredResult, evidence: WritableEvidence): StoredResult {
    const { experimentId, startedAt: snapshotStartedAt } = this.#meta;
    const { id: evalId, attempt } = result;
    const stored: StoredResult = {
      ...toStorable(result).value,
      locator: result.locator ?? encodeAttemptLocator({ experimentId, snapshotStartedAt, evalId, attempt }),
      hasEvents: evidence.events.length > 0,
      hasTrace: Boolean(evidence.trace?.length),
      hasSources: evidence.sources.length > 0,
    };
    delete stored.artifactBase;
    writingTo(this.dir, () => this.place(stored, toEvidenceFiles(evidence, this.#sourceFiles)));
    return stored;
  }

  /** Lists an earlier attempt of the same results root in this snapshot. Its evidence stays where it is. */
  carry(attempt: StoredAttempt): StoredResult {
    const stored = { ...redactDeep(attempt.result), artifactBase: attempt.result.artifactBase ?? attempt.path };
    writingTo(this.dir, () => this.place(stored));
    return stored;
  }

  /** Stores files as they are. `result.json` comes last, and no reader looks at a folder without one. */
  place(result: StoredResult, files?: EvidenceFiles): void {
    for (const [path, content] of files?.shared ?? []) this.#share(path, content);
    const folder = `${this.#evalDir(result.id)}/a${result.attempt}`;
    const dir = `${this.dir}/${folder}`;
    const isNew = makeFolder(dir, this.#folders);
    const writeAll = (writeEvidence: (path: string, content: string | Uint8Array) => void): void => {
      for (const [name, content] of files?.own ?? []) {
        if (name.includes("/")) mkdirSync(dirname(`${dir}/${name}`), { recursive: true });
        writeEvidence(`${dir}/${name}`, content);
      }
      writeAtomically(`${dir}/${RESULT_FILE}`, indented(result));
    };
    if (isNew) removingOnFailure(dir, () => writeAll(writeFileSync));
    else writeAll(writeAtomically);
    this.#cache?.add(folder, result);
  }

  finish(final: Pick<SnapshotMeta, "completedAt" | "name"> = {}): void {
    const { completedAt = new Date().toISOString(), name = this.#meta.name } = final;
    writingTo(this.dir, () => writeMeta(this.dir, { ...this.#meta, name, completedAt }));
    this.#cache?.save();
  }

  /** Call it before the first write. A large snapshot then gets its readers' cache when it is finished. */
  expect(attempts: number): void {
    if (attempts >= WORTH_CACHING) this.#cache = new CacheBuilder(this.dir);
  }

  #evalDir(id: string): string {
    const owner = this.#owners.get(id.toLowerCase()) ?? id;
    this.#owners.set(id.toLowerCase(), owner);
    return owner === id ? evalDirOf(id) : hashedName(id);
  }

  #share(path: string, content: string | Uint8Array): void {
    if (this.#sharedFiles.has(path)) return;
    makeFolder(dirname(join(this.dir, path)), this.#folders);
    writeAtomically(join(this.dir, path), content);
    this.#sharedFiles.add(path);
  }
}

function writeMeta(dir: string, meta: SnapshotMeta): void {
  writeAtomically(join(dir, SNAPSHOT_FILE), indented({ format: RESULTS_FORMAT, ...meta }));
}

function removingOnFailure(dir: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    rmSync(dir, { recursive: true, force: true });
    throw error;
  }
}

/**
 * True when the folder is new. `known` holds the parents that exist. The `recursive` option would take more system
 * calls, and would report a read-only disk as a missing folder.
 */
function makeFolder(path: string, known: Set<string>): boolean {
  const parent = dirname(path);
  if (!known.has(parent) && (known.has(dirname(parent)) || !existsSync(parent))) makeFolder(parent, known);
  known.add(parent);
  try {
    mkdirSync(path);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}
