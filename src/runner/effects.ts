import * as Effect from "effect/Effect";
import type * as Exit from "effect/Exit";

/** Calls a plain function however `body` ends. It takes fewer steps than `onExit` with `sync`. */
export function afterwards<Value, Error, Needs>(
  body: Effect.Effect<Value, Error, Needs>,
  onEnd: (exit: Exit.Exit<Value, Error>) => void,
): Effect.Effect<Value, Error, Needs> {
  return Effect.onExitPrimitive(body, (exit) => {
    onEnd(exit);
    return undefined;
  });
}

/** Waits until the event loop has run the microtasks, and all that was set for the end of this turn. */
export const endOfTurn: Effect.Effect<void> = Effect.callback((resume) => void setImmediate(resume, Effect.void));
