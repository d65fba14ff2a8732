import { mean } from "../scoring/statistics/interval.ts";
import { memoized } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { uncachedExclusionsOf } from "../core/evidence.ts";
import { totalCostOf } from "../core/result.ts";
import { CodeInputs } from "../project/code-inputs.ts";
import { hashInput } from "../project/input-files.ts";
import type { Project } from "../project/load.ts";
import { select } from "../project/select.ts";
import { RESULTS_DIR } from "../results/format.ts";
import { openHistory, type History } from "../results/history.ts";
import type { Execution } from "./execute.ts";
import { resolveExperiment, type Experiment } from "./experiment.ts";
import { fingerprintEvals } from "./fingerprint.ts";
import type { RunOptions } from "./options.ts";
import { hashOfPlan, placesOf, plan, shareOf, type Place, type PlannedAttempt } from "./plan.ts";
import { repeatedSnapshots } from "./repeat.ts";
import type { Announcer } from "./services.ts";

/** Enough earlier attempts for a fair mean cost. */
const COST_SAMPLE = 200;

/** Gathers what the planner needs from the project and the stored results, and plans. It changes nothing. */
export async function planRun(project: Project, options: RunOptions, { notice }: Announcer): Promise<Execution> {
  const { config } = project;
  const code = new CodeInputs(project.modules);
  const experiments: Experiment[] = [];
  let places: Place[] = [];
  for (const selected of select(project, options, (message) => notice("warning", "selection", message))) {
    const experiment = await resolveExperiment(selected, config, options);
    if (options.needsRate) refuseEarlyExit(experiment);
    experiments.push(experiment);
    const fingerprints = await fingerprintEvals(experiment, { config, code, strict: options.strict ?? false });
    places = places.concat(placesOf(experiment, fingerprints));
  }
  const historyOf = memoized(({ id }: Experiment) =>
    openHistory(RESULTS_DIR, id, (message) => notice("warning", "stored-results", message)),
  );
  const facts = { historyOf, hashNow: memoized(hashInput), force: options.force ?? false };
  const planned = await runningWhatCannotBeReplayed(
    plan(options.shard ? shareOf(places, options.shard) : places, facts),
  );
  return {
    config,
    code,
    options,
    experiments,
    plan: planned,
    repeats: repeatedSnapshots(planned, { config, options, historyOf }),
    wholePlan: options.shard && hashOfPlan(places),
    knownEvalIds: project.evals.map(({ id }) => id),
    persist: true,
    expectedCostOf: (experiment) => earlierMeanCost(experiment, historyOf(experiment)),
  };
}

/** Nobody asked for these replays, so they are made only from a record that is sure to give the right verdict. */
async function runningWhatCannotBeReplayed(planned: PlannedAttempt[]): Promise<PlannedAttempt[]> {
  for (const each of planned) {
    if (each.decision.action !== "replay") continue;
    const turns = await each.decision.stored.turns();
    const lacksFolders = uncachedExclusionsOf(turns ?? []).some((folder) => !/(^|\/)\.git\/?$/.test(folder));
    if (!lacksFolders && !turns?.some(({ loss }) => loss?.length)) continue;
    each.decision = { action: "run", reason: "the judge failed, and the record is not whole enough to replay" };
  }
  return planned;
}

function refuseEarlyExit({ id, earlyExit, runs }: Experiment): void {
  if (!earlyExit || runs === 1) return;
  const message = `--min-pass-rate and --baseline need a fair rate, and ${id} has early exit, which would inflate it`;
  throw new UsageError(message, "Add --no-early-exit.");
}

function earlierMeanCost({ evals }: Experiment, history: History): number | undefined {
  const costs = evals.slice(0, COST_SAMPLE).flatMap(({ id }) => {
    const result = history.latest(id, 0)?.result;
    return (result && (result.original?.costUSD ?? totalCostOf(result))) ?? [];
  });
  return costs.length > 0 ? mean(costs) : undefined;
}
