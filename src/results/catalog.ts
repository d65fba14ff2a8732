import { mkdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { groupBy } from "../core/collections.ts";
import { shortHash } from "../core/hash.ts";
import { standingOf, type StoredResult } from "../core/result.ts";
import { writeAtomically } from "../core/files.ts";
import { subfoldersOf } from "./disk.ts";
import type { Warn } from "./format.ts";
import { readAttemptsCached, WORTH_CACHING } from "./result-cache.ts";
import { describeSkip, isSettled, newestFirst, readAttempt, readSnapshot } from "./snapshot-reader.ts";
import type { StoredAttempt, StoredSnapshot } from "./stored-attempt.ts";

const CACHE_VERSION = 1;

/** Where an attempt is stored, with enough about it to choose it without reading it. */
export interface Entry {
  /** The name of its snapshot's folder. */
  snapshot: string;
  folder: string;
  evalId: string;
  attempt: number;
  locator: string;
  fingerprint?: string;
  replayOf?: string;
  carried?: true;
  void?: true;
}

interface Index {
  /** The start time of each snapshot, by name. */
  snapshots: Record<string, string>;
  /** Newest first. An attempt that several snapshots carry is listed once, in the newest. */
  entries: Entry[];
}

/** All attempts of one experiment. A cache spares it the reading of finished snapshots, which never change. */
export class Catalog {
  readonly experimentId: string;
  readonly #root: string;
  readonly #dir: string;
  readonly #warn: Warn;
  readonly #snapshots = new Map<string, StoredSnapshot | undefined>();
  readonly #loaded = new Map<Entry, StoredAttempt>();
  readonly #known: StoredAttempt[];
  /** By folder, for snapshots that have been read as a whole. */
  readonly #whole = new Map<StoredSnapshot, Map<string, StoredAttempt>>();
  readonly #singleReads = new Map<StoredSnapshot, number>();
  #startTimes: Index["snapshots"] = {};
  #uncached = 0;
  #byEval = new Map<string, Entry[]>();
  #byLocator: Map<string, Entry> | undefined;
  #unsaved: Index | undefined;
  #trustsCache = false;

  /** `root` is absolute, and `folder` is the experiment's within it. `known` is one whole snapshot, already read. */
  constructor(root: string, folder: string, experimentId: string, warn: Warn, known: StoredAttempt[] = []) {
    this.experimentId = experimentId;
    this.#root = root;
    this.#dir = join(root, folder);
    this.#warn = warn;
    this.#known = known;
    if (known[0]) this.#snapshots.set(basename(known[0].snapshot.dir), known[0].snapshot);
    this.#build(this.#readCache());
  }

  /** How many attempts it had to read, for want of a cache. */
  get uncached(): number {
    return this.#uncached;
  }

  evalIds(): string[] {
    return [...this.#byEval.keys()];
  }

  /** Newest first. */
  entriesOf(evalId: string): readonly Entry[] {
    return this.#byEval.get(evalId) ?? [];
  }

  find(locator: string): Entry | undefined {
    this.#byLocator ??= new Map([...this.#byEval.values()].flat().map((entry) => [entry.locator, entry]));
    return this.#byLocator.get(locator);
  }

  /** Undefined when the attempt has been damaged or deleted, and no older snapshot has a copy. */
  load(entry: Entry): StoredAttempt | undefined {
    const attempt = this.#read(entry);
    if (attempt || !this.#trustsCache) return attempt;
    this.#build(undefined);
    const copy = this.entriesOf(entry.evalId).find(({ locator }) => locator === entry.locator);
    return copy && this.#read(copy);
  }

  snapshot(name: string): StoredSnapshot | undefined {
    if (!this.#snapshots.has(name)) {
      const found = readSnapshot(this.#root, join(this.#dir, name));
      if (found && "reason" in found) this.#warn(describeSkip(found));
      const isOurs = found && "meta" in found && found.meta.experimentId === this.experimentId;
      this.#snapshots.set(name, isOurs ? found : undefined);
    }
    return this.#snapshots.get(name);
  }

  newestSnapshot(): StoredSnapshot | undefined {
    const [name] = newestNamesOf(this.#startTimes);
    return name === undefined ? undefined : this.snapshot(name);
  }

  saveCache(): void {
    if (!this.#unsaved) return;
    const body = JSON.stringify(this.#unsaved);
    this.#unsaved = undefined;
    try {
      mkdirSync(dirname(this.#cacheFile), { recursive: true });
      writeAtomically(this.#cacheFile, `${sealOf(body)}\n${body}`);
    } catch {
      // Without the cache, the next run reads the snapshots again.
    }
  }

  get #cacheFile(): string {
    return join(this.#root, "cache", `history-${shortHash(this.experimentId)}`);
  }

  #read(entry: Entry): StoredAttempt | undefined {
    const snapshot = this.snapshot(entry.snapshot);
    const attempt = this.#loaded.get(entry) ?? (snapshot && this.#attemptIn(snapshot, entry.folder));
    return attempt?.locator === entry.locator && attempt.result.fingerprint === entry.fingerprint ? attempt : undefined;
  }

  /** Once many attempts of a snapshot have been asked for, it is quicker to read all from its own cache. */
  #attemptIn(snapshot: StoredSnapshot, folder: string): StoredAttempt | undefined {
    const reads = (this.#singleReads.get(snapshot) ?? 0) + 1;
    this.#singleReads.set(snapshot, reads);
    if (reads < WORTH_CACHING && snapshot !== this.#known[0]?.snapshot)
      return readAttempt(snapshot, folder, this.#warn);
    const whole = this.#whole.get(snapshot) ?? new Map(this.#attemptsIn(snapshot).map((each) => [each.folder, each]));
    this.#whole.set(snapshot, whole);
    return whole.get(folder);
  }

  #attemptsIn(snapshot: StoredSnapshot): StoredAttempt[] {
    return snapshot === this.#known[0]?.snapshot ? this.#known : readAttemptsCached(snapshot, this.#warn);
  }

  #readCache(): Index | undefined {
    try {
      const [seal, body = ""] = readFileSync(this.#cacheFile, "utf8").split("\n");
      return seal === sealOf(body) ? JSON.parse(body) : undefined;
    } catch {
      return undefined;
    }
  }

  #build(cache: Index | undefined): void {
    const names = new Set(subfoldersOf(this.#dir));
    const usable = cache && Object.keys(cache.snapshots).every((name) => names.has(name)) ? cache : undefined;
    const settled: Index = usable ?? { snapshots: {}, entries: [] };
    const open: Index = { snapshots: {}, entries: [] };
    const unread = [...names].filter((name) => !Object.hasOwn(settled.snapshots, name));
    const found = unread.flatMap((name) => {
      const snapshot = this.snapshot(name);
      return snapshot ? [{ dir: name, startedAt: snapshot.meta.startedAt, snapshot }] : [];
    });
    this.#trustsCache = usable !== undefined;
    this.#byLocator = undefined;
    this.#loaded.clear();
    const held = new Set<string>();
    for (const { dir: name, startedAt, snapshot } of found.sort(newestFirst)) {
      const attempts = this.#attemptsIn(snapshot);
      if (attempts !== this.#known) this.#uncached += attempts.length;
      const index = isSettled(snapshot, attempts) ? settled : open;
      index.snapshots[name] = startedAt;
      for (const attempt of attempts) {
        const entry = toEntry(name, attempt);
        index.entries.push(entry);
        // The newest attempt at each place is the one most likely to be asked for.
        if (held.size < held.add(`${entry.attempt} ${entry.evalId}`).size) this.#loaded.set(entry, attempt);
      }
    }
    settled.entries = newestCopies(settled);
    if (found.length > Object.keys(open.snapshots).length) this.#unsaved = settled;
    const all = {
      snapshots: { ...settled.snapshots, ...open.snapshots },
      entries: open.entries.concat(settled.entries),
    };
    this.#startTimes = all.snapshots;
    this.#byEval = groupBy(open.entries.length > 0 ? newestCopies(all) : settled.entries, (entry) => entry.evalId);
  }
}

/** A replay that errored without the agent to blame says nothing, so it hides nothing. */
export function isVoidReplay(result: StoredResult): boolean {
  return result.replayOf !== undefined && standingOf(result) === "unknown";
}

function sealOf(body: string): string {
  return `${CACHE_VERSION} ${shortHash(body)}`;
}

function toEntry(snapshot: string, { folder, result, locator }: StoredAttempt): Entry {
  const { id: evalId, attempt, fingerprint, replayOf } = result;
  const entry: Entry = { snapshot, folder, evalId, attempt, locator, fingerprint, replayOf };
  if (result.artifactBase) entry.carried = true;
  if (isVoidReplay(result)) entry.void = true;
  return entry;
}

function newestNamesOf(snapshots: Index["snapshots"]): string[] {
  const order = Object.entries(snapshots).map(([dir, startedAt]) => ({ dir, startedAt }));
  return order.sort(newestFirst).map(({ dir }) => dir);
}

function newestCopies({ snapshots, entries }: Index): Entry[] {
  const bySnapshot = groupBy(entries, (entry) => entry.snapshot);
  const seen = new Set<string>();
  return newestNamesOf(snapshots)
    .flatMap((name) => bySnapshot.get(name) ?? [])
    .filter(({ locator, evalId }) => seen.size < seen.add(locator + evalId).size);
}
