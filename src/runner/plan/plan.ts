import type { Config } from "../../authoring/definitions.ts";
import { hashValue } from "../../core/hash.ts";
import { blameOf, isBrokenOff, standingOf, type ExperimentRunInfo, type StoredResult } from "../../core/result.ts";
import type { CodeInputs } from "../../project/code-inputs.ts";
import type { LoadedEval } from "../../project/load.ts";
import type { PlannedPlace, StoredPlan } from "../../results/format.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { isOpenQuestion } from "../../scoring/judge/session.ts";
import type { Experiment } from "../experiment.ts";
import type { RunOptions, Shard } from "../options.ts";
import type { Stopping } from "./baseline.ts";
import type { Change } from "./changes.ts";
import type { Fingerprinted } from "./inputs.ts";

const MAX_NAMED_CHANGES = 3;

/** All that the runner needs. `run`, `replay`, `check` and `sandbox restore` each make one. */
export interface RunPlan {
  config: Config;
  code: CodeInputs;
  options: RunOptions;
  experiments: ExperimentPlan[];
  /** The ids of the project's evals. */
  evalOrder: string[];
  /** False for attempts that are neither stored nor shown to the project's reporters. */
  persist: boolean;
  sequence?: number;
  stopping?: Stopping;
}

export interface ExperimentPlan {
  experiment: Experiment;
  /** These two go into its snapshot. */
  info: ExperimentRunInfo;
  asks: Omit<StoredPlan, "places">;
  attempts: PlannedAttempt[];
  otherShards?: PlannedAttempt[];
  /** The mean cost of an attempt in earlier runs. */
  expectedCostUSD?: number;
}

export interface Place extends Fingerprinted {
  experiment: Experiment;
  evaluation: LoadedEval;
  /** From 0. */
  attempt: number;
}

/** A stored attempt at a place. `result` is its own, in today's hashes and at today's prices. */
export interface Earlier {
  stored: StoredAttempt;
  result: StoredResult;
  changes: Change[];
  /** It comes from the first release, whose checks were looser. */
  isUpgraded?: boolean;
}

export type Decision = { reason: string } & (
  | { action: "run" | "omit" }
  | { action: "reuse"; stored: StoredAttempt; result: StoredResult }
  /** Only the judge is asked again. */
  | { action: "regrade"; stored: StoredAttempt; result: StoredResult }
  | { action: "replay"; stored: StoredAttempt }
);

export interface PlannedAttempt extends Place {
  earlier?: Earlier;
  decision: Decision;
}

/** In the order of running: by attempt, then by eval, so that a run cut short has sampled every eval alike. */
export function placesOf(experiment: Experiment, inputs: Map<LoadedEval, Fingerprinted>): Place[] {
  return Array.from({ length: experiment.runs }).flatMap((_, attempt) =>
    Array.from(inputs, ([evaluation, own]) => ({ experiment, evaluation, attempt, ...own })),
  );
}

/** Deals the places out in turn. Under early exit an eval's attempts stay together, since each depends on the last. */
export function shareOf<Each extends Place>(places: readonly Each[], { index, count }: Shard): Each[] {
  const units = new Map<string, number>();
  return places.filter(({ experiment, evaluation, attempt }) => {
    const unit = JSON.stringify([experiment.id, evaluation.id, experiment.earlyExit ? 0 : attempt]);
    if (!units.has(unit)) units.set(unit, units.size % count);
    return units.get(unit) === index - 1;
  });
}

export function hashOfPlan(places: readonly Place[]): string {
  return hashValue(
    places.map(({ experiment, evaluation, attempt, fingerprint, inputs }) => {
      return [experiment.id, evaluation.id, attempt, fingerprint, inputs.timeoutMs, inputs.judge, inputs.prices];
    }),
  );
}

/** Decides for each place of one experiment whether to run, reuse, regrade or omit it. */
export function plan(places: readonly Place[], history: ReadonlyMap<Place, Earlier>, force: boolean): PlannedAttempt[] {
  const planned = places.map((place): PlannedAttempt => {
    const earlier = history.get(place);
    return { earlier, decision: decide(place, earlier, force), ...place };
  });
  const passed = new Set(planned.filter(isEarlyPass).map(({ evaluation }) => evaluation));
  return planned.map((each) =>
    each.decision.action !== "reuse" && passed.has(each.evaluation)
      ? { ...each, decision: { action: "omit", reason: "early exit: another attempt has passed" } }
      : each,
  );
}

function isEarlyPass({ experiment, decision }: PlannedAttempt): boolean {
  return experiment.earlyExit && decision.action === "reuse" && decision.result.verdict === "passed";
}

function decide(place: Place, earlier: Earlier | undefined, force: boolean): Decision {
  const run = (reason: string): Decision => ({ action: "run", reason });
  if (force) return run("--force");
  if (place.experiment.definition.cache === false) return run("the experiment has cache: false");
  if (!earlier) return run("no stored attempt");
  const { stored, result, changes } = earlier;
  const [standing, blame] = [standingOf(result), blameOf(result)];
  const isLost = isBrokenOff(result) || (standing === "unknown" && blame !== "judge");
  if (isLost && (changes.length === 0 || !result.inputs))
    return run(`it errored (${result.error?.code ?? "no evidence"}), and the agent was not to blame`);
  if (changes.length > 0) return run(describeChanges(changes));
  if (result.inputs?.foreignServer) return run("it ran against a server that niceeval did not start");
  if (standing === "skip" && !result.hasEvents) return run("it was skipped");
  if (hasOtherJudge(result, place.inputs))
    return { action: "regrade", stored, result, reason: "only the judge changed" };
  if (blame !== "judge")
    return { action: "reuse", stored, result, reason: `${result.verdict}, and its inputs are unchanged` };
  if (result.assertions.some(isOpenQuestion))
    return { action: "regrade", stored, result, reason: "only the judge failed" };
  return { action: "reuse", stored, result, reason: "the judge failed, and only `niceeval replay` can ask it again" };
}

export function hasOtherJudge({ inputs, assertions }: StoredResult, today: Place["inputs"]): boolean {
  return inputs?.judge !== today.judge && assertions.some(({ question }) => question);
}

function describeChanges(changes: Change[]): string {
  const all = [...new Set(changes.map(({ what }) => what))];
  const more = all.length > MAX_NAMED_CHANGES ? `, and ${all.length - MAX_NAMED_CHANGES} more` : "";
  return all.slice(0, MAX_NAMED_CHANGES).join(", ") + more;
}

/** Whether the earlier attempt's turns could be graded again, for free, to answer today's question. */
export function isReplayable(planned: PlannedAttempt): boolean {
  const { earlier } = planned;
  if (!earlier?.result.hasEvents || isNeverReused(planned)) return false;
  return earlier.changes.length > 0 && earlier.changes.every(({ side }) => side !== "agent");
}

function isNeverReused({ earlier, experiment }: PlannedAttempt): boolean {
  return experiment.definition.cache === false || earlier?.result.inputs?.foreignServer === true;
}

/** A planned attempt in the form that a snapshot's plan stores. */
export function placeOf(planned: PlannedAttempt): PlannedPlace {
  const { evaluation, attempt, decision, earlier, inputs } = planned;
  const place: PlannedPlace = { eval: evaluation.id, attempt, action: decision.action };
  if (!earlier) return place;
  const isSame =
    earlier.changes.length === 0 &&
    !hasOtherJudge(earlier.result, inputs) &&
    earlier.result.verdict === earlier.stored.result.verdict;
  if (decision.action === "replay" || (isSame && !isNeverReused(planned))) place.standIn = earlier.stored.locator;
  else Object.assign(place, { outOfDate: earlier.stored.locator, replayable: isReplayable(planned) || undefined });
  return place;
}
