// Snapshots of niceeval 0.6, of the first release and of `createResultsWriter` have no `plan.json`.
import { groupBy } from "../core/collections.ts";
import { hashValue } from "../core/hash.ts";
import { isVoidReplay, placeKey } from "./current.ts";
import type { PlannedPlace, StoredPlan } from "./format.ts";
import type { StoredAttempt, StoredSnapshot } from "./stored-attempt.ts";

type Read = (snapshot: StoredSnapshot) => StoredAttempt[];

/** The plan that a snapshot's settings and attempts imply. `older` are the experiment's others, newest first. */
export function inferPlan(snapshot: StoredSnapshot, older: StoredSnapshot[], attemptsIn: Read): StoredPlan {
  const attempts = attemptsIn(snapshot);
  const isReplay = attempts.length > 0 && attempts.every(({ result }) => result.replayOf && !result.artifactBase);
  const places = attempts.map(({ result: { id, attempt }, locator }): PlannedPlace => {
    return { eval: id, attempt, locator, action: isReplay ? "replay" : "run" };
  });
  // Of a run that stored nothing, only the settings are known. Its code is taken to be that of the run before.
  const inputs = experimentInputsOf(snapshot, attempts[0] ?? (older[0] && attemptsIn(older[0])[0]));
  return {
    inputs,
    places: isReplay ? places : [...places, ...gapsOf(snapshot, inputs, older, attemptsIn)],
    // Only that of the newest snapshot is ever needed.
    get evals() {
      return [...new Set([...places.map((place) => place.eval), ...evalsOf([snapshot, ...older], attemptsIn)])];
    },
  };
}

/** Back to the last run of the whole experiment, which shows which evals were gone by then. */
function evalsOf(snapshots: StoredSnapshot[], attemptsIn: Read): string[] {
  const lastWhole = snapshots.findIndex(({ meta }) => meta.experiment?.hasAllEvals);
  return snapshots.slice(0, lastWhole < 0 ? undefined : lastWhole + 1).flatMap((snapshot) => {
    const selected = snapshot.meta.experiment?.selectedEvalIds;
    return selected?.length ? selected : attemptsIn(snapshot).map(({ result }) => result.id);
  });
}

function gapsOf(snapshot: StoredSnapshot, inputs: string, older: StoredSnapshot[], attemptsIn: Read): PlannedPlace[] {
  const attempts = attemptsIn(snapshot);
  const byEval = groupBy(attempts, ({ result }) => result.id);
  const { runs = 0, earlyExit, shard, selectedEvalIds = [] } = snapshot.meta.experiment ?? {};
  const gaps = [...new Set([...selectedEvalIds, ...byEval.keys()])].flatMap((id) => {
    const held = byEval.get(id)?.map(({ result }) => result) ?? [];
    if (earlyExit && held.some(({ verdict }) => verdict === "passed")) return [];
    const numbers = new Set(held.map(({ attempt }) => attempt));
    const places = Array.from({ length: runs }, (_, attempt): PlannedPlace => ({
      eval: id,
      attempt,
      action: shard ? "other-shard" : "run",
    }));
    return places.filter(({ attempt }) => !numbers.has(attempt));
  });
  const open = new Map(gaps.map((gap) => [placeKey(gap.eval, gap.attempt), gap]));
  for (const earlier of older) {
    for (const last of open.size > 0 ? attemptsIn(earlier) : []) {
      const { id, attempt, fingerprint } = last.result;
      const gap = open.get(placeKey(id, attempt));
      if (!gap || isVoidReplay(last.result)) continue;
      const sibling = byEval.get(id)?.[0]?.result;
      const isSame = sibling ? sibling.fingerprint === fingerprint : inputs === experimentInputsOf(earlier, last);
      gap[isSame ? "standIn" : "outOfDate"] = last.locator;
      open.delete(placeKey(id, attempt));
    }
  }
  return gaps;
}

function experimentInputsOf({ meta }: StoredSnapshot, attempt: StoredAttempt | undefined): string {
  const { reasoningEffort, flags, sandbox } = meta.experiment ?? {};
  const code = Object.entries(attempt?.result.inputs?.parts ?? {}).filter(([name]) =>
    /^(experiment:|config:|agent$)/.test(name),
  );
  return hashValue([meta.agent, meta.model, reasoningEffort, flags, sandbox, Object.fromEntries(code)]);
}
