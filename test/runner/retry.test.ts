import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { TestClock } from "effect/testing";
import { expect, test, vi } from "vitest";
import { retrying, withRetries } from "../../src/core/retry.ts";
import { isTransientStatus } from "../../src/core/transient.ts";

/** Fails with each of `failures` in turn, and then succeeds. Gives the waits between the tries. */
function waitsFor(failures, options = {}) {
  const times = [];
  const tryOnce = Effect.flatMap(Clock.currentTimeMillis, (now) => {
    const failure = failures[times.push(now) - 1];
    return failure ? Effect.fail(failure) : Effect.succeed("done");
  });
  const policy = {
    isTransient: ({ status }) => isTransientStatus(status),
    ...options,
  };
  const driven = Effect.gen(function* () {
    const fiber = yield* Effect.forkChild(Effect.catch(retrying(tryOnce, policy), Effect.succeed));
    yield* TestClock.adjust("1 hour");
    return { outcome: yield* Fiber.join(fiber), waits: times.slice(1).map((time, index) => time - times[index]) };
  });
  return Effect.runPromise(Effect.provide(driven, TestClock.layer()));
}

test("a lasting fault gets four tries, with waits that double, and ends as the last did", async () => {
  const failures = [{ status: 408 }, { status: 429 }, {}, { status: 503 }, { status: 500 }];
  const { outcome, waits } = await waitsFor(failures, { firstDelayMs: 1000 });
  expect([outcome, waits.length]).toEqual([{ status: 503 }, 3]);
  for (const [index, wait] of waits.entries()) expect(Math.abs(wait / (1000 * 2 ** index) - 1)).toBeLessThan(0.21);
  expect(waits).not.toEqual([1000, 2000, 4000]);
});

test("a refusal is not tried again", async () => {
  expect(await waitsFor([{ status: 400 }])).toEqual({ outcome: { status: 400 }, waits: [] });
});

test("the promise form rejects with the call's own error, or with the signal's reason", async () => {
  const [error, reason] = [new Error("down"), new Error("stop")];
  const call = vi.fn(() => Promise.reject(error));
  await expect(withRetries(call, { isTransient: () => true, firstDelayMs: 1 })).rejects.toBe(error);
  expect(call).toHaveBeenCalledTimes(4);

  const controller = new AbortController();
  const options = { isTransient: () => true, firstDelayMs: 600_000, signal: controller.signal };
  const waiting = withRetries(call, options);
  setTimeout(() => controller.abort(reason), 10);
  await expect(waiting).rejects.toBe(reason);
  await expect(withRetries(call, options)).rejects.toBe(reason);
  expect(call).toHaveBeenCalledTimes(5);
});
