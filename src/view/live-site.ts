import { messageOf, UsageError } from "../core/errors.ts";
import { shortHash } from "../core/hash.ts";
import { saveLabel } from "../project/labels/file.ts";
import { judgedAssertion } from "../project/labels/label.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { attemptsOf, type Query } from "../results/selection.ts";
import { resultStampsIn } from "../results/snapshot-reader.ts";
import { openStore, type Store } from "../results/store.ts";
import type { AttemptDocuments } from "./documents/attempt.ts";
import { stateOf } from "./documents/experiments.ts";
import { type JudgedCase, judgedCasesOf, labelsOn, toReviewCase } from "./documents/review.ts";
import type { LabelRequest, Labels } from "./documents/types.ts";
import { Site } from "./site.ts";

/** After each look at the disk, the viewer rests this many times as long, and so leaves the machine to the run. */
const REST_FACTOR = 5;
const MAX_OPEN_ATTEMPTS = 4;

/** Answers a server's requests, and reads the results again when they have changed. */
export class LiveSite {
  readonly #query: Query;
  readonly #open = new Map<string, Promise<AttemptDocuments>>();
  #site: Site;
  #cases: JudgedCase[] | undefined;
  #revision: string;
  #restsUntil = 0;

  constructor(query: Query) {
    this.#query = query;
    const store = this.#openStore();
    this.#revision = revisionOf(store);
    // Before there are any results, a name cannot be told from a misspelt one.
    this.#site = new Site(store.snapshots.length === 0 ? { targets: [], run: query.run } : query);
  }

  get site(): Site {
    return this.#site;
  }

  /** Undefined for a name that no document can have. */
  async document(name: string): Promise<unknown> {
    if (name === "revision") return this.#refresh();
    if (name === "overview") return { revision: this.#refresh(), ...this.#site.overview() };
    if (name === "review") return this.#judgedCases().map(toReviewCase);
    if (name === "labels") return labelsOn(this.#judgedCases());
    const [, kind, locator, page] = /^(attempts|conversations|changes|timelines)\/(@\w+)(?:-(\d+))?$/.exec(name) ?? [];
    if (!locator) return this.#site.documents().get(name)?.();
    const documents = await this.#attempt(locator);
    if (kind === "conversations") return documents.conversation[Number(page)];
    return kind === "changes" ? documents.changes() : kind === "timelines" ? documents.timeline : documents.attempt;
  }

  /** As `niceeval label` does. Resolves to the labels as they then are. */
  async label({ id, label, note }: LabelRequest): Promise<Labels> {
    const [locator = "", number = ""] = id.split(":");
    const attempt = this.#site.selected.store.find(locator);
    await saveLabel(attempt, judgedAssertion(attempt, number), { label, note: note || undefined });
    return labelsOn(this.#judgedCases());
  }

  #judgedCases(): JudgedCase[] {
    return (this.#cases ??= judgedCasesOf(attemptsOf(this.#site.selected)));
  }

  #attempt(locator: string): Promise<AttemptDocuments> {
    const documents = this.#open.get(locator) ?? this.#site.documentsOf(this.#site.selected.store.find(locator));
    this.#open.delete(locator);
    this.#open.set(locator, documents);
    for (const old of [...this.#open.keys()].slice(0, -MAX_OPEN_ATTEMPTS)) this.#open.delete(old);
    return documents;
  }

  #openStore(): Store {
    return openStore(this.#query.run ?? RESULTS_DIR, () => {});
  }

  #refresh(): string {
    const start = performance.now();
    if (start < this.#restsUntil) return this.#revision;
    const revision = revisionOf(this.#openStore());
    if (revision !== this.#revision) this.#reload();
    this.#revision = revision;
    this.#restsUntil = performance.now() + (performance.now() - start) * REST_FACTOR;
    return revision;
  }

  #reload(): void {
    try {
      this.#site = new Site(this.#query, { earlier: this.#site });
      this.#cases = undefined;
      this.#open.clear();
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      const { warnings, selected } = this.#site;
      const standing = selected.experiments.size === 0 ? "still waiting for results" : "these results are out of date";
      const warning = `${standing}: ${messageOf(error)}`;
      if (!warnings.includes(warning)) warnings.push(warning);
    }
  }
}

/** Only unfinished snapshots change. Polling them works on any file system, and needs no watch per folder. */
function revisionOf({ snapshots }: Store): string {
  const states = snapshots.map((snapshot) => {
    const { path, dir, meta } = snapshot;
    return [path, meta.completedAt ?? [stateOf(snapshot), resultStampsIn(dir)]];
  });
  return shortHash(JSON.stringify(states));
}
