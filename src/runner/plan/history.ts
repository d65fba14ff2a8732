import { memoized } from "../../core/collections.ts";
import { blameOf, type AttemptInputs, type StoredResult } from "../../core/result.ts";
import { hashNow } from "../../project/code-inputs.ts";
import type { LoadedEval } from "../../project/load.ts";
import { isVoidReplay, placeKey } from "../../results/current.ts";
import type { Store } from "../../results/store.ts";
import type { StoredAttempt, StoredSnapshot } from "../../results/stored-attempt.ts";
import { isOpenQuestion } from "../../scoring/judge/session.ts";
import { aboutEval } from "../about-eval.ts";
import type { Experiment } from "../experiment.ts";
import { changesSince } from "./changes.ts";
import type { InputSources } from "./inputs.ts";
import type { Earlier, Place } from "./plan.ts";
import { repriced } from "./reprice.ts";

/** An experiment's stored attempts, set against today's inputs. */
export class History {
  readonly #store: Store;
  readonly #experiment: Experiment;
  readonly #sources: InputSources;
  readonly #hashNow = memoized(hashNow);
  readonly #nowMs = Date.now();

  constructor(store: Store, experiment: Experiment, sources: InputSources) {
    this.#store = store;
    this.#experiment = experiment;
    this.#sources = sources;
  }

  /** For each place, the newest attempt with today's inputs, from a snapshot of any age, or else the newest of all. */
  async find(places: readonly Place[]): Promise<Map<Place, Earlier>> {
    const found = new Map<Place, Earlier>();
    const open = new Map(places.map((place) => [placeKey(place.evaluation.id, place.attempt), place]));
    const seen = new Set<string>();
    for (const snapshot of this.#store.snapshotsOf(this.#experiment.id)) {
      if (open.size === 0) break;
      if (!this.#mayAdd(snapshot, open, found, seen)) continue;
      const attempts = this.#store.attemptsIn(snapshot);
      this.#store.restoreTurnTimes(this.#experiment.id, attempts);
      for (const stored of attempts) {
        const key = placeKey(stored.result.id, stored.result.attempt);
        const place = open.get(key);
        if (!place || isUselessReplay(stored.result) || seen.has(stored.locator + key)) continue;
        // An attempt of the first release has looser hashes. It must not be reused where a newer one was found out of
        // date.
        if (isOfFirstRelease(stored.result) && found.get(place)?.stored.result.inputs?.version) continue;
        const earlier = await this.weigh(stored, place.evaluation, place.inputs);
        if (earlier.changes.length === 0 || !found.has(place)) found.set(place, earlier);
        if (earlier.changes.length === 0) open.delete(key);
        else seen.add(stored.locator + key);
      }
    }
    return found;
  }

  async weigh(stored: StoredAttempt, evaluation: LoadedEval, inputs: AttemptInputs): Promise<Earlier> {
    const [experiment, sources] = [this.#experiment, this.#sources];
    const isUpgraded = isOfFirstRelease(stored.result);
    const own = isUpgraded
      ? (await import("./upgrade.ts")).upgraded(stored.result, { experiment, evaluation, inputs }, sources)
      : stored.result;
    const result = Object.assign({}, own, aboutEval(evaluation.definition));
    const { maxAgeMs } = experiment.definition;
    const changes = changesSince(result, { inputs, hashNow: this.#hashNow, nowMs: this.#nowMs, maxAgeMs });
    if (changes.length > 0 || result.inputs?.prices === inputs.prices) return { stored, result, changes, isUpgraded };
    const priced = await repriced({ stored, result }, experiment, inputs, sources);
    return {
      stored,
      result: priced ?? result,
      changes: priced ? [] : [{ side: "grading", what: "the price changed" }],
      isUpgraded,
    };
  }

  /**
   * Whether the snapshot may hold a better attempt for an open place. Its plan is much quicker to read than its
   * attempts.
   */
  #mayAdd(snapshot: StoredSnapshot, open: Map<string, Place>, found: Map<Place, Earlier>, seen: Set<string>): boolean {
    const plan = this.#store.storedPlanOf(snapshot);
    if (!plan) return [...open.values()].some((place) => !found.get(place)?.stored.result.inputs?.version);
    return plan.places.some(({ eval: id, attempt, locator, fingerprint }) => {
      const place = open.get(placeKey(id, attempt));
      if (!place || !locator || seen.has(locator + placeKey(id, attempt))) return false;
      return !found.has(place) || fingerprint === place.fingerprint;
    });
  }
}

const isOfFirstRelease = ({ inputs }: StoredResult): boolean => inputs !== undefined && inputs.version === undefined;

/** A replay that gave no verdict is skipped, unless only its judge failed: it then holds the questions to ask again. */
const isUselessReplay = (result: StoredResult): boolean =>
  isVoidReplay(result) && !(blameOf(result) === "judge" && result.assertions.some(isOpenQuestion));
