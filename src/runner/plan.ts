import { hashValue } from "../core/hash.ts";
import { blameOf, standingOf, type StoredResult } from "../core/result.ts";
import type { LoadedEval } from "../project/load.ts";
import type { History, StoredAttempt } from "../results/history.ts";
import type { Experiment } from "./experiment.ts";
import { changedFiles, changedParts, describeFile, describePart, isGradingPart } from "./fingerprint.ts";
import type { Fingerprinted } from "./fingerprint.ts";
import type { Shard } from "./options.ts";

const MAX_NAMED_CHANGES = 3;

export type Decision = { reason: string } & (
  | { action: "run"; /** The stored attempt could be graded again, for free. */ replayable?: boolean }
  | { action: "reuse"; stored: StoredAttempt }
  | { action: "replay"; stored: StoredAttempt }
  | { action: "omit" }
);

export interface Place extends Fingerprinted {
  experiment: Experiment;
  evaluation: LoadedEval;
  /** From 0. */
  attempt: number;
}

export interface PlannedAttempt extends Place {
  decision: Decision;
}

/** All that the planner knows of the world. */
export interface PlanFacts {
  historyOf(experiment: Experiment): History;
  /** The hash of an input file as it is now. */
  hashNow(key: string): string;
  force: boolean;
}

/** In the order of running: by attempt, then by eval, so that a run cut short has sampled every eval alike. */
export function placesOf(experiment: Experiment, fingerprints: Map<LoadedEval, Fingerprinted>): Place[] {
  return Array.from({ length: experiment.runs }).flatMap((_, attempt) =>
    Array.from(fingerprints, ([evaluation, inputs]) => ({ experiment, evaluation, attempt, ...inputs })),
  );
}

/** Deals the places out in turn. Under early exit an eval's attempts stay together, since each depends on the last. */
export function shareOf(places: readonly Place[], { index, count }: Shard): Place[] {
  const units = new Map<string, number>();
  return places.filter(({ experiment, evaluation, attempt }) => {
    const unit = JSON.stringify([experiment.id, evaluation.id, experiment.earlyExit ? 0 : attempt]);
    if (!units.has(unit)) units.set(unit, units.size % count);
    return units.get(unit) === index - 1;
  });
}

export function hashOfPlan(places: readonly Place[]): string {
  return hashValue(places.map((place) => [place.experiment.id, place.evaluation.id, place.attempt, place.fingerprint]));
}

export function plan(places: readonly Place[], facts: PlanFacts): PlannedAttempt[] {
  const planned = places.map((place) => ({ ...place, decision: decide(place, facts) }));
  const keyOf = ({ experiment, evaluation }: Place): string => `${experiment.id}\0${evaluation.id}`;
  const passed = new Set(planned.filter(isEarlyPass).map(keyOf));
  if (passed.size === 0) return planned;
  return planned.map((each) =>
    each.decision.action !== "reuse" && passed.has(keyOf(each))
      ? { ...each, decision: { action: "omit", reason: "early exit: another attempt has passed" } }
      : each,
  );
}

function isEarlyPass({ experiment, decision }: PlannedAttempt): boolean {
  return experiment.earlyExit && decision.action === "reuse" && decision.stored.result.verdict === "passed";
}

function decide(place: Place, facts: PlanFacts): Decision {
  if (facts.force) return { action: "run", reason: "--force" };
  if (place.experiment.definition.cache === false) return { action: "run", reason: "the experiment has cache: false" };
  const history = facts.historyOf(place.experiment);
  for (const stored of history.matching(place.evaluation.id, place.attempt, place.fingerprint)) {
    if (filesChangedSince(stored.result, facts).length === 0) return decideOnSameInputs(stored, history);
  }
  const latest = history.latest(place.evaluation.id, place.attempt);
  return latest ? explainChange(latest.result, place, facts) : { action: "run", reason: "no stored attempt" };
}

function decideOnSameInputs(stored: StoredAttempt, history: History): Decision {
  const { result } = stored;
  const standing = standingOf(result);
  if (standing === "skip" && !result.hasEvents) return { action: "run", reason: "it was skipped" };
  if (standing !== "unknown")
    return { action: "reuse", stored, reason: `${result.verdict}, and its inputs are unchanged` };
  if (blameOf(result) !== "judge") return afterError(result);
  const misfit = [...history.failedReplaysOf(stored)].find((replay) => blameOf(replay.result) === "eval");
  return misfit ? afterError(misfit.result) : { action: "replay", stored, reason: "only the judge failed" };
}

function afterError({ error }: StoredResult): Decision {
  return { action: "run", reason: `it errored (${error?.code ?? "no evidence"}), and the agent was not to blame` };
}

function filesChangedSince({ inputs }: StoredResult, { hashNow }: PlanFacts): string[] {
  return [...changedFiles(inputs?.files, hashNow), ...changedFiles(inputs?.agentFiles, hashNow)];
}

function explainChange(stored: StoredResult, place: Place, facts: PlanFacts): Decision {
  if (!stored.inputs && standingOf(stored) === "unknown") return afterError(stored);
  if (!stored.inputs) return { action: "run", reason: "the stored attempt does not record its inputs" };
  const parts = changedParts(stored.inputs.parts, place.parts);
  const names = [...new Set([...parts.map(describePart), ...filesChangedSince(stored, facts).map(describeFile)])];
  const more = names.length > MAX_NAMED_CHANGES ? ` and ${names.length - MAX_NAMED_CHANGES} more` : "";
  const isAgentSame = parts.every(isGradingPart) && changedFiles(stored.inputs.agentFiles, facts.hashNow).length === 0;
  return {
    action: "run",
    reason: `${names.slice(0, MAX_NAMED_CHANGES).join(", ") || "its inputs"}${more} changed`,
    replayable: isAgentSame && Boolean(stored.hasEvents),
  };
}
