import { messageOf, UsageError } from "../core/errors.ts";
import { shortHash } from "../core/hash.ts";
import { RESULTS_DIR } from "../results/format.ts";
import type { Query } from "../results/selection.ts";
import { countAttempts } from "../results/snapshot-reader.ts";
import { openStore, type Store } from "../results/store.ts";
import type { AttemptDocuments } from "./documents/attempt.ts";
import { Site } from "./site.ts";

/** After each look at the disk, the viewer rests this many times as long, and so leaves the machine to the run. */
const REST_FACTOR = 5;
const MAX_OPEN_ATTEMPTS = 4;

/** Answers a server's requests, and reads the results again when they have changed. */
export class LiveSite {
  readonly #query: Query;
  readonly #open = new Map<string, Promise<AttemptDocuments>>();
  #site: Site;
  #revision: string;
  #restsUntil = 0;

  constructor(query: Query) {
    this.#query = query;
    this.#revision = revisionOf(this.#openStore());
    this.#site = new Site(query);
  }

  get site(): Site {
    return this.#site;
  }

  /** Undefined for a name that no document can have. */
  async document(name: string): Promise<unknown> {
    if (name === "revision") return this.#refresh();
    if (name === "overview") return { revision: this.#refresh(), ...this.#site.overview() };
    if (name === "history") return this.#site.history();
    if (name === "grid") return this.#site.grid();
    if (name.startsWith("sides/")) return this.#site.sides().get(name)?.();
    const [, kind, locator, page] = /^(attempts|conversations|changes|timelines)\/(@\w+)(?:-(\d+))?$/.exec(name) ?? [];
    if (!locator) return undefined;
    const documents = await this.#attempt(locator);
    if (kind === "conversations") return documents.conversation[Number(page)];
    return kind === "changes" ? documents.changes() : kind === "timelines" ? documents.timeline : documents.attempt;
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
      this.#site = new Site(this.#query, this.#site);
      this.#open.clear();
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      this.#site.warnings.push(`these results are out of date: ${messageOf(error)}`);
    }
  }
}

/** Only unfinished snapshots gain attempts. Polling them works on any file system, and needs no watch per folder. */
function revisionOf({ snapshots }: Store): string {
  const states = snapshots.map(({ path, dir, meta }) => [path, meta.completedAt ?? countAttempts(dir)]);
  return shortHash(JSON.stringify(states));
}
