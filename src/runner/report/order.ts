import type { EvalResult } from "../../core/result.ts";
import type { RunInfo } from "../events.ts";

/** By eval, then by experiment and attempt, whatever order they finished in. */
export function inReportOrder<Item>(
  items: readonly Item[],
  resultOf: (item: Item) => EvalResult,
  run: RunInfo,
): Item[] {
  const evals = new Map(run.evalIds.map((id, index) => [id, index]));
  const experiments = new Map<string | undefined, number>(run.experiments.map(({ id }, index) => [id, index]));
  return items.toSorted((left, right) => {
    const [a, b] = [resultOf(left), resultOf(right)];
    return (
      (evals.get(a.id) ?? 0) - (evals.get(b.id) ?? 0) ||
      (experiments.get(a.experimentId) ?? 0) - (experiments.get(b.experimentId) ?? 0) ||
      a.attempt - b.attempt
    );
  });
}
