import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import { stalledMs } from "./stalls.ts";

/** How often a deadline that is all but used up looks whether it is running again. */
const PAUSED_POLL_MS = 20;

/** A time limit on Effect's clock. Only the time within `counting` is spent. */
export class Deadline {
  readonly limitMs: number;
  readonly #clock: Clock.Clock;
  #spentMs = 0;
  #since = 0;
  /** It runs while this is above 0. */
  #depth = 0;
  #stalledBefore = stalledMs();
  #givenBackMs: number | undefined;

  static make(limitMs: number): Effect.Effect<Deadline> {
    return Clock.clockWith((clock) => Effect.succeed(new Deadline(limitMs, clock)));
  }

  private constructor(limitMs: number, clock: Clock.Clock) {
    this.limitMs = limitMs;
    this.#clock = clock;
  }

  get remainingMs(): number {
    const runningMs = this.#depth > 0 ? this.#now() - this.#since : 0;
    return this.limitMs + (this.#givenBackMs ?? 0) - this.#spentMs - runningMs;
  }

  counting<Value, Error, Needs>(body: Effect.Effect<Value, Error, Needs>): Effect.Effect<Value, Error, Needs> {
    return this.#shifted(1, body);
  }

  /** For code outside Effect. It gives `lostMs` back, and stops the clock until the returned function is called. */
  pause(lostMs = 0): () => void {
    this.#shift(-1);
    this.#spentMs = Math.max(this.#spentMs - lostMs, 0);
    return () => this.#shift(1);
  }

  paused<Value, Error, Needs>(body: Effect.Effect<Value, Error, Needs>): Effect.Effect<Value, Error, Needs> {
    return this.#shifted(-1, body);
  }

  /**
   * Completes when the time is up. Time lost while synchronous code blocked the process is given back, but only once.
   * `stalled` says that the process was blocked again after that.
   */
  readonly expiry: Effect.Effect<{ stalled: boolean }> = Effect.suspend(() => {
    const { remainingMs } = this;
    if (this.#depth <= 0) return Effect.andThen(Effect.sleep(Math.max(remainingMs, PAUSED_POLL_MS)), this.expiry);
    if (remainingMs > 0) return Effect.andThen(Effect.sleep(Math.ceil(remainingMs)), this.expiry);
    const lostMs = stalledMs() - this.#stalledBefore;
    if (this.#givenBackMs !== undefined || lostMs <= 0) return Effect.succeed({ stalled: lostMs > this.limitMs / 10 });
    this.#givenBackMs = Math.min(lostMs, this.limitMs) - remainingMs;
    this.#stalledBefore = stalledMs();
    return this.expiry;
  });

  #shifted<Value, Error, Needs>(
    by: number,
    body: Effect.Effect<Value, Error, Needs>,
  ): Effect.Effect<Value, Error, Needs> {
    return Effect.suspend(() => {
      this.#shift(by);
      return Effect.ensuring(
        body,
        Effect.sync(() => this.#shift(-by)),
      );
    });
  }

  #shift(by: number): void {
    const now = this.#now();
    if (this.#depth > 0) this.#spentMs += now - this.#since;
    this.#since = now;
    this.#depth += by;
  }

  #now(): number {
    return Number(this.#clock.monotonicTimeNanosUnsafe()) / 1e6;
  }
}

/** Completes when that much time has passed, as a deadline counts it. */
export function elapsed(limitMs: number): Deadline["expiry"] {
  return Effect.flatMap(Deadline.make(limitMs), (deadline) => deadline.counting(deadline.expiry));
}
