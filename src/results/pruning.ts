// Deletes old snapshots, but none whose loss would change the current results.
import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { groupBy, memoized } from "../core/collections.ts";
import { isWithin, writeAtomically } from "../core/files.ts";
import { fieldsOf, parseJson } from "../core/wire.ts";
import { indented, subfoldersOf } from "./disk.ts";
import { failedEvals } from "./failed.ts";
import { artifactFileOf, BLOBS_DIR, SNAPSHOT_FILE, SOURCES_DIR, TURNS_FILE } from "./format.ts";
import { Store } from "./store.ts";
import type { StoredSnapshot } from "./stored-attempt.ts";

/**
 * What is left of a deleted snapshot while later ones point to evidence in it. Readers pass over a format that is not
 * theirs. Keeping the whole snapshot would also keep those that it points to, and in the end nearly all.
 */
const DELETED_SNAPSHOT = {
  format: "niceeval.evidence",
  note: "This snapshot was deleted. Later ones use the evidence here.",
};

/** A snapshot is old if it is so by each limit that is given. */
export interface Limits {
  /** How many of each experiment's newest snapshots stay. Its retries are counted apart. */
  keep?: number;
  olderThanMs?: number;
}

export interface Pruning {
  doomed: StoredSnapshot[];
  /** Old, but something that stays needs them. */
  needed: StoredSnapshot[];
  /** The attempt folders that the remaining results point to. */
  evidence: string[];
}

/** `pinned` are the locators of attempts that something outside the snapshots names. It changes nothing. */
export function planPruning(store: Store, limits: Limits, pinned: readonly string[]): Pruning {
  const old = oldSnapshots(store, limits);
  const linksOf = memoized((snapshot: StoredSnapshot) => linksIn(store, snapshot));
  const before = memoized((experimentId: string) => currentStateOf(store.root, store.snapshots, experimentId));
  let remaining = store.snapshots;

  function canGo(group: StoredSnapshot[], rest: StoredSnapshot[]): boolean {
    const links = rest.map(linksOf);
    const held = new Set(links.flatMap(({ holds }) => holds));
    const named = new Set([...pinned, ...links.flatMap(({ names }) => names)]);
    const isNamed = (snapshot: StoredSnapshot): boolean =>
      named.has(snapshot.dir) || linksOf(snapshot).holds.some((locator) => named.has(locator) && !held.has(locator));
    const experimentIds = [...new Set(group.map(({ meta }) => meta.experimentId))];
    return !group.some(isNamed) && experimentIds.every((id) => currentStateOf(store.root, rest, id) === before(id));
  }

  // Newest first, since a snapshot needs only older ones. Most can go, so they are tried together.
  function drop(group: StoredSnapshot[]): void {
    const gone = new Set(group);
    const rest = remaining.filter((snapshot) => !gone.has(snapshot));
    const half = Math.floor(group.length / 2);
    if (canGo(group, rest)) remaining = rest;
    else if (half > 0) [group.slice(0, half), group.slice(half)].forEach(drop);
  }

  drop(old);
  const stays = new Set(remaining);
  return {
    doomed: old.filter((snapshot) => !stays.has(snapshot)),
    needed: old.filter((snapshot) => stays.has(snapshot)),
    evidence: [...new Set(remaining.flatMap((snapshot) => linksOf(snapshot).evidence))],
  };
}

function oldSnapshots({ snapshots }: Store, { keep = 0, olderThanMs }: Limits): StoredSnapshot[] {
  const series = groupBy(snapshots, ({ meta }) => `${meta.experiment?.retry === true} ${meta.experimentId}`);
  const newest = new Set([...series.values()].flatMap((own) => own.slice(0, keep)));
  const isAged = ({ meta }: StoredSnapshot): boolean =>
    olderThanMs === undefined || Date.now() - Date.parse(meta.startedAt) > olderThanMs;
  return snapshots.filter((snapshot) => !newest.has(snapshot) && isAged(snapshot));
}

interface Links {
  /** The locators of its attempts. */
  holds: string[];
  /** The originals of its replays, and the baseline that it stopped on: locators, and a snapshot's folder. */
  names: string[];
  evidence: string[];
}

function linksIn(store: Store, snapshot: StoredSnapshot): Links {
  const attempts = store.attemptsIn(snapshot);
  const { baseline, attempts: measured = [] } = store.storedPlanOf(snapshot)?.stop?.rule ?? {};
  return {
    holds: attempts.map(({ locator }) => locator),
    names: [
      ...attempts.flatMap(({ result }) => result.replayOf ?? []),
      ...measured.flatMap((each) => each.split(" ", 1)),
      ...(baseline ? [resolve(baseline), dirname(resolve(baseline))] : []),
    ],
    evidence: attempts.flatMap(({ result: { artifactBase } }) =>
      artifactBase ? resolve(store.root, ...artifactBase.split(/[/\\]/)) : [],
    ),
  };
}

/** All that `show`, the next run and `--failed` would find of an experiment. Using their own code keeps pruning from having rules of its own. */
function currentStateOf(root: string, snapshots: StoredSnapshot[], experimentId: string): string {
  const dirs = snapshots.filter(({ meta }) => meta.experimentId === experimentId).map(({ dir }) => dir);
  const store = new Store(root, dirs, () => {}, false);
  const { attempts, ...gaps } = store.current(experimentId);
  const found = [...attempts, ...store.outOfDateIn(experimentId, gaps.missing)];
  return JSON.stringify([
    store.snapshotsOf(experimentId)[0]?.path,
    found.map(({ path }) => path),
    gaps,
    [...failedEvals(store, experimentId)].sort(),
  ]);
}

/** Each snapshot goes in one step, so a crash leaves no part of one to be read. The next call frees its space. */
export function prune(root: string, { doomed, evidence }: Pruning): void {
  for (const { dir } of doomed) writeAtomically(join(dir, SNAPSHOT_FILE), indented(DELETED_SNAPSHOT));
  for (const parent of subfoldersOf(root).map((name) => join(root, name))) {
    const deleted = subfoldersOf(parent)
      .map((name) => join(parent, name))
      .filter(isDeletedSnapshot);
    for (const dir of deleted)
      keepOnlyEvidence(
        dir,
        evidence.filter((folder) => isWithin(dir, folder)),
      );
    if (deleted.length > 0 && readdirSync(parent).length === 0) rmdirSync(parent);
  }
}

function isDeletedSnapshot(dir: string): boolean {
  return fieldsOf(parseJson(textOf(join(dir, SNAPSHOT_FILE)))).format === DELETED_SNAPSHOT.format;
}

/** Removes all but these attempt folders, and the sources and blobs that they share. */
function keepOnlyEvidence(dir: string, folders: string[]): void {
  const lists = folders.flatMap((folder) => [TURNS_FILE, artifactFileOf("sources")].map((name) => join(folder, name)));
  // Whatever looks like a hash counts, so that a list that is damaged loses nothing more.
  const hashes = new Set(lists.flatMap((file) => textOf(file).match(/\b[\da-f]{64}\b/g) ?? []));
  const shared = [...hashes].flatMap((hash) => [join(dir, BLOBS_DIR, hash), join(dir, SOURCES_DIR, `${hash}.json`)]);
  removeAllBut(dir, new Set([join(dir, SNAPSHOT_FILE), ...folders, ...shared]));
  if (folders.length === 0) rmSync(dir, { recursive: true });
}

function removeAllBut(dir: string, kept: ReadonlySet<string>): void {
  for (const entry of readdirSync(dir, { withFileTypes: true })) {
    const path = join(dir, entry.name);
    if (kept.has(path)) continue;
    if (entry.isDirectory()) removeAllBut(path, kept);
    if (!entry.isDirectory() || readdirSync(path).length === 0) rmSync(path, { recursive: true });
  }
}

function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}
