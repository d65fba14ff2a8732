import { once } from "../../core/collections.ts";
import { UsageError } from "../../core/errors.ts";
import type { Selector } from "../../project/select.ts";
import { failedEvals } from "../../results/failed.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { openStore, type Store } from "../../results/store.ts";
import type { Announcer } from "../services.ts";

/** The project's stored results. What cannot be read becomes a warning. */
export function openResults({ notice }: Pick<Announcer, "notice">): Store {
  return openStore(RESULTS_DIR, (message) => notice("warning", "stored-results", message));
}

/** The results are opened only if `--failed` asks for them. */
export function selectorFor({ notice }: Pick<Announcer, "notice">, opened?: Store): Selector {
  const store = once(() => opened ?? openResults({ notice }));
  return {
    warn: (message) => notice("warning", "selection", message),
    failedIn: (experimentId) => failedEvals(store(), experimentId),
    requireResults(experimentIds) {
      if (store().snapshots.some(({ meta }) => experimentIds?.includes(meta.experimentId) ?? true)) return;
      throw new UsageError("--failed needs results, and there are none yet", "Run without --failed first.");
    },
  };
}
