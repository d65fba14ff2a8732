import type { AssertionResult, Difference, Severity } from "../core/result.ts";

type Notes = Pick<AssertionResult, "detail" | "judge" | "question" | "costLimit">;

export interface Scored extends Notes {
  score: number;
  expected?: string;
  received?: string;
  differences?: Difference[];
  evidence?: string;
}

/** The evidence does not allow an answer. Unless the assertion is optional, the attempt errors with this code. */
export interface Unavailable extends Notes {
  reason: string;
  code: string;
  kind?: string;
}

export type Evaluation = Scored | Unavailable;

/** An assertion as an eval records it. Its answer is collected after the eval's `test` has ended. */
export interface Check {
  name: string;
  severity: Severity;
  threshold?: number;
  optional?: boolean;
  named?: boolean;
  custom?: boolean;
  required?: boolean;
  /** Its scores need not lie from 0 to 1. */
  hasOwnScale?: boolean;
  /** It is about the attempt as it ends, so it has no answer if the test did not finish. */
  isOverWholeAttempt?: boolean;
  evaluate(): Evaluation | Promise<Evaluation>;
}

export interface AssertionHandle {
  /** Makes it a gate. Without a threshold it keeps the one it has, and otherwise needs 0.5. */
  gate(threshold?: number): AssertionHandle;
  /** Makes it soft: below the threshold it is reported, but fails the attempt only under `--strict`. */
  atLeast(threshold: number): AssertionHandle;
  /** Lets the attempt pass when this assertion is unavailable. It does not excuse a failure. */
  optional(): AssertionHandle;
  /** Gives it a name of your own, in reports and for commands such as `niceeval label`. */
  named(name: string): AssertionHandle;
}
