import { currentResults, type Answer, type Current, type PastRun } from "./current.ts";

/**
 * For an experiment that is its own baseline. A run that was cut short, or took only some evals, may have put an eval's
 * results out of date without replacing them. That eval then keeps its earlier results. Otherwise the change would never be measured.
 */
export function lastWholeResults<Attempt extends Answer>(runs: readonly PastRun<Attempt>[]): Current<Attempt> {
  const halfDone = ({ missing }: Current<Attempt>): Set<string> =>
    new Set(missing.flatMap((gap) => (gap.outOfDate ? gap.eval : [])));
  const current = currentResults(runs);
  const [open, restored] = [halfDone(current), new Set<string>()];
  const earlier: Current<Attempt>[] = [];
  for (let age = 1; age < runs.length && open.size > 0; age++) {
    const then = currentResults(runs.slice(age), (id) => open.has(id));
    const unsettled = halfDone(then);
    const whole = new Set(then.attempts.flatMap(({ result: { id } }) => (unsettled.has(id) ? [] : id)));
    earlier.push(only(then, (id) => whole.has(id)));
    for (const id of whole) if (open.delete(id)) restored.add(id);
  }
  if (restored.size === 0) return current;
  const parts = [only(current, (id) => !restored.has(id)), ...earlier];
  return {
    ...current,
    made: 0,
    attempts: parts.flatMap((part) => part.attempts),
    missing: parts.flatMap((part) => part.missing),
  };
}

function only<Attempt extends Answer>(
  current: Current<Attempt>,
  wanted: (evalId: string) => boolean,
): Current<Attempt> {
  const attempts = current.attempts.filter(({ result }) => wanted(result.id));
  return { ...current, attempts, missing: current.missing.filter((gap) => wanted(gap.eval)) };
}
