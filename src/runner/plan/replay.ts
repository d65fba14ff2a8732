import { UsageError } from "../../core/errors.ts";
import type { AttemptInputs } from "../../core/result.ts";
import { CodeInputs } from "../../project/code-inputs.ts";
import type { LoadedEval, LoadedExperiment, Project } from "../../project/load.ts";
import { namedEvals, narrowed, selectExperiments, selectsAllEvals } from "../../project/select.ts";
import { placeKey } from "../../results/current.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { hasNothingToReplay } from "../../results/replayable.ts";
import { openStore, type Store } from "../../results/store.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { resolveExperiment, runInfoOf } from "../experiment.ts";
import type { RunOptions } from "../options.ts";
import type { Announcer } from "../services.ts";
import { sideOfPart } from "./changes.ts";
import { History } from "./history.ts";
import { fingerprinted, inputsOf, type InputSources } from "./inputs.ts";
import type { ExperimentPlan, PlannedAttempt, RunPlan } from "./plan.ts";
import { selectorFor } from "./selector.ts";

/** Plans to grade stored attempts again: one by its locator, or else the current ones of the selected experiments. */
export async function planReplay(
  project: Project,
  options: RunOptions,
  locator: string | undefined,
  { notice }: Announcer,
): Promise<RunPlan> {
  const { config } = project;
  const warn = (message: string): void => notice("warning", "replay", message);
  const store = openStore(RESULTS_DIR, warn);
  const sources = { config, code: new CodeInputs(project.modules), strict: options.strict ?? false };
  const selector = selectorFor({ notice }, store);
  const named = namedEvals(project, options, selector.warn);
  const isNarrowed = !selectsAllEvals(options);
  const one = locator === undefined ? undefined : store.find(locator);
  const experimentId = one?.snapshot.meta.experimentId;
  const experiments: ExperimentPlan[] = [];
  for (const loaded of selectExperiments(project, experimentId ? [experimentId] : options.experiments)) {
    if (experimentId && loaded.id !== experimentId) continue;
    const evals = new Map(narrowed(named, options, () => selector.failedIn(loaded.id)).map((each) => [each.id, each]));
    const attempts = one ? [one] : standingAttempts(store, loaded.id, (id) => !isNarrowed || evals.has(id));
    const standing = attempts.filter((attempt) => checkReplayable(attempt, evals, options, warn));
    if (standing.length > 0)
      experiments.push(await planExperiment(loaded, standing, { evals, options, store, sources }));
  }
  if (experiments.length === 0 && !options.affected && !options.failed) {
    const remedy = "Run the experiment first. `niceeval show` lists what is stored.";
    throw new UsageError("there is no recorded attempt to replay", remedy);
  }
  const [evalOrder, sequence] = [named.map(({ id }) => id), store.nextSequence()];
  return { config, code: sources.code, options, experiments, evalOrder, persist: true, sequence };
}

/** The current attempts, and those that an interrupted run marked out of date although a replay can still mend them. */
function standingAttempts(store: Store, experimentId: string, wanted: (id: string) => boolean): StoredAttempt[] {
  const { attempts, missing } = store.current(experimentId, wanted);
  const replayableGaps = missing.filter(({ replayable }) => replayable);
  return [...attempts, ...store.outOfDateIn(experimentId, replayableGaps)];
}

interface Given {
  evals: Map<string, LoadedEval>;
  options: RunOptions;
  store: Store;
  sources: InputSources;
}

async function planExperiment(
  loaded: LoadedExperiment,
  standing: StoredAttempt[],
  given: Given,
): Promise<ExperimentPlan> {
  const { evals, options, store, sources } = given;
  const ids = new Set(standing.map(({ result }) => result.id));
  const selected = { experiment: loaded, evals: [...evals.values()].filter(({ id }) => ids.has(id)) };
  const { model, experiment: recorded } = standing[0]?.snapshot.meta ?? {};
  const today = await resolveExperiment(selected, sources.config, {
    ...options,
    runs: recorded?.runs,
    earlyExit: recorded?.earlyExit,
  });
  const [inputs, history] = [await inputsOf(today, sources), new History(store, today, sources)];
  // The turns are that model's work, and are shown and priced as such.
  const experiment = { ...today, model };
  // Only the attempt in which the agent ran is sure to hold every turn, and to say what was lost from them.
  const origins = standing.flatMap(({ result: { replayOf: locator, id, attempt } }) =>
    locator ? { locator, eval: id, attempt } : [],
  );
  const originals = store.lookUp(loaded.id, origins);
  const attempts: PlannedAttempt[] = [];
  for (const stored of standing) {
    const { id, attempt } = stored.result;
    const evaluation = evals.get(id);
    if (!evaluation) continue;
    const { inputs: now } = await inputs.of(evaluation);
    const earlier = await history.weigh(stored, evaluation, now);
    const decision = {
      action: "replay",
      stored: originals.get(placeKey(id, attempt)) ?? stored,
      reason: "asked for",
    } as const;
    attempts.push({
      experiment,
      evaluation,
      attempt,
      earlier,
      decision,
      ...fingerprinted(withTodaysGrading(earlier.result.inputs, now)),
    });
  }
  const info = { ...runInfoOf(experiment, options), hasAllEvals: undefined, retry: options.retry || recorded?.retry };
  return { experiment, info, asks: { inputs: inputs.hash, evals: [...ids] }, attempts };
}

function checkReplayable(
  { result, locator }: StoredAttempt,
  evals: Map<string, LoadedEval>,
  { restore }: RunOptions,
  warn: (message: string) => void,
): boolean {
  if (!evals.has(result.id)) {
    warn(`${result.id} is no longer an eval of the project, so it is not replayed`);
    return false;
  }
  if (restore) return true;
  const isEmpty = hasNothingToReplay(result);
  if (isEmpty)
    warn(
      `${locator} (${result.id}) errored before the agent was done, so it is not replayed. \`niceeval run\` runs it again.`,
    );
  return !isEmpty;
}

/** The agent's inputs stay as they were, so `run` reuses a replay exactly as long as it would have reused the agent's work. */
function withTodaysGrading(
  recorded: AttemptInputs | undefined,
  { parts, version, judge, prices }: AttemptInputs,
): AttemptInputs {
  const grading = Object.entries(parts).filter(([name]) => sideOfPart(name) !== "agent");
  const agents = Object.entries(recorded?.parts ?? {}).filter(([name]) => sideOfPart(name) === "agent");
  return { ...recorded, version, judge, prices, parts: Object.fromEntries([...grading, ...agents]) };
}
