import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import * as Queue from "effect/Queue";
import type { DropReason } from "./events.ts";
import type { Ending, Job, Lane } from "./lane.ts";

export interface Workload<J extends Job> {
  /** Earlier lanes are served first. */
  lanes: readonly Lane<J>[];
  maxConcurrency: number;
  /** Under early exit, `unwanted` completes if another attempt of the eval passes. */
  run(job: J, unwanted: Effect.Effect<void> | undefined): Effect.Effect<Ending>;
  onDrop(job: J, reason: DropReason, lane: Lane<J>): void;
}

interface Running {
  fiber: Fiber.Fiber<Ending>;
  unwanted: Deferred.Deferred<void> | undefined;
}

/** Starts attempts as slots free up. Interrupting it interrupts them, and waits for their clean-up. */
export function schedule<J extends Job>(workload: Workload<J>): Effect.Effect<void> {
  return Effect.suspend(() => {
    const running = new Map<J, Running>();
    // Left to their parent fiber, they would go on while the caller's finalizers ran.
    const stopAll = Effect.suspend(() => Fiber.interruptAll(Array.from(running.values(), ({ fiber }) => fiber)));
    return Effect.ensuring(fillSlots(workload, running), stopAll);
  });
}

function fillSlots<J extends Job>(workload: Workload<J>, running: Map<J, Running>): Effect.Effect<void> {
  return Effect.gen(function* () {
    const finished = yield* Queue.unbounded<{ lane: Lane<J>; job: J; exit: Exit.Exit<Ending> }>();
    const fork = Effect.runForkWith(yield* Effect.context());

    const start = (lane: Lane<J>, job: J): void => {
      const unwanted = lane.settings.earlyExit ? Deferred.makeUnsafe<void>() : undefined;
      const fiber = fork(workload.run(job, unwanted && Deferred.await(unwanted)));
      running.set(job, { fiber, unwanted });
      fiber.addObserver((exit) => Queue.offerUnsafe(finished, { lane, job, exit }));
    };

    for (;;) {
      for (const lane of workload.lanes) {
        for (let next; running.size < workload.maxConcurrency && (next = lane.admit());) {
          if (next.drop) workload.onDrop(next.job, next.drop, lane);
          else start(lane, next.job);
        }
      }
      if (running.size === 0) return;
      const { lane, job, exit } = yield* Queue.take(finished);
      const ending = yield* exit;
      running.delete(job);
      if (ending.fatal === "run") for (const each of workload.lanes) each.stop();
      for (const other of lane.finish(job, ending)) {
        const unwanted = running.get(other)?.unwanted;
        if (unwanted) yield* Deferred.succeed(unwanted, undefined);
      }
    }
  });
}
