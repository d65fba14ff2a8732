import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import * as Semaphore from "effect/Semaphore";
import type { Setback } from "./failure.ts";
import type { Waiter } from "./waiting.ts";

const DEFAULT_MAX_OUTAGE_MS = 120_000;
/** Before a service is given up. One try may take longer than the whole outage limit, as a coding agent's attempt does. */
const MIN_ROUNDS = 4;
/** Before one call is given up, when it keeps failing while others work. */
const MIN_TRIES = 10;

const OVERLOADED = "is limiting the rate, or is overloaded";

const LIMIT_FACTOR = { first: 0.8, again: 0.5 };
/** Added to the limit for each success while calls are waiting. */
const LIMIT_GROWTH = 0.25;

/** How long a service may keep failing before we give it up. */
export function maxOutageMs(): number {
  const given = Number(process.env.NICEEVAL_SERVICE_WAIT_MS || Number.NaN);
  return given >= 0 ? given : DEFAULT_MAX_OUTAGE_MS;
}

/** Where the service does not say how long to wait: a fifth of the time that it has been failing, so we return soon after it does. */
function backoffMs(failingMs: number): number {
  return Math.min(Math.max(Math.ceil(failingMs / 5), 100), 10_000);
}

export interface Call<Outcome> {
  tryOnce: Effect.Effect<Outcome>;
  /** Undefined if the service did its part. */
  setbackOf(outcome: Outcome): Setback | undefined;
  /** Asked after a setback. Default: yes. */
  mayRepeat?(outcome: Outcome): boolean;
  waiter?: Waiter;
}

export interface Paced<Outcome> {
  /** Of the last try. */
  outcome: Outcome;
  /** Why the service as a whole was given up, if it was. */
  givenUp?: string;
}

/** The failures since the last success. A round is those of tries that were under way together. */
interface Streak {
  since: number;
  rounds: number;
  /** One call that keeps failing may be at fault by itself. */
  calls: Set<unknown>;
  givenUp?: string;
}

/**
 * Paces the calls to one service. Any number run at once until it is overloaded. Then all pause, fewer run at once, and
 * their number grows again while all is well.
 */
export class Pacer {
  readonly #service: string;
  readonly #queue = Semaphore.makeUnsafe(1);
  readonly #changed = Latch.makeUnsafe();
  #limit = Infinity;
  #running = 0;
  #queued = 0;
  #pausedUntil = 0;
  /** While an overloaded service names no wait, calls start this far apart. */
  #gapMs = 0;
  #lastStartAt = -Infinity;
  /** Tries are numbered as they start, and those up to this one knew nothing of the latest round's failure. */
  #roundEnd = 0;
  #started = 0;
  #streak: Streak | undefined;
  #trouble = OVERLOADED;

  /** `service` is its name in messages. */
  constructor(service: string) {
    this.#service = service;
  }

  /** Tries until there is no setback, or it is no longer worth waiting. */
  run<Outcome>(call: Call<Outcome>): Effect.Effect<Paced<Outcome>> {
    return Effect.gen({ self: this }, function* () {
      let [delayMs, lostMs] = [0, 0];
      let failingSince: number | undefined;
      for (let tries = 1; ; tries++) {
        const { outcome, setback, startedAt, now } = yield* this.#try(call, delayMs, lostMs);
        if (!setback) return { outcome };
        const givenUp = this.#streak?.givenUp;
        const failingMs = now - (failingSince ??= now);
        const hasFailedTooLong = tries >= MIN_TRIES && failingMs > maxOutageMs();
        if (givenUp || hasFailedTooLong || call.mayRepeat?.(outcome) === false) return { outcome, givenUp };
        delayMs = setback.waitMs || (setback.isOverload && tries < MIN_TRIES ? 0 : backoffMs(failingMs));
        lostMs = Math.max(now - startedAt, 1);
      }
    });
  }

  /** Waits out a pause. It is for a step within a call that is already running. */
  unpaused(waiter: Waiter): Effect.Effect<void> {
    return Effect.flatMap(Clock.currentTimeMillis, (now) =>
      this.#pausedUntil > now ? this.#waiting(waiter, 0, Effect.sleep(this.#pausedUntil - now)) : Effect.void,
    );
  }

  /** The service has said that it would refuse a call before then. */
  pause(waitMs: number): Effect.Effect<void> {
    return Effect.map(Clock.currentTimeMillis, (now) => {
      this.#pausedUntil = Math.max(this.#pausedUntil, now + waitMs);
    });
  }

  #try<Outcome>(call: Call<Outcome>, delayMs: number, lostMs: number) {
    const { tryOnce, setbackOf, waiter } = call;
    const place = { number: 0, startedAt: 0 };
    const take = (now: number): void => {
      this.#running++;
      Object.assign(place, { number: ++this.#started, startedAt: (this.#lastStartAt = now) });
    };
    const attempt = Effect.gen({ self: this }, function* () {
      const arrivedAt = yield* Clock.currentTimeMillis;
      if (delayMs + lostMs + this.#queued + this.#msUntilOpen(arrivedAt) === 0) take(arrivedAt);
      else yield* this.#waiting(waiter, lostMs, Effect.andThen(Effect.sleep(delayMs), this.#queueUp(take)));
      const outcome = yield* tryOnce;
      const [setback, now] = [setbackOf(outcome), yield* Clock.currentTimeMillis];
      if (setback) this.#noteSetback(setback, call, place.number, now);
      else this.#noteSuccess(place.number);
      return { outcome, setback, now, startedAt: place.startedAt };
    });
    const leave = Effect.suspend(() => {
      if (place.number > 0) this.#running--;
      return this.#changed.release;
    });
    return Effect.ensuring(attempt, leave);
  }

  #queueUp(take: (now: number) => void): Effect.Effect<void> {
    const atTheFront: Effect.Effect<void> = Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const waitMs = this.#msUntilOpen(now);
      if (waitMs === 0) return Effect.sync(() => take(now));
      return Effect.andThen(Effect.raceFirst(this.#changed.await, Effect.sleep(waitMs)), atTheFront);
    });
    return Effect.acquireUseRelease(
      Effect.sync(() => this.#queued++),
      () => this.#queue.withPermit(atTheFront),
      () => Effect.sync(() => this.#queued--),
    );
  }

  #waiting(waiter: Waiter | undefined, lostMs: number, wait: Effect.Effect<void>): Effect.Effect<void> {
    return Effect.acquireUseRelease(
      Effect.sync(() => waiter?.(`${this.#service} ${this.#trouble}`, lostMs)),
      () => wait,
      (resume) => Effect.sync(() => resume?.()),
    );
  }

  /** Once the service is given up, each call has its one try at once. */
  #msUntilOpen(now: number): number {
    if (this.#streak?.givenUp) return 0;
    if (this.#running + 1 > this.#limit) return Infinity;
    return Math.max(this.#pausedUntil - now, this.#lastStartAt + this.#gapMs - now, 0);
  }

  #noteSuccess(number: number): void {
    if (this.#queued > 0) this.#limit += LIMIT_GROWTH;
    this.#streak = undefined;
    if (number > this.#roundEnd) this.#gapMs = 0;
  }

  #noteSetback({ isOverload, waitMs }: Setback, call: unknown, number: number, now: number): void {
    this.#trouble = isOverload ? OVERLOADED : "is failing";
    const streak = (this.#streak ??= { since: now, rounds: 0, calls: new Set() });
    streak.calls.add(call);
    if (number > this.#roundEnd) {
      if (isOverload) this.#cutLimit();
      this.#roundEnd = this.#started;
      streak.rounds++;
    }
    const failingMs = now - streak.since;
    if (waitMs !== undefined && waitMs > maxOutageMs()) streak.givenUp = `it asks for a wait of ${seconds(waitMs)}`;
    else if (failingMs > maxOutageMs() && streak.rounds >= MIN_ROUNDS && streak.calls.size > 1)
      streak.givenUp = `it has been failing for ${seconds(failingMs)}`;
    if (!isOverload || streak.givenUp) return;
    this.#gapMs = waitMs ? 0 : backoffMs(failingMs);
    this.#pausedUntil = Math.max(this.#pausedUntil, now + (waitMs || this.#gapMs));
  }

  /** Calls that start one by one after a cut say nothing of how many at once the service takes. */
  #cutLimit(): void {
    const isFirst = this.#gapMs === 0 && this.#streak?.rounds === 0;
    if (!isFirst && this.#running + 1 <= this.#limit) return;
    this.#limit = Math.max(
      Math.min(this.#limit, this.#running) * (isFirst ? LIMIT_FACTOR.first : LIMIT_FACTOR.again),
      1,
    );
  }
}

const seconds = (ms: number): string => `${Math.round(ms / 1000)} s`;
