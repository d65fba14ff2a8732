import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { turnTimesOf } from "../core/agent-time.ts";
import { groupBy, once } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { compareText } from "../core/json.ts";
import { currentResults, lookUp, placeKey, type Address, type Current, type Gap, type PastRun } from "./current.ts";
import { shown, subfoldersOf } from "./disk.ts";
import { RESULTS_DIR, type SkippedDir, SNAPSHOT_FILE, type StoredPlan, type Warn } from "./format.ts";
import { inferPlan } from "./inferred-plan.ts";
import { lastWholeResults } from "./last-whole.ts";
import { decodeAttemptLocator } from "./locator.ts";
import { readAttemptsCached } from "./result-cache.ts";
import { describeSkip, newestSnapshotFirst, readPlan, readSnapshot } from "./snapshot-reader.ts";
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
  readonly #byExperiment: Map<string, StoredSnapshot[]>;
  /** Each experiment's newest snapshot, which every command reads, and the older one that was read last. */
  readonly #held = new Map<string | undefined, { snapshot: StoredSnapshot; attempts: StoredAttempt[] }>();

  constructor(root: string, dirs: string[], warn: Warn, isOneSnapshot: boolean) {
    const warned = new Set<string>();
    this.root = root;
    this.#warn = (message) => {
      if (!warned.has(message)) warn(message);
      warned.add(message);
    };
    this.isOneSnapshot = isOneSnapshot;
    const found = dirs.flatMap((dir) => readSnapshot(root, dir) ?? []);
    this.snapshots = found.filter((item) => "meta" in item).sort(newestSnapshotFirst);
    const counted = this.snapshots.filter(({ meta }) => isOneSnapshot || !meta.experiment?.retry);
    this.#byExperiment = groupBy(counted, ({ meta }) => meta.experimentId);
    this.skipped = found.filter((item) => "reason" in item);
    for (const skip of this.skipped) this.#warn(describeSkip(skip));
  }

  experimentIds(): string[] {
    return [...this.#byExperiment.keys()].sort(compareText);
  }

  /** Newest first. Retries are left out here, and so of every rate and of reuse. */
  snapshotsOf(experimentId: string): StoredSnapshot[] {
    return this.#byExperiment.get(experimentId) ?? [];
  }

  /** For a snapshot that is newer than all of these. */
  nextSequence(): number {
    return Math.floor(this.snapshots[0]?.meta.sequence ?? 0) + 1;
  }

  /** In order of eval and attempt. */
  attemptsIn(snapshot: StoredSnapshot): StoredAttempt[] {
    const { experimentId } = snapshot.meta;
    const key = snapshot === this.snapshotsOf(experimentId)[0] ? experimentId : undefined;
    const held = this.#held.get(key);
    const attempts = held?.snapshot === snapshot ? held.attempts : readAttemptsCached(snapshot, this.#warn);
    this.#held.set(key, { snapshot, attempts });
    return [...attempts];
  }

  /** It says which attempts the snapshot may hold, which spares reading them. */
  storedPlanOf(snapshot: StoredSnapshot): StoredPlan | undefined {
    return readPlan(snapshot, this.#warn);
  }

  current(experimentId: string, wanted?: (evalId: string) => boolean): Current<StoredAttempt> {
    const current = currentResults(this.#runsOf(experimentId), wanted);
    this.restoreTurnTimes(experimentId, current.attempts);
    return current;
  }

  lastWhole(experimentId: string): Current<StoredAttempt> {
    const whole = lastWholeResults(this.#runsOf(experimentId));
    this.restoreTurnTimes(experimentId, whole.attempts);
    return whole;
  }

  /** Older replays did not store how long the agent's turns took. The attempts in which it ran still say so. */
  restoreTurnTimes(experimentId: string, attempts: readonly StoredAttempt[]): void {
    const lacking = attempts.map(({ result }) => result).filter(({ original }) => original && !original.turnMs);
    const origins = this.lookUp(
      experimentId,
      lacking.map(({ id, attempt, replayOf }) => ({ eval: id, attempt, locator: replayOf })),
    );
    for (const { id, attempt, original } of lacking) {
      const origin = origins.get(placeKey(id, attempt));
      if (origin && original) original.turnMs = turnTimesOf(origin.result);
    }
  }

  /** The newest copy of each of these attempts, by `placeKey`. */
  lookUp(experimentId: string, addresses: Address[]): Map<string, StoredAttempt> {
    return lookUp(this.#runsOf(experimentId), addresses);
  }

  /** The attempts that went out of date in these places. */
  outOfDateIn(experimentId: string, gaps: readonly Gap[]): StoredAttempt[] {
    const addresses = gaps.flatMap(({ outOfDate: locator, ...place }) => (locator ? { locator, ...place } : []));
    return [...this.lookUp(experimentId, addresses).values()];
  }

  /** What one snapshot holds and lacks, whatever came before or after it. */
  resultsIn(snapshot: StoredSnapshot, wanted?: (evalId: string) => boolean): Current<StoredAttempt> {
    return currentResults([this.#asRun(snapshot, () => [])], wanted);
  }

  /** The attempt with this locator, from a snapshot of any age. Throws a `UsageError` unless there is exactly one. */
  find(locator: string): StoredAttempt {
    const decoded = decodeAttemptLocator(locator);
    if (!decoded.valid)
      throw new UsageError(`${locator} is not a locator`, `Copy one from \`niceeval show\`: ${decoded.reason}.`);
    const copies = groupBy(this.#copiesOf(locator), ({ snapshot, result }) =>
      JSON.stringify([snapshot.meta.experimentId, result.id, result.attempt, result.startedAt]),
    );
    const [found, ...others] = [...copies.values()].flatMap((group) => group.slice(0, 1));
    if (!found) {
      const remedy = "Run `niceeval show` to list the stored attempts.";
      throw new UsageError(`no attempt ${locator} in ${shown(this.root)}`, remedy);
    }
    if (others.length > 0) throw ambiguity(locator, [found, ...others]);
    return found;
  }

  /** Lazy and newest first. A reused attempt has a copy in each snapshot that reused it. */
  *#copiesOf(locator: string): Generator<StoredAttempt> {
    const seen = new Set<string>();
    for (const snapshot of this.snapshots) {
      const places = this.storedPlanOf(snapshot)?.places.filter((place) => place.locator === locator);
      const prefix = snapshot.meta.experimentId;
      if (places?.every((place) => seen.has(`${prefix} ${place.attempt} ${place.eval}`))) continue;
      for (const attempt of this.attemptsIn(snapshot).filter((each) => each.locator === locator)) {
        seen.add(`${prefix} ${attempt.result.attempt} ${attempt.result.id}`);
        yield attempt;
      }
    }
  }

  #runsOf(experimentId: string): PastRun<StoredAttempt>[] {
    const snapshots = this.snapshotsOf(experimentId);
    return snapshots.map((snapshot, at) => this.#asRun(snapshot, () => snapshots.slice(at + 1)));
  }

  #asRun(snapshot: StoredSnapshot, older: () => StoredSnapshot[]): PastRun<StoredAttempt> {
    const { earlyExit = false, selectedEvalIds } = snapshot.meta.experiment ?? {};
    return {
      earlyExit,
      maySelect: (evalIds) => !selectedEvalIds?.length || selectedEvalIds.some((id) => evalIds.has(id)),
      plan: once(() => this.storedPlanOf(snapshot) ?? inferPlan(snapshot, older(), (each) => this.attemptsIn(each))),
      attempts: () => this.attemptsIn(snapshot),
    };
  }
}

/** A locator is a short hash, so among very many attempts two may share one. */
function ambiguity(locator: string, attempts: StoredAttempt[]): UsageError {
  const lines = attempts.map(({ result, snapshot }) => {
    const place = `${result.id} #${result.attempt + 1} [${snapshot.meta.experimentId}]`;
    return `${place} ${result.verdict}, in ${shown(snapshot.dir)}`;
  });
  const remedy = "Name the eval in its place, as in `niceeval show <eval> --experiment <id>`.";
  return new UsageError(`${locator} names ${attempts.length} attempts`, [...lines, remedy].join("\n"));
}
