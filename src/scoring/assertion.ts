import type { Blame } from "../core/errors.ts";
import type { JudgeRecord, Severity } from "../core/result.ts";
import type { Soon } from "./soon.ts";

export interface Scored {
  score: number;
  expected?: string;
  received?: string;
  evidence?: string;
  detail?: string;
  judge?: JudgeRecord;
}

/** The evidence does not allow an answer. Unless the assertion is optional, the attempt errors with this code and blame. */
export interface Unavailable {
  reason: string;
  code: string;
  blame: Blame;
  detail?: string;
  judge?: JudgeRecord;
}

export type Evaluation = Scored | Unavailable;

/** An assertion as an eval records it. It is evaluated after the eval's `test` has ended. */
export interface Check {
  name: string;
  severity: Severity;
  threshold?: number;
  optional?: boolean;
  /** Its scores need not lie from 0 to 1. */
  hasOwnScale?: boolean;
  /** Evaluated side by side with others that say so, as judges are. The rest go one by one, in order. */
  concurrent?: boolean;
  evaluate(): Soon<Evaluation>;
}

export interface AssertionHandle {
  /** Makes it a gate. Without a threshold it keeps the one it has, and otherwise needs 0.5. */
  gate(threshold?: number): AssertionHandle;
  /** Makes it soft: below the threshold it is reported, but fails the attempt only under `--strict`. */
  atLeast(threshold: number): AssertionHandle;
  /** Lets the attempt pass when this assertion is unavailable. It does not excuse a failure. */
  optional(): AssertionHandle;
}
