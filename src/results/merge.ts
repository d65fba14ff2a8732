import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { groupBy } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { hashValue } from "../core/hash.ts";
import { compareText } from "../core/json.ts";
import { placeKey } from "./current.ts";
import { shown, writingTo } from "./disk.ts";
import type { SnapshotMeta, StoredPlan, Warn } from "./format.ts";
import { experimentDirOf, snapshotDirOf } from "./layout.ts";
import { sequenceAmong } from "./merge-order.ts";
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
  plan: StoredPlan | undefined;
}

/** What goes into a new snapshot folder of that name. */
interface NewSnapshot extends Omit<Source, "snapshot"> {
  name: string;
  meta: SnapshotMeta;
}

/** The shards of one run become one snapshot for each experiment. Other snapshots are copied as they are. */
export async function mergeResults(root: string, dirs: readonly string[], warn: Warn): Promise<Merged> {
  const sources = dirs.flatMap((dir) => sourcesIn(open(dir, warn)));
  const given = sources.filter(({ snapshot }) => shardOf(snapshot));
  requireOneRun(given);
  const shards = newestOfEach([...given, ...ownShards(root, given, warn)], warn);
  const merged: Merged = { snapshots: [], missingShards: [], incompleteShards: [] };
  const plain = sources.filter((source) => !shardOf(source.snapshot));
  for (const folder of groupBy(plain, ({ snapshot }) => snapshot.root).values())
    merged.snapshots.push(...(await copyInOrder(root, folder)));
  const missing = missingShards(shards);
  for (const group of groupBy(shards, ({ snapshot }) => snapshot.meta.experimentId).values()) {
    const joined = await joinShards(root, group, missing.length === 0 && group.every(isComplete));
    merged.snapshots.push({ ...joined, isJoined: true });
  }
  const incomplete = shards.filter((shard) => !isComplete(shard)).map(({ snapshot }) => labelOf(snapshot));
  return { ...merged, missingShards: missing, incompleteShards: [...new Set(incomplete)] };
}

/** `sources` are of one folder, and newest first. */
async function copyInOrder(root: string, sources: Source[]): Promise<MergedSnapshot[]> {
  const copies: MergedSnapshot[] = [];
  for (const source of sources.toReversed()) {
    const { snapshot, attempts } = source;
    // A part gets a name of its own, so that more of it can be merged later.
    const isWhole = isComplete(source);
    const prefix = isWhole || snapshot.root === resolve(root) ? "" : `0-part-${padded(attempts.length)}-`;
    const meta = isWhole ? snapshot.meta : { ...snapshot.meta, completedAt: undefined };
    const incoming = { ...source, name: prefix + basename(snapshot.dir), meta };
    copies.unshift(await install(root, incoming, (store) => sequenceAmong(store.snapshots, meta, copies[0]?.dir)));
  }
  return copies;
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
    .map((snapshot) => sourceOf(store, snapshot));
}

function sourceOf(store: Store, snapshot: StoredSnapshot): Source {
  return { snapshot, attempts: store.attemptsIn(snapshot), plan: store.storedPlanOf(snapshot) };
}

/** The project that merges may have run a shard itself. */
function ownShards(root: string, [first]: Source[], warn: Warn): Source[] {
  if (!first) return [];
  const store = openStore(root, warn);
  const wanted = shardOf(first.snapshot);
  return store.snapshots
    .filter((snapshot) => shardOf(snapshot)?.plan === wanted?.plan && shardOf(snapshot)?.count === wanted?.count)
    .map((snapshot) => sourceOf(store, snapshot));
}

/** A shard that was run twice counts once, as its later run, with what only the earlier one finished. */
function newestOfEach(shards: Source[], warn: Warn): Source[] {
  // Each folder's are in its own order already. Between folders there is only the clock to go by.
  const folders = [...groupBy(shards, ({ snapshot }) => snapshot.root).values()];
  const startOf = ([newest]: Source[]): string => newest?.snapshot.meta.startedAt ?? "";
  const newestFirst = folders.sort((a, b) => compareText(startOf(b), startOf(a))).flat();
  const byExperiment = groupBy(newestFirst, ({ snapshot }) => snapshot.meta.experimentId);
  const current = [...byExperiment.values()].flatMap((group) => withoutOutOfDate(group, warn));
  const keyOf = ({ snapshot }: Source): string => hashValue([snapshot.meta.experimentId, shardOf(snapshot)]);
  return [...groupBy(current, keyOf).values()].flatMap((runs) =>
    runs.slice(0, 1).map((newest) => ({ ...newest, attempts: runs.flatMap(({ attempts }) => attempts) })),
  );
}

/**
 * Shards are matched by the inputs that are known beforehand, so an earlier one may have read other files. An attempt is
 * left out if a later shard found it out of date, or read one of its files with other contents. `shards` are newest first.
 */
function withoutOutOfDate(shards: Source[], warn: Warn): Source[] {
  const outOfDate = new Set<string | undefined>();
  const hashes = new Map<string, string>();
  const readsOf = ({ result: { inputs } }: StoredAttempt): [string, string][] =>
    Object.entries({ ...inputs?.files, ...inputs?.agentFiles });
  const differs = ([key, hash]: [string, string]): boolean => hashes.has(key) && hashes.get(key) !== hash;
  return shards.map((shard) => {
    const attempts = shard.attempts.filter((each) => !outOfDate.has(each.locator) && !readsOf(each).some(differs));
    const [file] = shard.attempts.flatMap(readsOf).find(differs) ?? [];
    if (file !== undefined) {
      const which = `shard ${labelOf(shard.snapshot)} in ${shown(shard.snapshot.dir)}`;
      warn(`${file} has changed since ${which} ran, so the attempts that read it there are left out`);
    }
    for (const [key, hash] of attempts.flatMap(readsOf)) hashes.set(key, hash);
    // Under `cache: false`, a plan calls the other shards' attempts out of date though nothing has changed.
    for (const place of shard.plan?.places ?? [])
      if (place.action !== "other-shard" || place.replayable) outOfDate.add(place.outOfDate);
    return { ...shard, attempts };
  });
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
    ({ result }) => placeKey(result.id, result.attempt),
  );
  const attempts = [...places.values()].flatMap((copies) => copies.slice(0, 1)).sort(byPlace);
  const meta = metas.reduce((joined, next) => ({
    ...joined,
    publish: next.publish?.redaction === "applied" ? joined.publish : undefined,
    completedAt: (next.completedAt ?? "") > (joined.completedAt ?? "") ? next.completedAt : joined.completedAt,
  }));
  const selectedEvalIds = [...new Set(metas.flatMap(({ experiment }) => experiment?.selectedEvalIds ?? []))];
  const experiment = meta.experiment && { ...meta.experiment, selectedEvalIds, shard: undefined };
  const suffix = `merged-${padded(attempts.length + Number(isWhole))}-${hashValue(attempts.map(({ locator }) => locator)).slice(0, 8)}`;
  const completedAt = isWhole ? meta.completedAt : undefined;
  const incoming = {
    name: snapshotDirOf(meta.startedAt, suffix),
    meta: { ...meta, experiment, completedAt },
    attempts,
    plan: joinPlans(shards, attempts),
  };
  // The shards are a run that ends here, whatever their machines' clocks say.
  return install(root, incoming, (store) => store.nextSequence());
}

/** Each shard's plan has every place of the run, and says which are its own. */
function joinPlans(shards: Source[], attempts: StoredAttempt[]): StoredPlan | undefined {
  const plan = shards[0]?.plan;
  const held = new Map(attempts.map((each) => [placeKey(each.result.id, each.result.attempt), each]));
  const own = shards.flatMap((shard) => shard.plan?.places.filter(({ action }) => action !== "other-shard") ?? []);
  const owned = new Map(own.map((place) => [placeKey(place.eval, place.attempt), place]));
  const places = plan?.places.map((place) => {
    const key = placeKey(place.eval, place.attempt);
    return { ...(owned.get(key) ?? { ...place, action: "run" as const }), locator: held.get(key)?.locator };
  });
  return plan && places && { ...plan, places };
}

async function install(
  root: string,
  incoming: NewSnapshot,
  sequenceIn: (store: Store) => number | undefined,
): Promise<MergedSnapshot> {
  const { experimentId } = incoming.meta;
  const store = openStore(root, () => {});
  const wanted = resolve(root, experimentDirOf(experimentId), incoming.name);
  const dir = existsSync(wanted) ? wanted : (fullerCopyOf(incoming, store)?.dir ?? wanted);
  const isNew = !existsSync(dir);
  if (isNew) await build(root, dir, { ...incoming, meta: { ...incoming.meta, sequence: sequenceIn(store) } });
  const { attempts, missing } = openStore(dir, () => {}).current(experimentId);
  return { experimentId, dir, attempts: attempts.length, missing: missing.length, isNew };
}

/** A snapshot of the same run that already holds these attempts. A partial copy must not hide it by being newer. */
function fullerCopyOf({ meta, attempts }: NewSnapshot, store: Store): StoredSnapshot | undefined {
  if (meta.completedAt !== undefined) return undefined;
  const isOfSameRun = ({ dir, meta: { startedAt, experiment } }: StoredSnapshot): boolean =>
    !experiment?.shard &&
    (startedAt === meta.startedAt || (basename(dir).includes("-merged-") && startedAt > meta.startedAt));
  return store
    .snapshotsOf(meta.experimentId)
    .filter(isOfSameRun)
    .find((snapshot) => {
      const held = new Set(store.attemptsIn(snapshot).map(({ locator }) => locator));
      return attempts.every(({ locator }) => held.has(locator));
    });
}

/** Builds the snapshot aside and moves it into place, so that it is there whole or not at all. */
async function build(root: string, dir: string, { name, meta, attempts, plan }: NewSnapshot): Promise<void> {
  const scratch = writingTo(root, () => {
    mkdirSync(dirname(dir), { recursive: true });
    return mkdtempSync(join(root, ".merge-"));
  });
  try {
    const writer = createSnapshot(join(scratch, "partial", name), { ...meta, attemptCount: attempts.length }, plan);
    for (const attempt of attempts) writer.place({ ...attempt.result, artifactBase: undefined }, await attempt.files());
    writingTo(dir, () => renameSync(writer.dir, dir));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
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
