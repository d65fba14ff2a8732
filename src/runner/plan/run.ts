import { UsageError } from "../../core/errors.ts";
import { totalCostOf } from "../../core/result.ts";
import { CodeInputs } from "../../project/code-inputs.ts";
import type { LoadedEval, Project } from "../../project/load.ts";
import { select, type Selected } from "../../project/select.ts";
import type { Store } from "../../results/store.ts";
import { asItRan } from "../../results/tally.ts";
import { mean } from "../../scoring/statistics/interval.ts";
import { resolveExperiment, runInfoOf, type Experiment } from "../experiment.ts";
import type { RunOptions, Shard } from "../options.ts";
import type { Announcer } from "../services.ts";
import { stoppingOf } from "./baseline.ts";
import { History } from "./history.ts";
import { inputsOf, type Fingerprinted, type InputSources } from "./inputs.ts";
import { hashOfPlan, placesOf, plan, shareOf, type ExperimentPlan, type RunPlan } from "./plan.ts";
import { openResults, selectorFor } from "./selector.ts";
import { beyondSelection } from "./unselected.ts";

/** Gathers what the planner needs from the project and the stored results, and plans. It changes nothing. */
export async function planRun(project: Project, options: RunOptions, { notice }: Announcer): Promise<RunPlan> {
  const { config } = project;
  const sources = { config, code: new CodeInputs(project.modules), strict: options.strict ?? false };
  const store = openResults({ notice });
  const whole: ExperimentPlan[] = [];
  for (const selected of select(project, options, selectorFor({ notice }, store)))
    whole.push(await planExperiment(selected, options, store, { ...sources, project }));
  const running = whole.map(({ experiment }) => experiment.id);
  return {
    config,
    code: sources.code,
    options,
    experiments: options.shard ? sharded(whole, options.shard) : whole,
    evalOrder: project.evals.map(({ id }) => id),
    persist: true,
    sequence: store.nextSequence(),
    stopping: stoppingOf(running, options),
  };
}

async function planExperiment(
  selected: Selected,
  options: RunOptions,
  store: Store,
  { project, ...sources }: InputSources & { project: Project },
): Promise<ExperimentPlan> {
  const experiment = await resolveExperiment(selected, sources.config, options);
  if (options.needsRate) refuseEarlyExit(experiment);
  const inputs = await inputsOf(experiment, sources);
  const byEval = new Map<LoadedEval, Fingerprinted>();
  for (const evaluation of experiment.evals) byEval.set(evaluation, await inputs.of(evaluation));
  const places = placesOf(experiment, byEval);
  const history = new History(store, experiment, sources);
  const earlier = await history.find(places);
  const costs = [...earlier.values()].flatMap(({ result }) => totalCostOf(asItRan(result)) ?? []);
  return {
    experiment,
    info: runInfoOf(experiment, options),
    asks: { inputs: inputs.hash, ...(await beyondSelection(selected, { project, store, inputs, history })) },
    attempts: plan(places, earlier, options.force ?? false),
    expectedCostUSD: costs.length > 0 ? mean(costs) : undefined,
  };
}

function sharded(whole: ExperimentPlan[], shard: Shard): ExperimentPlan[] {
  const all = whole.flatMap(({ attempts }) => attempts);
  const [share, hash] = [new Set(shareOf(all, shard)), hashOfPlan(all)];
  return whole.map((each) => ({
    ...each,
    info: { ...each.info, shard: { ...shard, plan: hash } },
    attempts: each.attempts.filter((planned) => share.has(planned)),
    otherShards: each.attempts.filter((planned) => !share.has(planned)),
  }));
}

function refuseEarlyExit({ id, earlyExit, runs }: Experiment): void {
  if (!earlyExit || runs === 1) return;
  const message = `--min-pass-rate, --min-score and --baseline need a fair rate, and ${id} has early exit, which would inflate it`;
  throw new UsageError(message, "Add --no-early-exit.");
}
