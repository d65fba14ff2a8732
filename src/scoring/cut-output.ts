import type { Blame } from "../core/errors.ts";
import type { TurnRecord } from "../core/evidence.ts";
import type { Unavailable } from "./assertion.ts";

/** How far an attempt's code has met output whose middle was cut. */
export interface CutExposure {
  /** Present once any value may have been worked out from such output. */
  readonly cutGap: Unavailable | undefined;
  /** How often the eval has read some. */
  readonly cutReads: number;
}

export function cutOutput(blame: Blame): Unavailable {
  return {
    reason: "a command's output was too long to be held, and part of it is missing",
    code: "evidence-cut",
    blame,
    detail: "Read so much output through the command's `onStdout`, or search it with a command in the sandbox.",
  };
}

export function cutGapIn(turns: readonly Pick<TurnRecord, "madeFromCutOutput">[]): Unavailable | undefined {
  return turns.some((turn) => turn.madeFromCutOutput) ? cutOutput("agent") : undefined;
}
