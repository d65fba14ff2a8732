import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type * as Exit from "effect/Exit";
import * as Queue from "effect/Queue";
import { afterwards } from "./effects.ts";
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

/** Starts attempts as slots free up. Interrupting it interrupts them, and waits for their clean-up. */
export function schedule<J extends Job>(workload: Workload<J>): Effect.Effect<void> {
  return Effect.gen(function* () {
    const finished = yield* Queue.unbounded<{ lane: Lane<J>; job: J; exit: Exit.Exit<Ending> }>();
    const running = new Map<J, Deferred.Deferred<void> | undefined>();

    const start = (lane: Lane<J>, job: J): Effect.Effect<unknown> => {
      const unwanted = lane.settings.earlyExit ? Deferred.makeUnsafe<void>() : undefined;
      running.set(job, unwanted);
      const attempt = afterwards(workload.run(job, unwanted && Deferred.await(unwanted)), (exit) =>
        Queue.offerUnsafe(finished, { lane, job, exit }),
      );
      return Effect.forkChild(attempt, { startImmediately: true });
    };

    for (;;) {
      for (const lane of workload.lanes) {
        for (let next; running.size < workload.maxConcurrency && (next = lane.admit());) {
          if (next.drop) workload.onDrop(next.job, next.drop, lane);
          else yield* start(lane, next.job);
        }
      }
      if (running.size === 0) return;
      const { lane, job, exit } = yield* Queue.take(finished);
      const ending = yield* exit;
      running.delete(job);
      if (ending.fatal === "run") for (const each of workload.lanes) each.stop();
      for (const other of lane.finish(job, ending)) {
        const unwanted = running.get(other);
        if (unwanted) yield* Deferred.succeed(unwanted, undefined);
      }
    }
  });
}
