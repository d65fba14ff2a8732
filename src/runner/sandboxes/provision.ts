import { randomUUID } from "node:crypto";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type * as Semaphore from "effect/Semaphore";
import { elapsed } from "../../core/deadline.ts";
import { retrying } from "../../core/retry.ts";
import { currentOwner } from "../../sandbox/owner.ts";
import type { CreateRequest, Instance, Provider } from "../../sandbox/provider.ts";
import { awaiting, failure, type Failure } from "../attempt/failure.ts";
import { capacityOf } from "./capacity.ts";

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
  /** Its attempt holds another sandbox meanwhile. */
  isSecond?: boolean;
  /** Ends the sandbox when the scope closes. Default: `destroy`, unadorned. */
  release?(instance: Instance, destroy: Effect.Effect<void>): Effect.Effect<void>;
}

const asIs: Wrap = (body) => body;

/** A sandbox that ends with the scope, even if the scope closes while it is being created. */
export const provision: (order: Order) => Effect.Effect<Instance, Failure, Scope.Scope> = Effect.fnUntraced(
  function* (order) {
    const { provider, slots, queueing = asIs, creating = asIs, release, isSecond, ...request } = order;
    const identity = { token: randomUUID(), owner: currentOwner() };
    let creation: Promise<Instance> | undefined;
    let created: Instance | undefined;

    const stop = awaiting("sandbox.stop", async () => (await creation?.catch(() => undefined))?.destroy());
    const overdue = failure({
      code: "timeout",
      phase: "sandbox.stop",
      message: `no answer within ${STOP_LIMIT_MS / 1000} s`,
    });
    const destroy = Effect.catch(
      Effect.raceFirst(stop, Effect.andThen(elapsed(STOP_LIMIT_MS), overdue)),
      ({ message }) => Effect.sync(() => reportLeak(order, message)),
    );
    yield* Effect.addFinalizer(() => (created && release ? release(created, destroy) : destroy));

    const create = awaiting(
      "sandbox.create",
      (signal) => (creation = provider.create({ ...request, ...identity, signal })),
    );
    // The slot is held for one try, and so is free during the backoff.
    const tryOnce = Effect.scoped(Effect.andThen(queueing(slots.takeScoped(1)), creating(create)));
    const isTransient = ({ fault, message }: Failure): boolean => {
      if (fault?.retryable) request.feedback.progress({ message: `retrying: ${message}` });
      return fault?.retryable ?? false;
    };
    const tries = retrying(tryOnce, { isTransient, firstDelayMs: FIRST_BACKOFF_MS });
    const waitForRoom: Wrap = (wait) => {
      request.feedback.progress({ message: `waiting for room in the ${provider.name} account` });
      return queueing(wait);
    };
    created = yield* capacityOf(provider.name)[isSecond ? "second" : "first"](tries, waitForRoom);
    return created;
  },
);

function reportLeak({ feedback }: Order, cause: string): void {
  const remedy = "`niceeval sandbox prune` removes it once this run has ended.";
  feedback.diagnostic({
    code: "teardown-failed",
    level: "warning",
    message: `the sandbox did not stop: ${cause}. ${remedy}`,
  });
}
