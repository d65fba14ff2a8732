import { basename, dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { groupBy } from "../core/collections.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { storedSide } from "../results/resolve-side.ts";
import { attemptsOf, type Query, select, type Selected } from "../results/selection.ts";
import type { Side } from "../results/side.ts";
import type { StoredAttempt, StoredSnapshot } from "../results/stored-attempt.ts";
import { tally } from "../results/tally.ts";
import { type AttemptDocuments, attemptDocuments } from "./documents/attempt.ts";
import { type CauseGroup, groupByCause } from "./documents/causes.ts";
import { toExperiment, toGrid, toNumbers, toSideRef, toSlimSide } from "./documents/summaries.ts";
import type { Documents, Grid, HistoryPoint, Overview } from "./documents/types.ts";

const MAX_SNAPSHOTS = 30;
const MAX_OVERVIEW_CAUSES = 8;
const MAX_WARNINGS = 100;

/** The page's documents, for the results as they were when it was made. */
export class Site {
  readonly warnings: string[] = [];
  readonly selected: Selected;
  readonly #query: Query;
  readonly #causes: CauseGroup[];
  /** By snapshot path. Only finished snapshots are here, since they never change. */
  readonly #points: Map<string, HistoryPoint>;
  readonly #siblings = new Map<string, Map<string, StoredAttempt[]>>();

  /** Throws a `UsageError` for a query that selects nothing. */
  constructor(query: Query, earlier?: Site) {
    this.#query = query;
    this.selected = select(query, (message) => this.warnings.push(message));
    this.#causes = groupByCause(attemptsOf(this.selected));
    this.#points = earlier ? earlier.#points : new Map();
  }

  overview(): Overview {
    const { store, experiments } = this.selected;
    const { name } = store.snapshots[0]?.meta ?? {};
    const folder = basename(basename(store.root) === RESULTS_DIR ? dirname(store.root) : store.root);
    return {
      title: (typeof name === "string" ? name : name?.en) ?? folder,
      experiments: [...experiments].map(([id, current]) =>
        toExperiment(storedSide(id, current), this.#snapshotsOf(id)),
      ),
      causes: this.#causes.slice(0, MAX_OVERVIEW_CAUSES).map(({ cause }) => cause),
      causeCount: this.#causes.length,
      warnings: this.warnings.slice(0, MAX_WARNINGS),
    };
  }

  grid(): Grid {
    return toGrid(new Map([...this.selected.experiments].map(([id, { attempts }]) => [id, attempts])), this.#causes);
  }

  /** Oldest first. Other requests get their turn between snapshots. */
  async history(): Promise<Documents["history"]> {
    const points: [string, HistoryPoint[]][] = [];
    for (const id of this.selected.experiments.keys()) {
      const own: HistoryPoint[] = [];
      for (const snapshot of this.#snapshotsOf(id).toReversed()) {
        await nextTurn();
        own.push(this.#points.get(snapshot.path) ?? this.#pointOf(snapshot));
      }
      points.push([id, own.filter(({ numbers }) => numbers.attempts > 0)]);
    }
    return Object.fromEntries(points);
  }

  /** How to make each side, by its document's name. */
  sides(): Map<string, () => Side> {
    const sides = new Map<string, () => Side>();
    for (const [id, current] of this.selected.experiments)
      sides.set(toSideRef(id).document, () => toSlimSide(storedSide(id, current)));
    for (const snapshot of this.#recentSnapshots())
      sides.set(toSideRef(snapshot.path).document, () => toSlimSide(this.#snapshotSide(snapshot)));
    return sides;
  }

  /** Every attempt that the page can link to, once. */
  attempts(): StoredAttempt[] {
    const past = this.#recentSnapshots().flatMap((snapshot) => this.#attemptsIn(snapshot));
    const all = [...past, ...attemptsOf(this.selected)];
    // A locator that names two attempts opens neither.
    const places = ({ result, snapshot }: StoredAttempt): string =>
      `${snapshot.meta.experimentId} ${result.attempt} ${result.id}`;
    const copies = [...groupBy(all, ({ locator }) => locator).values()];
    return copies.flatMap((group) => (new Set(group.map(places)).size === 1 ? group.slice(-1) : []));
  }

  documentsOf(attempt: StoredAttempt): Promise<AttemptDocuments> {
    const { experimentId } = attempt.snapshot.meta;
    const current = this.selected.experiments.get(experimentId)?.attempts ?? [];
    const byEval = this.#siblings.get(experimentId) ?? groupBy(current, ({ result }) => result.id);
    this.#siblings.set(experimentId, byEval);
    const siblings = byEval.get(attempt.result.id) ?? [];
    const isCurrent = siblings.some(({ locator }) => locator === attempt.locator);
    return attemptDocuments(attempt, isCurrent ? siblings : [], this.#query.run);
  }

  #snapshotsOf(experimentId: string): StoredSnapshot[] {
    return this.selected.store.snapshotsOf(experimentId).slice(0, MAX_SNAPSHOTS);
  }

  #recentSnapshots(): StoredSnapshot[] {
    return [...this.selected.experiments.keys()].flatMap((id) => this.#snapshotsOf(id));
  }

  #attemptsIn(snapshot: StoredSnapshot): StoredAttempt[] {
    return this.selected.store.attemptsIn(snapshot).filter(({ result }) => this.selected.wanted(result.id));
  }

  #snapshotSide(snapshot: StoredSnapshot): Side {
    const { store, wanted } = this.selected;
    return { ...storedSide(snapshot.meta.experimentId, store.resultsIn(snapshot, wanted)), label: snapshot.path };
  }

  #pointOf(snapshot: StoredSnapshot): HistoryPoint {
    const side = this.#snapshotSide(snapshot);
    const { startedAt, completedAt } = snapshot.meta;
    const point = { snapshot: snapshot.path, startedAt, numbers: toNumbers(tally(side.results, side)) };
    if (completedAt) this.#points.set(snapshot.path, point);
    return point;
  }
}
