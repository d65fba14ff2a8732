import { UsageError } from "../core/errors.ts";
import { selects } from "../core/ids.ts";
import { blameOf, standingOf } from "../core/result.ts";
import { CodeInputs } from "../project/code-inputs.ts";
import type { LoadedEval, Project } from "../project/load.ts";
import { selectEvals, selectExperiments } from "../project/select.ts";
import { RESULTS_DIR } from "../results/format.ts";
import type { StoredAttempt } from "../results/history.ts";
import { openStore, type Store } from "../results/store.ts";
import type { Execution } from "./execute.ts";
import { resolveExperiment } from "./experiment.ts";
import { fingerprinted, fingerprintEvals, isGradingPart, type Parts } from "./fingerprint.ts";
import type { RunOptions } from "./options.ts";
import type { PlannedAttempt } from "./plan.ts";
import type { Announcer } from "./services.ts";

export interface ReplayPlan extends Execution {
  /** Each planned attempt's result as it stands, which may itself be a replay. */
  standing: Map<PlannedAttempt, StoredAttempt>;
}

/** Plans to grade stored attempts again: one by its locator, or else the current ones of the selected experiments. */
export async function planReplay(
  project: Project,
  options: RunOptions,
  locator: string | undefined,
  { notice }: Announcer,
): Promise<ReplayPlan> {
  const { config } = project;
  const warn = (message: string): void => notice("warning", "replay", message);
  const store = openStore(RESULTS_DIR, warn);
  const code = new CodeInputs(project.modules);
  const evals = new Map(selectEvals(project, options).map((evaluation) => [evaluation.id, evaluation]));
  const replay: ReplayPlan = {
    config,
    code,
    options,
    experiments: [],
    plan: [],
    standing: new Map(),
    knownEvalIds: [...evals.keys()],
    persist: true,
    isReplay: true,
  };

  const one = locator === undefined ? undefined : store.find(locator);
  const experimentId = one?.snapshot.meta.experimentId;
  for (const loaded of selectExperiments(project, experimentId ? [experimentId] : options.experiments)) {
    if (experimentId && loaded.id !== experimentId) continue;
    const wanted = (id: string): boolean =>
      options.evals.length === 0 || options.evals.some((prefix) => selects(prefix, id));
    const stored = (one ? [one] : store.current(loaded.id, wanted)).filter((attempt) =>
      isReplayable(attempt, evals, options, warn),
    );
    if (stored.length === 0) continue;
    const ids = new Set(stored.map(({ result }) => result.id));
    const selected = { experiment: loaded, evals: [...evals.values()].filter(({ id }) => ids.has(id)) };
    const { runs, earlyExit } = stored[0]?.snapshot.meta.experiment ?? {};
    const experiment = await resolveExperiment(selected, config, { ...options, runs, earlyExit });
    const today = await fingerprintEvals(experiment, { config, code, strict: options.strict ?? false });
    replay.experiments.push(experiment);
    for (const standing of stored) {
      const evaluation = evals.get(standing.result.id);
      if (!evaluation) continue;
      const original = originalOf(standing, store);
      const parts = today.get(evaluation)?.parts ?? {};
      const inputs = fingerprinted(options.restore ? parts : mixParts(original.result.inputs?.parts ?? {}, parts));
      const decision = { action: "replay", stored: original, reason: "asked for" } as const;
      const planned = { experiment, evaluation, attempt: standing.result.attempt, ...inputs, decision };
      replay.plan.push(planned);
      replay.standing.set(planned, standing);
    }
  }
  if (replay.plan.length > 0) return replay;
  throw new UsageError(
    "there is no recorded attempt to replay",
    "Run the experiment first. `niceeval show` lists what is stored.",
  );
}

function isReplayable(
  { result, locator }: StoredAttempt,
  evals: Map<string, LoadedEval>,
  { tag, restore }: RunOptions,
  warn: (message: string) => void,
): boolean {
  if (!evals.has(result.id)) {
    if (tag === undefined) warn(`${result.id} is no longer an eval of the project, so it is not replayed`);
    return false;
  }
  if (restore) return true;
  // The record of an attempt that its sandbox or model service broke off says nothing about the agent.
  const isBrokenOff = blameOf(result) === "infrastructure" || (standingOf(result) === "unknown" && !result.hasEvents);
  if (isBrokenOff)
    warn(
      `${locator} (${result.id}) errored before the agent was done, so it is not replayed. \`niceeval run\` runs it again.`,
    );
  return !isBrokenOff;
}

/** Only the attempt in which the agent ran is sure to hold every turn, and to say what was lost from them. */
function originalOf(attempt: StoredAttempt, store: Store): StoredAttempt {
  try {
    return attempt.result.replayOf ? store.find(attempt.result.replayOf) : attempt;
  } catch {
    return attempt;
  }
}

/** The agent's inputs stay as they were, so `run` reuses a replay exactly as long as it would have reused the agent's work. */
function mixParts(recorded: Parts, today: Parts): Parts {
  return Object.fromEntries([
    ...Object.entries(today).filter(([name]) => isGradingPart(name)),
    ...Object.entries(recorded).filter(([name]) => !isGradingPart(name)),
  ]);
}
