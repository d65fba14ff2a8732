import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import type * as Fiber from "effect/Fiber";
import * as FiberSet from "effect/FiberSet";
import * as Queue from "effect/Queue";
import type { DropReason } from "../events.ts";
import type { Ending, Job, Lane } from "./lane.ts";

export interface Workload<J extends Job> {
  /** Earlier lanes are served first, unless they take turns. */
  lanes: readonly Lane<J>[];
  takeTurns?: boolean;
  maxConcurrency: number;
  /** It reports how it ended, also when it is interrupted, since it may have been paid for all the same. */
  run(job: J, report: (ending: Ending) => void): Effect.Effect<void>;
  onDrop(job: J, reason: DropReason, lane: Lane<J>): void;
}

/** Starts attempts as slots free up. To cancel one is to interrupt it, and interrupting this waits for their clean-up. */
export function schedule<J extends Job>(workload: Workload<J>): Effect.Effect<void> {
  return Effect.scoped(
    Effect.gen(function* () {
      const finished = yield* Queue.unbounded<{ lane: Lane<J>; job: J; ending: Ending; exit: Exit.Exit<void> }>();
      const fork = yield* FiberSet.makeRuntime();
      const running = new Map<J, Fiber.Fiber<void>>();

      const start = (lane: Lane<J>, job: J): void => {
        let ending: Ending = {};
        const fiber = fork(workload.run(job, (reported) => (ending = reported)));
        running.set(job, fiber);
        fiber.addObserver((exit) => Queue.offerUnsafe(finished, { lane, job, ending, exit }));
      };

      const order = new Set(workload.lanes);
      const serve = (lane: Lane<J>): void => {
        for (let next; running.size < workload.maxConcurrency && (next = lane.admit());) {
          if (next.drop) workload.onDrop(next.job, next.drop, lane);
          else start(lane, next.job);
          // It goes to the end of the set, where the loop over the lanes comes to it again.
          if (workload.takeTurns && order.delete(lane)) return void order.add(lane);
        }
      };

      for (;;) {
        for (const lane of order) serve(lane);
        if (running.size === 0) return;
        const { lane, job, ending, exit } = yield* Queue.take(finished);
        if (Exit.hasDies(exit)) yield* exit;
        running.delete(job);
        if (!ending.result) workload.onDrop(job, "early-exit", lane);
        if (ending.fatal === "run") for (const each of workload.lanes) each.stop();
        for (const unwanted of lane.finish(job, ending)) running.get(unwanted)?.interruptUnsafe();
      }
    }),
  );
}
