import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import * as Option from "effect/Option";
import { TestEnded } from "../../authoring/recording.ts";
import type { Failure } from "./failure.ts";
import { outsideAttempts, type Attempt } from "./state.ts";

/** Runs effects for the eval's code, which sees promises. A `FiberSet` and its scope would cost more than the turn. */
export class Bridge {
  readonly #attempt: Attempt;
  readonly #running = new Set<Fiber.Fiber<unknown, Failure>>();
  #isClosed = false;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
  }

  /** A failure ends the attempt, even if the eval catches it. */
  run<Value>(effect: Effect.Effect<Value, Failure>): Promise<Value> {
    return new Promise((resolve, reject) => {
      const fiber = outsideAttempts(Effect.runFork<Value, Failure>, this.#isClosed ? Effect.interrupt : effect);
      this.#running.add(fiber);
      fiber.addObserver((exit) => {
        this.#running.delete(fiber);
        if (Exit.isSuccess(exit)) resolve(exit.value);
        else reject(this.#errorFor(exit.cause));
      });
    });
  }

  /** Interrupts what is still going, and waits for its clean-up. */
  close(): Effect.Effect<void> | undefined {
    this.#isClosed = true;
    return this.#running.size > 0 ? Fiber.interruptAll([...this.#running]) : undefined;
  }

  #errorFor(cause: Cause.Cause<Failure>): unknown {
    if (Cause.hasInterrupts(cause)) return new TestEnded("the attempt has ended");
    const failure = Option.getOrUndefined(Cause.findErrorOption(cause));
    if (!failure) return Cause.squash(cause);
    // Halting closes this bridge, which must not happen in the middle of a fiber's end.
    queueMicrotask(() => this.#attempt.halt(failure));
    return new TestEnded(failure.message);
  }
}
