import type { Config } from "../authoring/definitions.ts";
import { groupBy } from "../core/collections.ts";
import { canonicalJson } from "../core/json.ts";
import type { SnapshotHeader } from "../results/format.ts";
import type { History } from "../results/history.ts";
import { toStorable } from "../results/storable.ts";
import type { StoredSnapshot } from "../results/stored-attempt.ts";
import { runInfoOf, type Experiment } from "./experiment.ts";
import type { RunOptions } from "./options.ts";
import type { PlannedAttempt } from "./plan.ts";

/** To list a reused attempt in a new snapshot takes two folders and a file: for this many, seconds and megabytes. */
const TOO_MANY_TO_COPY = 1000;

interface Facts {
  config: Config;
  options: RunOptions;
  historyOf(experiment: Experiment): History;
}

/** The snapshots of the last run, if this one is large and would leave nothing but copies of them. */
export function repeatedSnapshots(plan: readonly PlannedAttempt[], facts: Facts): StoredSnapshot[] | undefined {
  if (plan.length < TOO_MANY_TO_COPY || facts.options.shard) return undefined;
  // Asked first, since a forced run has no other reason to read the history.
  if (plan.some(({ decision }) => decision.action !== "reuse")) return undefined;
  const snapshots: StoredSnapshot[] = [];
  for (const [experiment, attempts] of groupBy(plan, (planned) => planned.experiment)) {
    const last = facts.historyOf(experiment).newestSnapshot();
    const holdsAll = attempts.every(({ decision }) => decision.action === "reuse" && decision.stored.snapshot === last);
    if (!last?.meta.completedAt || !holdsAll || !hasSettingsOf(experiment, last, facts)) return undefined;
    snapshots.push(last);
  }
  return new Set(snapshots.map(({ meta }) => meta.startedAt)).size === 1 ? snapshots : undefined;
}

/** The settings name the evals and the number of runs, so the snapshot holds no attempt that the plan lacks. */
function hasSettingsOf(experiment: Experiment, { meta }: StoredSnapshot, { config, options }: Facts): boolean {
  const textOf = ({ agent, model, name, experiment: info }: Partial<SnapshotHeader>): string =>
    canonicalJson(toStorable({ agent, model, name, info }).value);
  const { agent, model } = experiment;
  return (
    textOf(meta) === textOf({ agent: agent.name, model, name: config.name, experiment: runInfoOf(experiment, options) })
  );
}
