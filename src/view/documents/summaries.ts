import { agentMsOf } from "../../core/agent-time.ts";
import { groupBy } from "../../core/collections.ts";
import { shortHash } from "../../core/hash.ts";
import { compareText } from "../../core/json.ts";
import { numberNotes } from "../../reporters/numbers.ts";
import { summarizeMetrics } from "../../results/metrics.ts";
import type { Side } from "../../results/side.ts";
import type { StoredAttempt, StoredSnapshot } from "../../results/stored-attempt.ts";
import { type Tally, tally, trialsByEval } from "../../results/tally.ts";
import { toMark, withoutEvalList } from "./attempt.ts";
import type { CauseGroup } from "./causes.ts";
import type { Experiment, Grid, Numbers, SideRef } from "./types.ts";

export function toSideRef(id: string): SideRef {
  return { id, document: `sides/${shortHash(id)}` };
}

export function toNumbers(numbers: Tally): Numbers {
  return { ...numbers, flaky: [], flakyCount: numbers.flaky.length };
}

/** `snapshots` are newest first. */
export function toExperiment(side: Side, snapshots: StoredSnapshot[]): Experiment {
  const numbers = { ...toNumbers(tally(side.results, side)), metrics: summarizeMetrics(side) };
  const { agent = "", model, experiment, completedAt } = snapshots[0]?.meta ?? {};
  return {
    ...toSideRef(side.experimentId),
    agent,
    model,
    description: experiment?.description,
    labels: experiment?.labels ?? {},
    numbers,
    notes: numberNotes(numbers),
    isUnfinished: completedAt === undefined,
    snapshots: snapshots.map(({ path, meta }) => ({ ...toSideRef(path), startedAt: meta.startedAt })),
  };
}

export function toGrid(experiments: Map<string, StoredAttempt[]>, causes: CauseGroup[]): Grid {
  const causeOf = new Map(causes.flatMap(({ attempts }, at) => attempts.map((attempt) => [attempt, at] as const)));
  const columns = [...experiments.values()];
  const trials = columns.map((attempts) => trialsByEval(attempts.map((attempt) => attempt.toEvalResult())));
  const placed = columns.flatMap((attempts, experiment) => attempts.map((attempt) => ({ attempt, experiment })));
  const rows = [...groupBy(placed, ({ attempt }) => attempt.result.id)].map(([id, group]) => {
    const flakyIn = trials.flatMap((byEval, at) => {
      const { passes = 0, attempts = 0 } = byEval.get(id) ?? {};
      return passes > 0 && passes < attempts ? at : [];
    });
    const tags = [...new Set(group.flatMap(({ attempt }) => attempt.result.tags ?? []))];
    return {
      id,
      description: group[0]?.attempt.result.description,
      ...(tags.length > 0 && { tags }),
      ...(flakyIn.length > 0 && { flakyIn }),
      marks: group.map(({ attempt, experiment }) => ({ ...toMark(attempt), experiment, cause: causeOf.get(attempt) })),
    };
  });
  return {
    experiments: [...experiments.keys()],
    rows: rows.sort((a, b) => compareText(a.id, b.id)),
    causes: causes.map(({ cause }) => cause),
  };
}

/** The page compares sides itself, so that an export can compare any two. It needs none of the bulky fields. */
export function toSlimSide(side: Side): Side {
  const results = side.results.map((result) => ({
    ...withoutEvalList(result),
    assertions: [],
    metrics: undefined,
    metadata: undefined,
    agentMs: agentMsOf(result),
    phases: undefined,
    diagnostics: undefined,
    coverage: undefined,
  }));
  return { ...side, results };
}
