import { groupBy } from "../../core/collections.ts";
import { compareText } from "../../core/json.ts";
import type { Current } from "../../results/current.ts";
import { readingsOf } from "../../results/readings.ts";
import type { StoredAttempt } from "../../results/stored-attempt.ts";
import { trialsByEval } from "../../results/tally.ts";
import { toMark } from "./attempt.ts";
import { type CauseGroup, exampleOf } from "./causes.ts";
import type { Grid, GridMark, GridRow } from "./types.ts";

export interface GridParts {
  experiments: Map<string, Current<StoredAttempt>>;
  causes: CauseGroup[];
  metrics: string[];
  waiting: Set<StoredAttempt>;
}

export function toGrid({ experiments, causes, metrics, waiting }: GridParts): Grid {
  const causeOf = new Map(causes.flatMap(({ attempts }, at) => attempts.map((attempt) => [attempt, at] as const)));
  const columns = [...experiments.values()];
  const trials = columns.map(({ attempts }) => trialsByEval(attempts.map((attempt) => attempt.toEvalResult())));
  const held = groupBy(
    columns.flatMap(({ attempts }, experiment) => attempts.map((attempt) => ({ attempt, experiment }))),
    ({ attempt }) => attempt.result.id,
  );
  const lacking = groupBy(
    columns.flatMap(({ missing }, experiment) => missing.map((gap) => ({ gap, experiment }))),
    ({ gap }) => gap.eval,
  );
  const messages = new Map<string, number>();

  function toGridMark(attempt: StoredAttempt, experiment: number): GridMark {
    const [cause, readings] = [causeOf.get(attempt), readingsOf(attempt.toEvalResult())];
    const message = cause === undefined ? undefined : exampleOf(attempt.result);
    if (message && !messages.has(message)) messages.set(message, messages.size);
    return {
      ...toMark(attempt, waiting.has(attempt)),
      experiment,
      cause,
      message: message ? messages.get(message) : undefined,
      values: metrics.map((name) => readings.get(name)?.value ?? null),
    };
  }

  function toRow(id: string): GridRow {
    const group = held.get(id) ?? [];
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
      marks: group.map(({ attempt, experiment }) => toGridMark(attempt, experiment)),
      gaps: lacking.get(id)?.map(({ gap: { attempt, outOfDate }, experiment }) => ({ experiment, attempt, outOfDate })),
    };
  }

  const rows = [...new Set([...held.keys(), ...lacking.keys()])].sort(compareText).map(toRow);
  return {
    experiments: [...experiments.keys()],
    rows,
    causes: causes.map(({ cause, aliases }) => ({ ...cause, aliases })),
    messages: [...messages.keys()],
    metrics,
  };
}
