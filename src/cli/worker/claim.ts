import { selectExperiments } from "../../project/select.ts";
import { listed } from "../../reporters/format.ts";
import { awaitClaim, type Claim } from "../../results/claims.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import type { RunOptions } from "../../runner/options.ts";
import type { JobContext } from "./context.ts";

/**
 * Waits until no other run has these experiments, so that this one can reuse its attempts. Resolves to a function that
 * releases them.
 */
export async function claimExperiments(
  options: RunOptions,
  { project, outbox, signal }: JobContext,
): Promise<() => void> {
  // A run under a debugger claims nothing: it may stay at a breakpoint for hours, and its attempts are never reused.
  if (options.debug) return () => {};
  const experiments = selectExperiments(project, options.experiments, options.variant).map(({ id }) => id);
  const shard = options.shard && `${options.shard.index}/${options.shard.count}`;
  const onRival = (rival: Claim): void => {
    const shared = rival.experiments?.filter((id) => experiments.includes(id));
    const other = shared ? `another run of ${listed(shared)}` : "`niceeval clean`";
    const then = shared && !options.force ? ", so that nothing is paid for twice" : "";
    outbox.notice("info", "waiting-for-run", `waiting for ${other} (process ${rival.pid}) to end${then}`);
  };
  return awaitClaim(RESULTS_DIR, { pid: process.ppid, experiments, shard }, { signal, onRival });
}
