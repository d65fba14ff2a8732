import { constants, lstatSync, readFileSync, realpathSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { codeOf, messageOf } from "../core/errors.ts";
import { compareText, isRecord } from "../core/json.ts";
import type { StoredResult } from "../core/result.ts";
import { isWithin } from "../core/files.ts";
import { isAbsent, shown, subfoldersOf } from "./disk.ts";
import { PLAN_FILE, RESULT_FILE, RESULTS_FORMAT, RESULTS_SCHEMA_VERSION, SNAPSHOT_FILE } from "./format.ts";
import type { Producer, SkippedDir, SnapshotMeta, StoredPlan, Warn } from "./format.ts";
import { ATTEMPT_FOLDER } from "./layout.ts";
import { encodeAttemptLocator } from "./locator.ts";
import { checkMeta, checkPlan, checkResult } from "./schemas.ts";
import { StoredAttempt, type StoredSnapshot } from "./stored-attempt.ts";

// Node takes flags as a number too, which its types leave out.
const WITHOUT_FOLLOWING = { encoding: "utf8", flag: constants.O_RDONLY | constants.O_NOFOLLOW } as unknown as "utf8";

export type SnapshotClass =
  | { kind: "ok"; meta: SnapshotMeta }
  | { kind: "incompatible"; schemaVersion: number; producer?: Producer }
  | { kind: "malformed"; detail: string }
  | { kind: "not-a-report" };

/** Says what the parsed content of a `snapshot.json` is. */
export function classifySnapshot(content: unknown): SnapshotClass {
  if (!isRecord(content)) return { kind: "malformed", detail: "it is not a JSON object" };
  const { format, ...meta } = content;
  if (format !== RESULTS_FORMAT) return { kind: "not-a-report" };
  const { schemaVersion, producer } = meta;
  if (typeof schemaVersion !== "number") return { kind: "malformed", detail: "it has no schemaVersion" };
  if (schemaVersion !== RESULTS_SCHEMA_VERSION)
    return { kind: "incompatible", schemaVersion, producer: toProducer(producer) };
  try {
    return { kind: "ok", meta: checkMeta(meta) };
  } catch (error) {
    return { kind: "malformed", detail: describeDamage(error) };
  }
}

function toProducer(value: unknown): Producer | undefined {
  if (!isRecord(value) || typeof value.name !== "string") return undefined;
  return { name: value.name, ...(typeof value.version === "string" && { version: value.version }) };
}

/** Undefined for a folder that is not ours. Both paths are absolute. */
export function readSnapshot(root: string, dir: string): StoredSnapshot | SkippedDir | undefined {
  let found: SnapshotClass;
  try {
    found = classifySnapshot(readJsonWithin(root, join(dir, SNAPSHOT_FILE)));
  } catch (error) {
    if (!isAbsent(error)) return { dir, reason: "malformed", detail: describeDamage(error) };
    const wasSnapshot = /\d{4}-\d\d-\d\dT[^/\\]+$/.test(dir) && subfoldersOf(dir).length > 0;
    return wasSnapshot ? { dir, reason: "incomplete", detail: "it is missing" } : undefined;
  }
  if (found.kind === "not-a-report") return undefined;
  if (found.kind === "malformed") return { dir, reason: "malformed", detail: found.detail };
  if (found.kind === "incompatible") {
    return { dir, reason: "incompatible-version", schemaVersion: found.schemaVersion, producer: found.producer };
  }
  return { root, dir, path: relative(root, dir).replaceAll(sep, "/"), meta: found.meta, damaged: new Set() };
}

/** Folders are listed without following links, so only the file itself could lead out of the root. That is refused. */
export function readJsonWithin(root: string, file: string): unknown {
  try {
    return JSON.parse(readFileSync(file, WITHOUT_FOLLOWING));
  } catch (error) {
    if (codeOf(error) !== "ELOOP") throw error;
    const target = realpathSync(file);
    if (!isWithin(realpathSync(root), target)) throw new Error("it leads out of the results folder");
    return JSON.parse(readFileSync(target, "utf8"));
  }
}

export function describeSkip({ dir, reason, schemaVersion, producer, detail }: SkippedDir): string {
  if (reason !== "incompatible-version")
    return `skipped a snapshot: cannot read ${shown(join(dir, SNAPSHOT_FILE))} (${detail})`;
  const writer = producer ? [producer.name, producer.version].filter(Boolean).join(" ") : "an unknown program";
  return `skipped ${shown(dir)}: ${writer} wrote it in schema version ${schemaVersion}, and this niceeval reads version ${RESULTS_SCHEMA_VERSION}`;
}

/** Undefined for a snapshot that has none, and for a damaged one, which also warns. */
export function readPlan({ root, dir }: Pick<StoredSnapshot, "root" | "dir">, warn: Warn): StoredPlan | undefined {
  const file = join(dir, PLAN_FILE);
  try {
    return checkPlan(readJsonWithin(root, file));
  } catch (error) {
    if (!isAbsent(error)) warn(`cannot read ${shown(file)} (${describeDamage(error)})`);
    return undefined;
  }
}

/** In order of eval and attempt. A damaged one is named in a warning, and added to the snapshot's `damaged`. */
export function readAttempts(snapshot: StoredSnapshot, warn: Warn): StoredAttempt[] {
  const attempts: StoredAttempt[] = [];
  const visit = (folder: string): void => {
    for (const name of subfoldersOf(`${snapshot.dir}/${folder}`)) {
      const attempt = ATTEMPT_FOLDER.test(name) ? readAttempt(snapshot, folder + name, warn) : undefined;
      if (attempt) attempts.push(attempt);
      else visit(`${folder}${name}/`);
    }
  };
  visit("");
  return attempts.sort(byPlace);
}

/** Whether these attempts are all that it will ever hold. One that is being copied or downloaded lacks some. */
export function isSettled({ meta, damaged }: StoredSnapshot, attempts: readonly StoredAttempt[]): boolean {
  return meta.completedAt !== undefined && damaged.size === 0 && attempts.length >= (meta.attemptCount ?? 0);
}

/** When each result in a snapshot's folder was last written, damaged ones too. It reads none of them. */
export function resultStampsIn(dir: string): number[] {
  return subfoldersOf(dir).flatMap((name) => {
    const stats = ATTEMPT_FOLDER.test(name) && lstatSync(`${dir}/${name}/${RESULT_FILE}`, { throwIfNoEntry: false });
    return stats ? stats.ctimeMs : resultStampsIn(`${dir}/${name}`);
  });
}

function readAttempt(snapshot: StoredSnapshot, folder: string, warn: Warn): StoredAttempt | undefined {
  const file = `${snapshot.dir}/${folder}/${RESULT_FILE}`;
  try {
    const result = checkResult(readJsonWithin(snapshot.root, file));
    const { experimentId, startedAt: snapshotStartedAt } = snapshot.meta;
    result.locator ??= encodeAttemptLocator({
      experimentId,
      snapshotStartedAt,
      evalId: result.id,
      attempt: result.attempt,
    });
    return new StoredAttempt(snapshot, folder, result, result.locator, warn);
  } catch (error) {
    if (isAbsent(error) || snapshot.damaged.has(folder)) return undefined;
    snapshot.damaged.add(folder);
    warn(`cannot read ${shown(file)} (${describeDamage(error)}), so its snapshot counts as incomplete`);
    return undefined;
  }
}

export function byPlace({ result: a }: { result: StoredResult }, { result: b }: { result: StoredResult }): number {
  return compareText(a.id, b.id) || a.attempt - b.attempt;
}

export const newestSnapshotFirst = (a: StoredSnapshot, b: StoredSnapshot): number =>
  newestFirst({ ...a.meta, dir: a.dir }, { ...b.meta, dir: b.dir });

type Ordered = Pick<SnapshotMeta, "sequence" | "startedAt"> & { dir: string };

/** The clock only breaks ties: between runs that began together, and among snapshots that have no sequence. */
export function newestFirst(a: Ordered, b: Ordered): number {
  return (b.sequence ?? 0) - (a.sequence ?? 0) || compareText(b.startedAt, a.startedAt) || compareText(b.dir, a.dir);
}

function describeDamage(error: unknown): string {
  return error instanceof SyntaxError ? "it is cut short or is not JSON" : messageOf(error).replace(/\s+/g, " ");
}
