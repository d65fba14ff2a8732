import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { TestClock } from "effect/testing";
import { expect, test } from "vitest";
import { Fault } from "../../src/core/errors.ts";
import { toFailure } from "../../src/runner/attempt/failure.ts";
import { Capacity } from "../../src/runner/sandboxes/capacity.ts";

/** Attempts of ten minutes, all started at once, on an account for five sandboxes. */
function play(attempts, { verifies }) {
  const capacity = new Capacity();
  let running = 0;
  const full = toFailure(new Fault("full", { code: "sandbox-create-failed", kind: "account-full" }), "sandbox.create");
  const create = Effect.suspend(() => (running < 5 ? Effect.succeed(++running) : full));
  const use = (place, time) =>
    Effect.gen(function* () {
      yield* capacity[place](create, (wait) => wait);
      yield* Effect.addFinalizer(() => Effect.sync(() => running--));
      yield* Effect.sleep(time);
    });
  const attempt = Effect.andThen(use("first", "10 minutes"), verifies ? use("second", "1 minute") : Effect.void);
  const outcome = Effect.match(Effect.scoped(attempt), {
    onSuccess: () => "done",
    onFailure: ({ message }) => message,
  });
  const driven = Effect.gen(function* () {
    const all = yield* Effect.forkChild(Effect.all(Array(attempts).fill(outcome), { concurrency: "unbounded" }));
    yield* TestClock.adjust("5 hours");
    return yield* Fiber.join(all);
  });
  return Effect.runPromise(Effect.provide(driven, TestClock.layer()));
}

test("attempts past the account's limit wait, however long it takes", async () => {
  expect(await play(30, { verifies: false })).toEqual(Array(30).fill("done"));
});

test("so do sandboxes for grading, while one place is left for them", async () => {
  expect(await play(4, { verifies: true })).toEqual(Array(4).fill("done"));
});

test("when attempts fill the account and all need a second sandbox, only one is lost", async () => {
  const outcomes = await play(30, { verifies: true });
  expect(outcomes.filter((outcome) => outcome !== "done")).toEqual([expect.stringContaining("--max-concurrency")]);
});
