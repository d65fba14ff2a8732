import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import { codeOf, Fault, messageOf, shortageBehind } from "../../core/errors.ts";
import { userStack } from "../../core/location.ts";
import type { AttemptError, Phase } from "../../core/result.ts";
import { clip } from "../../core/text.ts";
import type { Ending } from "../../scoring/verdict.ts";

const MAX_MESSAGE = 8000;

/** Why a phase could not go on. It says what happened, and not who is to blame. */
export class Failure extends Data.TaggedError("Failure")<{ ending: Ending; message: string; fault?: Fault }> {}

export function failure(ending: Ending, fault?: Fault): Failure {
  return new Failure({ ending, message: ending.message, fault });
}

export function timeout(limitMs: number, phase: Phase, stalled: boolean, stack?: string): Failure {
  const stall =
    ", while synchronous code in some eval or adapter kept holding up the process. Replace calls such as execSync with asynchronous ones.";
  const message = `timed out after ${limitMs} ms in ${phase}${stalled ? stall : ""}`;
  return failure({ code: "timeout", phase, message, stalled, stack });
}

/**
 * Runs a promise as part of a phase, and turns what it throws into a `Failure`. Interrupting the effect aborts the
 * signal.
 */
export function awaiting<Value>(
  phase: Phase,
  work: (signal: AbortSignal) => Promise<Value>,
): Effect.Effect<Value, Failure> {
  return Effect.tryPromise({ try: work, catch: (thrown) => toFailure(thrown, phase) });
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
  const ending: Ending = {
    code: fault?.code ?? "unexpected-error",
    kind: shortage ? "shortage" : fault?.kind,
    phase,
    message,
    stack: frames.length > 0 ? [`${name}: ${message}`, ...frames.map(({ text }) => text)].join("\n") : undefined,
    loc: frames[0]?.loc,
    cause: cause === undefined ? undefined : describeCause(cause),
  };
  return failure(ending, fault);
}

function describeCause(cause: unknown): AttemptError["cause"] {
  const name = cause instanceof Error ? cause.name : undefined;
  return { name, code: codeOf(cause), message: clip(messageOf(cause), MAX_MESSAGE) };
}
