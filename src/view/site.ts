import { basename, dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { groupBy, memoized, once } from "../core/collections.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { tallyGroups } from "../results/groups.ts";
import { storedSide } from "../results/resolve-side.ts";
import { attemptsOf, type Query, select, type Selected } from "../results/selection.ts";
import type { Side } from "../results/side.ts";
import type { StoredAttempt, StoredSnapshot } from "../results/stored-attempt.ts";
import { type AttemptDocuments, attemptDocuments, toMark } from "./documents/attempt.ts";
import { groupingsOf, metricNamesOf, toDistributions, toGroups, toMatrices } from "./documents/breakdowns.ts";
import { type CauseGroup, groupByCause } from "./documents/causes.ts";
import { awaitsJudge, stateOf, toExperiment, toHistoryPoint, toSideRef } from "./documents/experiments.ts";
import { toGrid } from "./documents/grid.ts";
import { toSlimSide } from "./documents/side.ts";
import type { Documents, Experiment, HistoryPoint, Overview, RunState } from "./documents/types.ts";

const MAX_OVERVIEW_CAUSES = 8;
const MAX_WARNINGS = 100;

export interface SiteOptions {
  /** The site that this one replaces, whose history is still good. */
  earlier?: Site;
  /** For an export: how many snapshots of each experiment can be compared and opened. */
  maxSnapshots?: number;
}

/** The page's documents, for the results as they were when it was made. */
export class Site {
  readonly warnings: string[] = [];
  readonly selected: Selected;
  readonly #query: Query;
  readonly #maxSnapshots: number | undefined;
  readonly #sides: Side[];
  readonly #waiting: Set<StoredAttempt>;
  readonly #causes: CauseGroup[];
  /** By snapshot path. Only finished snapshots are here, since they never change. */
  readonly #points: Map<string, HistoryPoint>;
  readonly #experiments = once(() => this.#sides.map((side) => this.#toExperiment(side)));
  readonly #groupings = once(() => groupingsOf(this.#sides));
  readonly #currentByEval = memoized((experimentId: string) =>
    groupBy(this.selected.experiments.get(experimentId)?.attempts ?? [], ({ result }) => result.id),
  );
  /** An export never changes, so in it no run is going. */
  readonly #stateOf = memoized((snapshot: StoredSnapshot): RunState => {
    const state = stateOf(snapshot);
    return state === "running" && this.#maxSnapshots !== undefined ? "unfinished" : state;
  });

  /** Throws a `UsageError` for a query that selects nothing. */
  constructor(query: Query, { earlier, maxSnapshots }: SiteOptions = {}) {
    this.#query = query;
    this.#maxSnapshots = maxSnapshots;
    this.selected = select(query, (message) => this.warnings.push(message));
    this.#sides = [...this.selected.experiments].map(([id, current]) => storedSide(id, current));
    const attempts = attemptsOf(this.selected);
    this.#waiting = new Set(attempts.filter(({ result, snapshot }) => awaitsJudge(result, this.#stateOf(snapshot))));
    this.#causes = groupByCause(attempts.filter((attempt) => !this.#waiting.has(attempt)));
    this.#points = earlier ? earlier.#points : new Map();
  }

  overview(): Overview {
    const { store } = this.selected;
    const { name } = store.snapshots[0]?.meta ?? {};
    const folder = basename(basename(store.root) === RESULTS_DIR ? dirname(store.root) : store.root);
    const isCut = this.#sides.some(
      ({ experimentId }) => store.snapshotsOf(experimentId).length > (this.#maxSnapshots ?? Infinity),
    );
    return {
      title: (typeof name === "string" ? name : name?.en) ?? folder,
      experiments: this.#experiments(),
      metrics: metricNamesOf(this.#experiments()),
      groupings: this.#groupings(),
      causes: this.#causes.slice(0, MAX_OVERVIEW_CAUSES).map(({ cause }) => cause),
      causeCount: this.#causes.length,
      snapshotLimit: isCut ? this.#maxSnapshots : undefined,
      warnings: this.warnings.slice(0, MAX_WARNINGS),
    };
  }

  /** How to make each document that is not the overview or about one attempt, by its name. */
  documents(): Map<string, () => unknown> {
    const { experiments } = this.selected;
    const metrics = metricNamesOf(this.#experiments());
    const makers = new Map<string, () => unknown>([
      ["history", () => this.#history()],
      ["grid", () => toGrid({ experiments, causes: this.#causes, metrics, waiting: this.#waiting })],
      ["distributions", () => toDistributions(this.#sides, metrics)],
      ["matrices", () => toMatrices(this.#experiments(), this.#sides)],
    ]);
    for (const { by, document, withMetrics } of this.#groupings()) {
      const groups = once(() => tallyGroups(this.#sides, by));
      makers.set(document, () => toGroups(groups(), false)).set(withMetrics, () => toGroups(groups(), true));
    }
    for (const side of this.#sides) makers.set(toSideRef(side.experimentId).document, () => toSlimSide(side));
    for (const snapshot of this.#offeredSnapshots())
      makers.set(toSideRef(snapshot.path).document, () => toSlimSide(this.#snapshotSide(snapshot)));
    return makers;
  }

  /** Every attempt that the page can link to, once. */
  attempts(): StoredAttempt[] {
    const past = this.#offeredSnapshots().flatMap((snapshot) => this.#attemptsIn(snapshot));
    const all = [...past, ...attemptsOf(this.selected)];
    // A locator that names two attempts opens neither.
    const places = ({ result, snapshot }: StoredAttempt): string =>
      `${snapshot.meta.experimentId} ${result.attempt} ${result.id}`;
    const copies = [...groupBy(all, ({ locator }) => locator).values()];
    return copies.flatMap((group) => (new Set(group.map(places)).size === 1 ? group.slice(-1) : []));
  }

  documentsOf(attempt: StoredAttempt): Promise<AttemptDocuments> {
    const { result, snapshot, locator } = attempt;
    const current = this.#currentByEval(snapshot.meta.experimentId).get(result.id) ?? [];
    const isCurrent = current.some((each) => each.locator === locator);
    return attemptDocuments(attempt, {
      siblings: isCurrent ? current.map((each) => toMark(each, this.#waiting.has(each))) : [],
      isPast:
        !isCurrent && this.selected.wanted(result.id) && this.selected.experiments.has(snapshot.meta.experimentId),
      isWaiting: awaitsJudge(result, this.#stateOf(snapshot)),
      run: this.#query.run,
    });
  }

  #toExperiment(side: Side): Experiment {
    const { experimentId } = side;
    const states = this.selected.store.snapshotsOf(experimentId).map(this.#stateOf);
    return toExperiment({
      side,
      snapshots: this.#offeredSnapshotsOf(experimentId),
      state: states.includes("running") ? "running" : (states[0] ?? "finished"),
      waiting: [...this.#waiting].filter(({ snapshot }) => snapshot.meta.experimentId === experimentId),
    });
  }

  /** Oldest first. Other requests get their turn between snapshots. */
  async #history(): Promise<Documents["history"]> {
    const points: [string, HistoryPoint[]][] = [];
    for (const id of this.selected.experiments.keys()) {
      const own: HistoryPoint[] = [];
      for (const snapshot of this.selected.store.snapshotsOf(id).toReversed()) {
        await nextTurn();
        const point = this.#points.get(snapshot.path) ?? toHistoryPoint(snapshot, this.#snapshotSide(snapshot));
        if (snapshot.meta.completedAt) this.#points.set(snapshot.path, point);
        if (point.numbers.attempts > 0) own.push(point);
      }
      points.push([id, own]);
    }
    return Object.fromEntries(points);
  }

  #offeredSnapshotsOf(experimentId: string): StoredSnapshot[] {
    return this.selected.store.snapshotsOf(experimentId).slice(0, this.#maxSnapshots);
  }

  #offeredSnapshots(): StoredSnapshot[] {
    return [...this.selected.experiments.keys()].flatMap((id) => this.#offeredSnapshotsOf(id));
  }

  #attemptsIn(snapshot: StoredSnapshot): StoredAttempt[] {
    return this.selected.store.attemptsIn(snapshot).filter(({ result }) => this.selected.wanted(result.id));
  }

  #snapshotSide(snapshot: StoredSnapshot): Side {
    const { store, wanted } = this.selected;
    return { ...storedSide(snapshot.meta.experimentId, store.resultsIn(snapshot, wanted)), label: snapshot.path };
  }
}
