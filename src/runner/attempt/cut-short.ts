import type * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { patientTimer } from "../../core/patient-timer.ts";
import type { Failure } from "./failure.ts";

/** Calls `stop` if the work must end, at once or later. Returns the way to stop watching. */
export type Alarm = (stop: (reason: Failure) => void) => () => void;

/**
 * Interrupts `body` when the alarm goes off, waits for its clean-up, and fails with the reason. A race would do the
 * same, but pays for a second fiber and its interruption every time that all goes well.
 */
export function cutShortBy<Value, Needs>(
  alarm: Alarm,
  body: Effect.Effect<Value, Failure, Needs>,
): Effect.Effect<Value, Failure, Needs> {
  return Effect.contextWith((context: Context.Context<Needs>) =>
    Effect.callback<Value, Failure>((resume) => {
      let reason: Failure | undefined;
      let fiber: Fiber.Fiber<Value, Failure> | undefined;
      const disarm = alarm((given) => {
        reason ??= given;
        fiber?.interruptUnsafe();
      });
      if (reason) {
        disarm();
        return resume(Effect.fail(reason));
      }
      fiber = Effect.runForkWith(context)(body);
      fiber.addObserver((exit) => {
        disarm();
        resume(reason ? Effect.fail(reason) : exit);
      });
      if (reason) fiber.interruptUnsafe();
      return Fiber.interrupt(fiber);
    }),
  );
}

/** `reason` is asked for when the time is up. */
export function after(delayMs: number, reason: (wasHeldUp: boolean) => Failure): Alarm {
  return (stop) => patientTimer(delayMs, (wasHeldUp) => stop(reason(wasHeldUp)));
}
