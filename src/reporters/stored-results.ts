import { groupBy } from "../core/collections.ts";
import type { EvalResult } from "../core/result.ts";
import { placeKey } from "../results/current.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { openStore } from "../results/store.ts";
import type { StoredAttempt } from "../results/stored-attempt.ts";

/** Each result with its stored attempt. A reporter needs that for a reused one, which comes without its evidence. */
export function* withStored(results: readonly EvalResult[]): Generator<[EvalResult, StoredAttempt | undefined]> {
  const store = openStore(RESULTS_DIR, () => {});
  for (const [experimentId = "", group] of groupBy(results, (result) => result.experimentId)) {
    const places = group.map(({ id, attempt, locator }) => ({ eval: id, attempt, locator }));
    const found = store.lookUp(experimentId, places);
    for (const result of group) yield [result, found.get(placeKey(result.id, result.attempt))];
  }
}
