import type { EvalResult, ExperimentRunInfo } from "../core/result.ts";
import type { Current } from "./current.ts";
import type { StoredStop } from "./format.ts";
import type { TallyOptions } from "./tally.ts";

/** One experiment's current results, as a gate or a comparison takes them. */
export interface Side extends TallyOptions {
  /** How the output names it. */
  label: string;
  experimentId: string;
  results: EvalResult[];
  labels?: ExperimentRunInfo["labels"];
  stop?: StoredStop;
  /** The user named this experiment or snapshot, and not a folder that happens to hold it. */
  isNamed?: boolean;
}

export interface Both<T> {
  baseline: T;
  candidate: T;
}

/** Those of the candidate's attempts whose agent's work the baseline has too, each with the baseline's attempt. */
export function sharedWorkOf(candidate: EvalResult[], baseline: EvalResult[]): Map<EvalResult, EvalResult> {
  const workOf = ({ replayOf, locator, id }: EvalResult): string => `${replayOf ?? locator} ${id}`;
  const byWork = new Map(baseline.flatMap((result) => (result.locator ? [[workOf(result), result]] : [])));
  return new Map(
    candidate.flatMap((result) => {
      const twin = byWork.get(workOf(result));
      return twin ? [[result, twin]] : [];
    }),
  );
}

export function toSide<Attempt>(
  experimentId: string,
  { attempts, made, missing, notRun, notNeeded, stop }: Current<Attempt>,
  resultOf: (attempt: Attempt) => EvalResult,
): Side {
  return {
    label: experimentId,
    experimentId,
    results: attempts.map(resultOf),
    missing: missing.map((gap) => gap.eval),
    outOfDate: missing.filter((gap) => gap.outOfDate).length,
    reused: attempts.length - made,
    evalsNotRun: notRun.length,
    ...(stop && { notNeeded, stop }),
  };
}
