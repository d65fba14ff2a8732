import type { Blame } from "../core/errors.ts";
import type { AssertionResult, AttemptError, StoredResult } from "../core/result.ts";
import { blameFor, SERVICE_DIED, type Cause } from "./blame.ts";

/** With several gaps, the agent's counts first, so that running again cannot erase it, and the judge's last. */
const BLAME_ORDER: Blame[] = ["agent", "infrastructure", "eval", "judge"];

/** An error that broke an attempt off. One that was stored has its blame already. */
export type Ending = AttemptError & Cause;

export interface Facts {
  /** In the order in which they happened. */
  endings: readonly Ending[];
  assertions: readonly AssertionResult[];
  /** Whose command printed too much to be held, if that output was then read. */
  cutOutputOf?: "agent" | "eval";
  lastTurnFailed?: boolean;
  skipped?: boolean;
  strict?: boolean;
}

export type Decision = Pick<StoredResult, "verdict" | "error" | "laterError">;

/** A gate that has failed stays failed, whatever went wrong after it, so that running again cannot raise a pass rate. */
export function decideVerdict(facts: Facts): Decision {
  const { assertions, skipped, strict } = facts;
  // It is not known when the application died. Its missing replies could have failed a gate, or passed one.
  const outage = facts.endings.find(({ code }) => code === SERVICE_DIED);
  if (outage) return { verdict: "errored", error: blamed(outage) };
  const ending = endingOf(facts);
  const gap = skipped ? undefined : gapIn(assertions);
  const hasFailed = assertions.some(({ outcome, severity }) => outcome === "failed" && (severity === "gate" || strict));
  // A crashed turn also counts as a failure, and its error explains more than the gate does.
  if (hasFailed && (ending || gap?.code !== "turn-failed")) return { verdict: "failed", laterError: ending };
  const error = ending ?? gap;
  return error ? { verdict: "errored", error } : { verdict: skipped ? "skipped" : "passed" };
}

/** The facts of a stored attempt, for deciding again once some of its assertions have new answers. */
export function factsOf({ error, laterError, assertions, skipReason }: StoredResult): Facts {
  const gap = gapIn(assertions);
  const isGap = error?.phase === "scoring.evaluate" && error.code === gap?.code;
  const ending = laterError ?? (isGap ? undefined : error);
  return { endings: ending ? [ending] : [], assertions, skipped: skipReason !== undefined };
}

function endingOf({ endings: [first, ...later], cutOutputOf, lastTurnFailed }: Facts): AttemptError | undefined {
  // Code that reads cut output may well throw over it.
  if (cutOutputOf && (!first || first.code === "unexpected-error")) return blamed(cutOutput(cutOutputOf));
  // So may a test that expects what a failed turn did not deliver.
  const isEvalMistake =
    first?.phase === "eval.run" && ["unexpected-error", "file-missing"].includes(first.code) && !first.kind;
  if (isEvalMistake && lastTurnFailed)
    return blamed({ ...first, code: "turn-failed", message: `the agent's turn failed, and then: ${first.message}` });
  // A timeout is the agent's only if its sandbox and its model service were there for it.
  const isOutage = (ending: Ending): boolean =>
    ending.code === "sandbox-lost" || (ending.phase === "agent.run" && blameFor(ending) === "infrastructure");
  const cause = (first?.code === "timeout" && later.find(isOutage)) || first;
  return cause && blamed(cause);
}

function blamed(ending: Ending): AttemptError {
  const { kind: _kind, stalled: _stalled, ...error } = ending;
  return { ...error, blame: error.blame ?? blameFor(ending) };
}

function cutOutput(whose: "agent" | "eval"): Ending {
  const remedy = "Read so much output through the command's `onStdout`, or search it with a command in the sandbox.";
  return {
    code: "evidence-cut",
    kind: whose === "eval" ? "own-command" : undefined,
    phase: whose === "eval" ? "eval.run" : "agent.run",
    message: `the output of one of the ${whose}'s commands was too long to be held, and part of it is missing. ${remedy}`,
  };
}

function gapIn(assertions: readonly AssertionResult[]): AttemptError | undefined {
  const gaps = assertions.flatMap((assertion) => {
    if (assertion.outcome !== "unavailable" || assertion.optional) return [];
    const { code = "evidence-unavailable", kind, loc } = assertion;
    return blamed({ code, kind, loc, phase: "scoring.evaluate", message: unavailability(assertion) });
  });
  const rank = ({ blame }: AttemptError): number => BLAME_ORDER.findIndex((each) => each === blame);
  return gaps.sort((a, b) => rank(a) - rank(b))[0];
}

export function unavailability({ name, reason }: { name: string; reason: string }): string {
  return `${name} is unavailable: ${reason}`;
}
