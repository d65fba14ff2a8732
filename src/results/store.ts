import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { compareText } from "../core/json.ts";
import { Catalog, isVoidReplay } from "./catalog.ts";
import { currentAttemptsOf, withoutRetired } from "./current.ts";
import { shown, subfoldersOf } from "./disk.ts";
import { RESULTS_DIR, type SkippedDir, SNAPSHOT_FILE, type Warn } from "./format.ts";
import { decodeAttemptLocator } from "./locator.ts";
import { readAttemptsCached, WORTH_CACHING } from "./result-cache.ts";
import { describeSkip, newestFirst, readAttempts, readSnapshot } from "./snapshot-reader.ts";
import type { StoredAttempt, StoredSnapshot } from "./stored-attempt.ts";

/** Opens a results folder, a project that has one, or one snapshot (its folder or its `snapshot.json`). */
export function openStore(path: string, warn: Warn): Store {
  const target = resolve(basename(path) === SNAPSHOT_FILE ? dirname(path) : path);
  if (existsSync(join(target, SNAPSHOT_FILE))) return new Store(resolve(target, "../.."), [target], warn, true);
  const root = existsSync(join(target, RESULTS_DIR)) ? join(target, RESULTS_DIR) : target;
  const folders = subfoldersOf(root).map((name) => join(root, name));
  const ownSnapshots = folders.filter((dir) => existsSync(join(dir, SNAPSHOT_FILE)));
  if (ownSnapshots.length > 0) return new Store(dirname(root), folders, warn, false);
  return new Store(
    root,
    folders.flatMap((dir) => subfoldersOf(dir).map((name) => join(dir, name))),
    warn,
    false,
  );
}

/** The results as they were when it was opened. Attempts are read when they are asked for. */
export class Store {
  readonly root: string;
  /** Newest first. */
  readonly snapshots: StoredSnapshot[];
  readonly skipped: SkippedDir[];
  readonly isOneSnapshot: boolean;
  readonly #warn: Warn;
  readonly #newestAttempts = new Map<StoredSnapshot, StoredAttempt[]>();
  readonly #catalogs = new Map<string, Catalog>();

  constructor(root: string, dirs: string[], warn: Warn, isOneSnapshot: boolean) {
    const warned = new Set<string>();
    this.root = root;
    this.#warn = (message) => {
      if (!warned.has(message)) warn(message);
      warned.add(message);
    };
    this.isOneSnapshot = isOneSnapshot;
    const found = dirs.flatMap((dir) => readSnapshot(root, dir) ?? []);
    const keyOf = ({ dir, meta }: StoredSnapshot): { dir: string; startedAt: string } => ({
      dir,
      startedAt: meta.startedAt,
    });
    this.snapshots = found.filter((item) => "meta" in item).sort((a, b) => newestFirst(keyOf(a), keyOf(b)));
    this.skipped = found.filter((item) => "reason" in item);
    for (const skip of this.skipped) this.#warn(describeSkip(skip));
  }

  experimentIds(): string[] {
    return [...new Set(this.snapshots.map(({ meta }) => meta.experimentId))].sort(compareText);
  }

  /** Newest first. */
  snapshotsOf(experimentId: string): StoredSnapshot[] {
    return this.snapshots.filter(({ meta }) => meta.experimentId === experimentId);
  }

  /** An experiment's newest snapshot is the one that every command reads, so only that one is cached. */
  attemptsIn(snapshot: StoredSnapshot): StoredAttempt[] {
    const newest = this.snapshots.find(({ meta }) => meta.experimentId === snapshot.meta.experimentId);
    if (snapshot !== newest) return readAttempts(snapshot, this.#warn);
    const attempts = this.#newestAttempts.get(snapshot) ?? readAttemptsCached(snapshot, this.#warn);
    this.#newestAttempts.set(snapshot, attempts);
    return [...attempts];
  }

  /** Each eval's attempts from its newest snapshot, in order of eval and attempt. */
  current(experimentId: string, wanted: (evalId: string) => boolean = () => true): StoredAttempt[] {
    const [newest, ...older] = this.snapshotsOf(experimentId);
    if (!newest) return [];
    const attempts = this.attemptsIn(newest);
    const standsAlone =
      this.isOneSnapshot || (older.length === 0 && !attempts.some(({ result }) => isVoidReplay(result)));
    if (standsAlone) return attempts.filter(({ result }) => wanted(result.id));
    const catalog = this.#catalogOf(newest);
    const ids = withoutRetired(catalog.evalIds(), [newest, ...older])
      .filter(wanted)
      .sort(compareText);
    return ids.flatMap((evalId) => currentAttemptsOf(catalog, evalId));
  }

  /** The attempt with this locator, from a snapshot of any age. Throws a `UsageError` when there is none. */
  find(locator: string): StoredAttempt {
    const decoded = decodeAttemptLocator(locator);
    if (!decoded.valid)
      throw new UsageError(`${locator} is not a locator`, `Copy one from \`niceeval show\`: ${decoded.reason}.`);
    for (const experimentId of this.experimentIds()) {
      const [newest] = this.snapshotsOf(experimentId);
      const found = newest && this.#findIn(newest, locator);
      if (found) return found;
    }
    throw new UsageError(
      `no attempt ${locator} in ${shown(this.root)}`,
      "Run `niceeval show` to list the stored attempts.",
    );
  }

  #findIn(newest: StoredSnapshot, locator: string): StoredAttempt | undefined {
    const read = this.isOneSnapshot ? this.attemptsIn(newest) : this.#newestAttempts.get(newest);
    const found = read?.find((attempt) => attempt.locator === locator);
    if (found || this.isOneSnapshot) return found;
    const catalog = this.#catalogOf(newest);
    const entry = catalog.find(locator);
    return entry && catalog.load(entry);
  }

  #catalogOf(newest: StoredSnapshot): Catalog {
    const { experimentId } = newest.meta;
    const catalog =
      this.#catalogs.get(experimentId) ??
      new Catalog(this.root, dirname(newest.path), experimentId, this.#warn, this.#newestAttempts.get(newest));
    if (catalog.uncached >= WORTH_CACHING) catalog.saveCache();
    this.#catalogs.set(experimentId, catalog);
    return catalog;
  }
}
