import * as Data from "effect/Data";
import { codeOf, Fault, messageOf, shortageBehind, type Blame } from "../../core/errors.ts";
import { userStack } from "../../core/location.ts";
import type { AttemptError, Phase } from "../../core/result.ts";
import { clip } from "../../core/text.ts";

const MAX_MESSAGE = 8000;

/** Why an attempt could not go on. */
export class Failure extends Data.TaggedError("Failure")<{ error: AttemptError; message: string; fatal: boolean }> {}

export function failure(error: AttemptError, fatal = false): Failure {
  return new Failure({ error, message: error.message, fatal });
}

/** A timeout that says nothing of the agent. */
export function heldUp(limitMs: number, phase: Phase): Failure {
  const cause = "synchronous code in some eval or adapter kept holding up the process";
  const message = `timed out after ${limitMs} ms in ${phase}, while ${cause}. Replace calls such as execSync with asynchronous ones.`;
  return failure({ code: "timeout", blame: "eval", phase, message });
}

/** An adapter returns a failed turn for the agent's own failure, so what it throws is never the agent's fault. */
export function blameFor(phase: Phase): Blame {
  return phase.startsWith("eval.") || phase === "scoring.evaluate" ? "eval" : "infrastructure";
}

export function toFailure(thrown: unknown, phase: Phase): Failure {
  if (thrown instanceof Failure) return thrown;
  const fault = thrown instanceof Fault ? thrown : undefined;
  const frames = userStack(thrown);
  const shortage = shortageBehind(thrown);
  const message =
    clip([shortage, messageOf(thrown)].filter(Boolean).join(": "), MAX_MESSAGE) || "an error with no message";
  const name = thrown instanceof Error ? thrown.name : "Error";
  const cause = thrown instanceof Error ? thrown.cause : undefined;
  const error: AttemptError = {
    code: fault?.code ?? "unexpected-error",
    blame: shortage ? "infrastructure" : (fault?.blame ?? blameFor(phase)),
    phase,
    message,
    stack: frames.length > 0 ? [`${name}: ${message}`, ...frames.map(({ text }) => text)].join("\n") : undefined,
    loc: frames[0]?.loc,
    cause: cause === undefined ? undefined : describeCause(cause),
  };
  return failure(error, fault?.fatal);
}

function describeCause(cause: unknown): AttemptError["cause"] {
  const name = cause instanceof Error ? cause.name : undefined;
  return { name, code: codeOf(cause), message: clip(messageOf(cause), MAX_MESSAGE) };
}
