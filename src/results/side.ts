import type { EvalResult } from "../core/result.ts";
import type { Current } from "./current.ts";
import type { TallyOptions } from "./tally.ts";

/** One experiment's current results, as a gate or a comparison takes them. */
export interface Side extends TallyOptions {
  /** How the output names it. */
  label: string;
  experimentId: string;
  results: EvalResult[];
  /** The user named this experiment or snapshot, and not a folder that happens to hold it. */
  isNamed?: boolean;
}

export function toSide<Attempt>(
  experimentId: string,
  { attempts, made, missing, notRun }: Current<Attempt>,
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
  };
}
