import { randomUUID } from "node:crypto";
import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";
import type * as Scope from "effect/Scope";
import type * as Semaphore from "effect/Semaphore";
import { Fault } from "../../core/errors.ts";
import { currentOwner } from "../../sandbox/owner.ts";
import type { CreateRequest, Instance, Provider } from "../../sandbox/provider.ts";
import { toFailure, type Failure } from "./failure.ts";

const RETRIES = 3;
const FIRST_BACKOFF_MS = 1000;
const STOP_LIMIT_MS = 60_000;

type Wrap = <Value>(body: Effect.Effect<Value, Failure, Scope.Scope>) => Effect.Effect<Value, Failure, Scope.Scope>;

export interface Order extends Omit<CreateRequest, "token" | "owner" | "signal"> {
  provider: Provider;
  /** Limits how many sandboxes are created at once. */
  slots: Semaphore.Semaphore;
  /** These let an attempt show the wait and the work as phases. */
  queueing?: Wrap;
  creating?: Wrap;
  /** Ends the sandbox when the scope closes. Default: `destroy`, unadorned. */
  release?(instance: Instance, destroy: Effect.Effect<void>): Effect.Effect<void>;
}

const asIs: Wrap = (body) => body;

/** A sandbox that ends with the scope, even if the scope closes while it is being created. */
export const provision: (order: Order) => Effect.Effect<Instance, Failure, Scope.Scope> = Effect.fnUntraced(
  function* (order) {
    const { provider, slots, queueing = asIs, creating = asIs, release, ...request } = order;
    const identity = { token: randomUUID(), owner: currentOwner() };
    let creation: Promise<Instance> | undefined;
    let created: Instance | undefined;
    let isRetryable = false;

    const destroy = Effect.tryPromise(async () => (await creation?.catch(() => undefined))?.destroy()).pipe(
      Effect.interruptible,
      Effect.timeout(STOP_LIMIT_MS),
      Effect.catch((error) => Effect.sync(() => reportLeak(order, error.cause ?? error))),
    );
    yield* Effect.addFinalizer(() => (created && release ? release(created, destroy) : destroy));

    const create = Effect.tryPromise({
      try: (signal) => (creation = provider.create({ ...request, ...identity, signal })),
      catch(thrown) {
        isRetryable = thrown instanceof Fault && thrown.retryable;
        if (isRetryable)
          request.feedback.progress({ message: `retrying: ${toFailure(thrown, "sandbox.create").message}` });
        return toFailure(thrown, "sandbox.create");
      },
    });
    // The slot is held for one try, and so is free during the backoff.
    const tryOnce = Effect.suspend(() => {
      isRetryable = false;
      return Effect.scoped(Effect.andThen(queueing(slots.takeScoped(1)), creating(create)));
    });
    const backoff = Schedule.jittered(Schedule.exponential(FIRST_BACKOFF_MS));
    created = yield* Effect.retry(tryOnce, { schedule: backoff, times: RETRIES, while: () => isRetryable });
    return created;
  },
);

function reportLeak({ feedback }: Order, cause: unknown): void {
  const { message } = toFailure(cause, "sandbox.stop");
  const remedy = "`niceeval sandbox prune` removes it once this run has ended.";
  feedback.diagnostic({
    code: "teardown-failed",
    level: "warning",
    message: `the sandbox did not stop: ${message}. ${remedy}`,
  });
}
