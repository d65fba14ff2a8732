import { randomInt } from "node:crypto";
import { rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { redactDeep } from "../core/redact.ts";
import type { Diagnostic, StoredResult } from "../core/result.ts";
import { VERSION } from "../core/version.ts";
import { writeAtomically } from "../core/files.ts";
import { makeFolder, removingOnFailure, writeAttemptFolder } from "./attempt-folder.ts";
import { indented, writingTo } from "./disk.ts";
import { type EvidenceFiles, type SourceFiles, toEvidenceFiles, type WritableEvidence } from "./evidence-files.ts";
import { artifactFileOf, PLAN_FILE, RESULTS_FORMAT, RESULTS_SCHEMA_VERSION, SNAPSHOT_FILE } from "./format.ts";
import type { SnapshotHeader, SnapshotMeta, StoredPlan } from "./format.ts";
import { evalDirOf, experimentDirOf, hashedName, snapshotDirOf } from "./layout.ts";
import { encodeAttemptLocator } from "./locator.ts";
import { readAttempts, readSnapshot } from "./snapshot-reader.ts";
import { toStorable } from "./storable.ts";
import { openStore } from "./store.ts";
import type { StoredAttempt } from "./stored-attempt.ts";

/**
 * Ids and paths of the project's files are never redacted, though a password such as "postgres" may be part of one. They
 * are the names of folders anyway, and without them an attempt would not be found again.
 */
function namesOf({ id, inputs }: StoredResult): Pick<StoredResult, "id" | "inputs"> {
  return { id, inputs };
}

export function storableResult(result: StoredResult): StoredResult {
  const rest: StoredResult = Object.assign({}, result, { inputs: undefined, artifactBase: undefined });
  return Object.assign(toStorable(rest).value, namesOf(result));
}

function tooLargeToStore(file: string): Diagnostic {
  const message = `${file} would be over 512 MiB, and is not stored`;
  return { code: "evidence-cut", level: "warning", phase: "scoring.evaluate", message };
}

function storableHeader<Header extends SnapshotHeader>(header: Header): Header {
  const { experimentId, knownEvalIds, experiment } = header;
  const stored = toStorable({ ...header, experiment: experiment && { ...experiment, selectedEvalIds: [] } }).value;
  const info = stored.experiment && { ...stored.experiment, selectedEvalIds: experiment?.selectedEvalIds };
  return { ...stored, experimentId, knownEvalIds, experiment: info };
}

/** Lists an earlier attempt of the same results root in a new snapshot. Its evidence stays where it is. */
export function carried(stored: StoredAttempt, result = stored.result): StoredResult {
  return Object.assign({}, redactDeep(result), namesOf(result), {
    artifactBase: stored.result.artifactBase ?? stored.path,
  });
}

/** Starts a snapshot in a new folder under the results root. */
export function openSnapshot(
  root: string,
  header: SnapshotHeader & Partial<SnapshotMeta>,
  plan?: StoredPlan,
): SnapshotWriter {
  const suffix = randomInt(36 ** 3, 36 ** 4).toString(36);
  const dir = resolve(root, experimentDirOf(header.experimentId), snapshotDirOf(new Date().toISOString(), suffix));
  return createSnapshot(
    dir,
    {
      schemaVersion: RESULTS_SCHEMA_VERSION,
      producer: { name: "niceeval", version: VERSION },
      ...storableHeader(header),
      sequence: header.sequence ?? openStore(root, () => {}).nextSequence(),
      publish: { redaction: "applied" },
    },
    plan,
  );
}

export function createSnapshot(dir: string, meta: SnapshotMeta, plan?: StoredPlan): SnapshotWriter {
  writingTo(dir, () => {
    makeFolder(dir, new Set());
    removingOnFailure(dir, () => {
      if (plan) writeAtomically(join(dir, PLAN_FILE), JSON.stringify(plan));
      writeMeta(dir, meta);
    });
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
  readonly #folders = new Set<string>();
  readonly #written = new Set<string>();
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
    const stored = storableResult(result);
    stored.locator = result.locator ?? encodeAttemptLocator({ experimentId, snapshotStartedAt, evalId, attempt });
    const files = writingTo(this.dir, () => toEvidenceFiles(evidence, this.#sourceFiles));
    stored.hasEvents = files.own.has(artifactFileOf("events"));
    stored.hasTrace = files.own.has(artifactFileOf("trace"));
    stored.hasSources = files.own.has(artifactFileOf("sources"));
    if (files.leftOut) stored.diagnostics = [...(stored.diagnostics ?? []), ...files.leftOut.map(tooLargeToStore)];
    this.place(stored, files);
    return stored;
  }

  /** Stores files as they are. What attempts share is stored first, so that it is there before any that names it. */
  place(result: StoredResult, files?: EvidenceFiles): void {
    const folder = `${this.#evalDir(result.id)}/a${result.attempt}`;
    writingTo(this.dir, () => {
      for (const [path, content] of files?.shared ?? []) this.#share(path, content);
      writeAttemptFolder(`${this.dir}/${folder}`, files?.own ?? [], indented(result), this.#folders);
    });
    this.#written.add(folder);
  }

  remove(id: string, attempt: number): void {
    const folder = `${this.#evalDir(id)}/a${attempt}`;
    if (this.#written.delete(folder)) writingTo(this.dir, () => rmSync(join(this.dir, folder), { recursive: true }));
  }

  replacePlan(plan: StoredPlan): void {
    writingTo(this.dir, () => writeAtomically(join(this.dir, PLAN_FILE), JSON.stringify(plan)));
  }

  finish(final: Pick<SnapshotMeta, "completedAt" | "name"> = {}): void {
    const { completedAt = new Date().toISOString(), name = this.#meta.name } = final;
    writingTo(this.dir, () =>
      writeMeta(this.dir, { ...this.#meta, name, completedAt, attemptCount: this.#written.size }),
    );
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
