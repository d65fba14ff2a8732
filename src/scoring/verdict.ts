import type { Blame } from "../core/errors.ts";
import type { AttemptError, Verdict } from "../core/result.ts";
import type { Graded } from "./evaluate.ts";

/** With several gaps, the agent's counts first, so that running again cannot erase it, and the judge's last. */
const BLAME_ORDER: Blame[] = ["agent", "infrastructure", "eval", "judge"];

export interface Outcome {
  error: AttemptError | undefined;
  graded: readonly Graded[];
  skipped: boolean;
  strict: boolean;
}

export function decideVerdict(outcome: Outcome): { verdict: Verdict; error?: AttemptError } {
  const error = outcome.error ?? (outcome.skipped ? undefined : gapError(outcome.graded));
  if (error) return { verdict: "errored", error };
  const failed = outcome.graded.some(
    ({ result }) => result.outcome === "failed" && (result.severity === "gate" || outcome.strict),
  );
  return { verdict: failed ? "failed" : outcome.skipped ? "skipped" : "passed" };
}

function gapError(graded: readonly Graded[]): AttemptError | undefined {
  if (!graded.some(({ gap }) => gap)) return undefined;
  const gaps = graded.flatMap(({ result, gap }) => (gap && !result.optional ? [{ ...gap, result }] : []));
  const [first] = gaps.sort((a, b) => BLAME_ORDER.indexOf(a.blame) - BLAME_ORDER.indexOf(b.blame));
  if (!first) return undefined;
  const { code, blame, reason, result } = first;
  const message = unavailability({ name: result.name, reason });
  return { code, blame, message, phase: "scoring.evaluate", loc: result.loc };
}

export function unavailability({ name, reason }: { name: string; reason: string }): string {
  return `${name} is unavailable: ${reason}`;
}
