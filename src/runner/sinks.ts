import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { projectPath } from "../core/location.ts";
import type { StoredSnapshot } from "../results/stored-attempt.ts";
import { WriterThread } from "../results/writer-thread.ts";
import type { Execution } from "./execute.ts";
import { runInfoOf, type Experiment } from "./experiment.ts";
import { ResultSink } from "./result-sink.ts";
import type { Announcer } from "./services.ts";

/** For fewer attempts, it costs more to set up than it saves. */
const WORTH_A_THREAD = 200;

/** Opens a snapshot for each experiment, where the run leaves any. */
export const openSinks = Effect.fnUntraced(function* (
  { experiments, options, config, plan, wholePlan, repeats, ...execution }: Execution,
  startedAt: string,
  announcer: Announcer,
): Effect.fn.Return<Map<Experiment, ResultSink>, never, Scope.Scope> {
  if (repeats) announceRepeat(repeats, announcer);
  const persist = execution.persist && !repeats;
  const thread = persist && plan.length >= WORTH_A_THREAD ? new WriterThread() : undefined;
  yield* Effect.addFinalizer(() => Effect.sync(() => thread?.close()));
  const shard = options.shard && wholePlan !== undefined ? { ...options.shard, plan: wholePlan } : undefined;
  const open = (experiment: Experiment): ResultSink => {
    const info = { ...runInfoOf(experiment, options), shard };
    // A replay has only the evals that were recorded.
    if (execution.isReplay) info.hasAllEvals = undefined;
    const total = plan.filter((planned) => planned.experiment.id === experiment.id).length;
    return new ResultSink(experiment, { info, total, startedAt, name: config.name, persist, thread }, announcer);
  };
  return new Map(experiments.map((experiment) => [experiment, open(experiment)]));
});

function announceRepeat(snapshots: StoredSnapshot[], { emit, notice }: Announcer): void {
  notice("info", "unchanged", "nothing has changed since the last run, so its snapshots stand for this one");
  for (const { meta, dir } of snapshots)
    emit({ type: "snapshot", experimentId: meta.experimentId, dir: projectPath(dir) });
}
