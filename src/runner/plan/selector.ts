import { once } from "../../core/collections.ts";
import { UsageError } from "../../core/errors.ts";
import type { Selector } from "../../project/select.ts";
import { failedEvals } from "../../results/failed.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { openStore, type Store } from "../../results/store.ts";
import type { Announcer } from "../services.ts";

/** The results are opened only if `--failed` asks for them. */
export function selectorFor({ notice }: Pick<Announcer, "notice">, opened?: Store): Selector {
  const store = once(() => opened ?? openStore(RESULTS_DIR, (message) => notice("warning", "stored-results", message)));
  return {
    warn: (message) => notice("warning", "selection", message),
    failedIn(experimentId) {
      if (store().snapshots.length > 0) return failedEvals(store(), experimentId);
      throw new UsageError("--failed needs results, and there are none yet", "Run without --failed first.");
    },
  };
}
