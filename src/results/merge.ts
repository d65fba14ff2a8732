import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { groupBy } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { hashValue } from "../core/hash.ts";
import { compareText } from "../core/json.ts";
import { shown, writingTo } from "./disk.ts";
import type { SnapshotMeta, Warn } from "./format.ts";
import { experimentDirOf, snapshotDirOf } from "./layout.ts";
import { missingFrom } from "./sides.ts";
import { byPlace, isSettled } from "./snapshot-reader.ts";
import { createSnapshot } from "./snapshot-writer.ts";
import { openStore, type Store } from "./store.ts";
import type { StoredAttempt, StoredSnapshot } from "./stored-attempt.ts";

export interface MergedSnapshot {
  experimentId: string;
  dir: string;
  attempts: number;
  /** Planned attempts with no result. */
  missing: number;
  isNew: boolean;
  /** It was made from shards. */
  isJoined?: true;
}

export interface Merged {
  snapshots: MergedSnapshot[];
  /** Such as `2/3`. */
  missingShards: string[];
  /** Shards that were interrupted, or hold a damaged result. */
  incompleteShards: string[];
}

interface Source {
  snapshot: StoredSnapshot;
  attempts: StoredAttempt[];
}

/** The shards of one run become one snapshot for each experiment. Other snapshots are copied as they are. */
export async function mergeResults(root: string, dirs: readonly string[], warn: Warn): Promise<Merged> {
  const sources = dirs.flatMap((dir) => sourcesIn(open(dir, warn)));
  const given = sources.filter(({ snapshot }) => shardOf(snapshot));
  requireOneRun(given);
  const shards = newestOfEach([...given, ...ownShards(root, given, warn)]);
  const merged: Merged = { snapshots: [], missingShards: [], incompleteShards: [] };
  for (const { snapshot, attempts } of sources.filter((source) => !shardOf(source.snapshot))) {
    // A part gets a name of its own, which sorts as older, so that more of it can be merged later.
    const isWhole = isComplete({ snapshot, attempts });
    const prefix = isWhole || snapshot.root === resolve(root) ? "" : `0-part-${padded(attempts.length)}-`;
    const name = prefix + basename(snapshot.dir);
    const meta = isWhole ? snapshot.meta : { ...snapshot.meta, completedAt: undefined };
    merged.snapshots.push(await install(root, name, meta, attempts));
  }
  const missing = missingShards(shards);
  for (const group of groupBy(shards, ({ snapshot }) => snapshot.meta.experimentId).values()) {
    const joined = await joinShards(root, group, missing.length === 0 && group.every(isComplete));
    merged.snapshots.push({ ...joined, isJoined: true });
  }
  const incomplete = shards.filter((shard) => !isComplete(shard)).map(({ snapshot }) => labelOf(snapshot));
  return { ...merged, missingShards: missing, incompleteShards: [...new Set(incomplete)] };
}

function open(dir: string, warn: Warn): Store {
  const store = openStore(dir, warn);
  if (store.snapshots.length > 0) return store;
  const problem = existsSync(dir) ? "holds no readable results" : "does not exist";
  throw new UsageError(`${dir} ${problem}`, "Name a .niceeval folder, or a copy of one. Nothing was merged.");
}

/** A folder whose newest run is a shard gives only that run: the rest is history that it was started with. */
function sourcesIn(store: Store): Source[] {
  const plan = store.snapshots[0] && shardOf(store.snapshots[0])?.plan;
  return store.snapshots
    .filter((snapshot) => shardOf(snapshot)?.plan === plan)
    .map((snapshot) => ({ snapshot, attempts: store.attemptsIn(snapshot) }));
}

/** The project that merges may have run a shard itself. */
function ownShards(root: string, [first]: Source[], warn: Warn): Source[] {
  if (!first) return [];
  const store = openStore(root, warn);
  const wanted = shardOf(first.snapshot);
  return store.snapshots
    .filter((snapshot) => shardOf(snapshot)?.plan === wanted?.plan && shardOf(snapshot)?.count === wanted?.count)
    .map((snapshot) => ({ snapshot, attempts: store.attemptsIn(snapshot) }));
}

/** A shard that was run twice counts once, as its later run, with what only the earlier one finished. */
function newestOfEach(shards: Source[]): Source[] {
  const newestFirst = shards.toSorted((a, b) => compareText(b.snapshot.meta.startedAt, a.snapshot.meta.startedAt));
  const keyOf = ({ snapshot }: Source): string => hashValue([snapshot.meta.experimentId, shardOf(snapshot)]);
  return [...groupBy(newestFirst, keyOf).values()].flatMap((runs) =>
    runs.slice(0, 1).map(({ snapshot }) => ({ snapshot, attempts: runs.flatMap(({ attempts }) => attempts) })),
  );
}

function requireOneRun(shards: Source[]): void {
  const plans = groupBy(shards, ({ snapshot }) => `${shardOf(snapshot)?.plan}/${shardOf(snapshot)?.count}`);
  if (plans.size <= 1) return;
  const describe = (group: Source[]): string =>
    [...new Set(group.map(({ snapshot }) => `shard ${labelOf(snapshot)} in ${shown(snapshot.root)}`))].join(", ");
  throw new UsageError(
    `these shards are not of one run, since their inputs or selections differ: ${[...plans.values()].map(describe).join("; against ")}`,
    "Run every shard from the same commit, with the same arguments. Nothing was merged.",
  );
}

function missingShards(shards: Source[]): string[] {
  const count = (shards[0] && shardOf(shards[0].snapshot)?.count) ?? 0;
  const present = new Set(shards.map(({ snapshot }) => labelOf(snapshot)));
  return Array.from({ length: count }, (_, index) => `${index + 1}/${count}`).filter((label) => !present.has(label));
}

/** `shards` are newest first. The folder's name follows from the content, so merging again finds it there. */
function joinShards(root: string, shards: Source[], isWhole: boolean): Promise<MergedSnapshot> {
  const metas = shards.map(({ snapshot }) => snapshot.meta);
  const places = groupBy(
    shards.flatMap(({ attempts }) => attempts),
    ({ result }) => `${result.attempt} ${result.id}`,
  );
  const attempts = [...places.values()].flatMap((copies) => copies.slice(0, 1)).sort(byPlace);
  const meta = metas.reduce((joined, next) => ({
    ...joined,
    publish: next.publish?.redaction === "applied" ? joined.publish : undefined,
    completedAt: (next.completedAt ?? "") > (joined.completedAt ?? "") ? next.completedAt : joined.completedAt,
  }));
  const selectedEvalIds = [...new Set(metas.flatMap(({ experiment }) => experiment?.selectedEvalIds ?? []))];
  const experiment = meta.experiment && { ...meta.experiment, selectedEvalIds, shard: undefined };
  // Of two merges with one start time, the fuller sorts as the newer.
  const suffix = `merged-${padded(attempts.length + Number(isWhole))}-${hashValue(attempts.map(({ locator }) => locator)).slice(0, 8)}`;
  const completedAt = isWhole ? meta.completedAt : undefined;
  return install(root, snapshotDirOf(meta.startedAt, suffix), { ...meta, experiment, completedAt }, attempts);
}

/** Builds the snapshot aside and moves it into place, so that it is there whole or not at all. */
async function install(
  root: string,
  name: string,
  meta: SnapshotMeta,
  attempts: StoredAttempt[],
): Promise<MergedSnapshot> {
  const dir = resolve(root, experimentDirOf(meta.experimentId), name);
  const missing = missingFrom(
    meta.experiment,
    attempts.map(({ result }) => result),
  ).length;
  const outcome = { experimentId: meta.experimentId, dir, attempts: attempts.length, missing, isNew: !existsSync(dir) };
  if (!outcome.isNew) return outcome;
  const scratch = writingTo(root, () => {
    mkdirSync(dirname(dir), { recursive: true });
    return mkdtempSync(join(root, ".merge-"));
  });
  try {
    const writer = createSnapshot(join(scratch, "partial", name), { ...meta, attemptCount: attempts.length });
    for (const attempt of attempts) {
      const files = await attempt.files();
      writingTo(dir, () => writer.place({ ...attempt.result, artifactBase: undefined }, files));
    }
    writingTo(dir, () => renameSync(writer.dir, dir));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return outcome;
}

function padded(count: number): string {
  return String(count).padStart(7, "0");
}

function isComplete({ snapshot, attempts }: Source): boolean {
  return isSettled(snapshot, attempts);
}

function shardOf({ meta }: StoredSnapshot): { index: number; count: number; plan: string } | undefined {
  return meta.experiment?.shard;
}

function labelOf(snapshot: StoredSnapshot): string {
  return `${shardOf(snapshot)?.index}/${shardOf(snapshot)?.count}`;
}
