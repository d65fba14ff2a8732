import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import { failure, type Failure } from "../attempt/failure.ts";

const POLL_MS = { first: 1000, longest: 10_000 };
/** How long all of a run's sandboxes may wait for a second one. Meanwhile another run may free a place. */
const DEADLOCK_MS = 60_000;

type Work<Value> = Effect.Effect<Value, Failure, Scope.Scope>;

/** Wraps a wait, so that it shows as one and is off the attempt's clock. */
export type Queueing = <Value>(wait: Work<Value>) => Work<Value>;

const isFull = ({ fault }: Failure): boolean => fault?.kind === "account-full";

/**
 * The queue for an account that allows only so many sandboxes at once. An attempt holds its first sandbox while it waits
 * for a second to grade in, so the first ones could fill the account and wait for good. Then one attempt gives up, and
 * the run keeps a place free from there on.
 */
export class Capacity {
  /** Only the head of a line asks the service. */
  readonly #lines = { first: Semaphore.makeUnsafe(1), second: Semaphore.makeUnsafe(1) };
  /** First sandboxes that exist, and that are being asked for. */
  readonly #firsts = { held: 0, asked: 0 };
  #mostFirsts = Infinity;
  #waitingSeconds = 0;

  /** The sandbox counts until the scope closes. */
  first<Value>(create: Work<Value>, queueing: Queueing): Work<Value> {
    const firsts = this.#firsts;
    const ask = Effect.suspend(() => {
      if (firsts.held + firsts.asked >= this.#mostFirsts) return Effect.succeed(undefined);
      firsts.asked++;
      return Effect.ensuring(
        unlessFull(create),
        Effect.sync(() => firsts.asked--),
      );
    });
    const hold = Effect.acquireRelease(
      Effect.sync(() => firsts.held++),
      () => Effect.sync(() => firsts.held--),
    );
    return Effect.tap(inLine(this.#lines.first, ask, queueing), () => hold);
  }

  second<Value>(create: Work<Value>, queueing: Queueing): Work<Value> {
    let stuckMs = 0;
    const watch = (waitedMs: number): Effect.Effect<void, Failure> => {
      const { held } = this.#firsts;
      stuckMs = this.#waitingSeconds >= held ? stuckMs + waitedMs : 0;
      if (stuckMs < DEADLOCK_MS) return Effect.void;
      this.#mostFirsts = Math.max(held - 1, 1);
      const message = `the account has no room for a sandbox to grade in, as all ${held} attempts hold one and wait for another. Set --max-concurrency to half of the account's limit.`;
      return failure({ code: "sandbox-create-failed", phase: "sandbox.create", message });
    };
    return Effect.suspend(() => {
      this.#waitingSeconds++;
      const created = inLine(this.#lines.second, unlessFull(create), queueing, watch);
      return Effect.ensuring(
        created,
        Effect.sync(() => this.#waitingSeconds--),
      );
    });
  }
}

function unlessFull<Value>(create: Work<Value>): Work<Value | undefined> {
  return Effect.catchIf(create, isFull, () => Effect.succeed(undefined));
}

/** Asks at once, and after a refusal again and again from the head of the line. */
const inLine = Effect.fnUntraced(function* <Value>(
  line: Semaphore.Semaphore,
  ask: Work<Value | undefined>,
  queueing: Queueing,
  afterRefusal: (waitedMs: number) => Effect.Effect<void, Failure> = () => Effect.void,
): Effect.fn.Return<Value, Failure, Scope.Scope> {
  let created = yield* ask;
  if (created !== undefined) return created;
  yield* queueing(line.takeScoped(1));
  for (let waitMs = POLL_MS.first; ; waitMs = Math.min(waitMs * 2, POLL_MS.longest)) {
    yield* queueing(Effect.sleep(waitMs));
    created = yield* ask;
    if (created !== undefined) return created;
    yield* afterRefusal(waitMs);
  }
}, Effect.scoped);

const byProvider = new Map<string, Capacity>();

/** The specs of one provider share its account. */
export function capacityOf(provider: string): Capacity {
  const capacity = byProvider.get(provider) ?? new Capacity();
  byProvider.set(provider, capacity);
  return capacity;
}
