import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Semaphore from "effect/Semaphore";
import { TestClock } from "effect/testing";
import { describe, expect, test } from "vitest";
import { Fault } from "../../src/core/errors.ts";
import { provision } from "../../src/runner/sandboxes/provision.ts";
import { blameFor } from "../../src/scoring/blame.ts";
import { Lane } from "../../src/runner/schedule/lane.ts";
import { schedule } from "../../src/runner/schedule/schedule.ts";

/** Runs an effect on the test clock, a second at a time, so that promises settle in between. */
function onTestClock(effect, seconds = 60) {
  const driven = Effect.gen(function* () {
    const fiber = yield* Effect.forkChild(effect);
    for (let tenth = 0; tenth < seconds * 10; tenth++) {
      yield* Effect.promise(() => new Promise(setImmediate));
      yield* TestClock.adjust(100);
    }
    return yield* Fiber.join(fiber);
  });
  return Effect.runPromise(Effect.provide(driven, TestClock.layer()));
}

const jobs = (count, fields = {}) =>
  Array.from({ length: count }, (_, index) => ({
    evalId: `e${index}`,
    name: `${fields.prefix ?? ""}${index}`,
    ...fields,
  }));
const errored = (code, blame = "infrastructure") => ({ verdict: "errored", error: { code, blame } });

/** Each job takes `seconds`, and ends with its `result`, `costUSD` and `fatal`. */
async function simulate(lanes, maxConcurrency) {
  const trace = { started: {}, dropped: [], abandoned: [] };
  const run = (job, report) =>
    Effect.gen(function* () {
      trace.started[job.name] = (yield* Clock.currentTimeMillis) / 1000;
      const { seconds = 1, result = { verdict: "passed" }, costUSD, fatal } = job;
      yield* Effect.onInterrupt(Effect.sleep(seconds * 1000), () => Effect.sync(() => trace.abandoned.push(job.name)));
      report({ result, costUSD, fatal });
    });
  const made = lanes.map(([list, settings]) => new Lane(list, { earlyExit: false, ...settings }));
  await onTestClock(
    schedule({
      lanes: made,
      maxConcurrency,
      run,
      onDrop: (job, reason) => trace.dropped.push(`${job.name} ${reason}`),
    }),
    15,
  );
  return trace;
}

describe("limits", () => {
  test("an attempt starts as soon as a slot is free", async () => {
    const list = [3, 1, 1, 1].map((seconds, name) => ({ evalId: "e", name, seconds }));
    expect((await simulate([[list]], 2)).started).toEqual({ 0: 0, 1: 0, 2: 1, 3: 2 });
  });

  test("an experiment's own limit holds back no other experiment", async () => {
    const { started } = await simulate(
      [[jobs(3, { prefix: "a" }), { maxConcurrency: 1 }], [jobs(3, { prefix: "b" })]],
      3,
    );
    expect(started).toEqual({ a0: 0, a1: 1, a2: 2, b0: 0, b1: 0, b2: 1 });
  });
});

describe("budget", () => {
  test.each([1, 2, 10])("$0.50 buys two attempts of $0.30 at concurrency %i", async (concurrency) => {
    const { started, dropped } = await simulate([[jobs(5, { costUSD: 0.3 }), { budget: 0.5 }]], concurrency);
    expect(started).toEqual({ 0: 0, 1: 1 });
    expect(dropped).toEqual(["2 budget", "3 budget", "4 budget"]);
  });

  test("with a figure from earlier runs, attempts start side by side", async () => {
    const { started } = await simulate([[jobs(9, { costUSD: 0.1 }), { budget: 0.5, expectedCostUSD: 0.1 }]], 10);
    expect(started).toEqual({ 0: 0, 1: 0, 2: 0, 3: 0, 4: 0 });
  });

  test("attempts that turn out cheaper than expected leave room for more", async () => {
    const { dropped } = await simulate([[jobs(9, { costUSD: 0.01 }), { budget: 0.5, expectedCostUSD: 0.3 }]], 10);
    expect(dropped).toEqual([]);
  });

  test("an agent with no cost is not held to one at a time", async () => {
    expect((await simulate([[jobs(3), { budget: 1 }]], 10)).started).toEqual({ 0: 0, 1: 1, 2: 1 });
  });

  test("each experiment has its own", async () => {
    const { dropped } = await simulate(
      [[jobs(2, { prefix: "a", costUSD: 1 }), { budget: 1 }], [jobs(2, { prefix: "b", costUSD: 1 })]],
      1,
    );
    expect(dropped).toEqual(["a1 budget"]);
  });
});

describe("stopping early", () => {
  test("a pass abandons the eval's running attempts and drops the rest", async () => {
    const list = [
      ...[1, 5, 1].map((seconds, name) => ({ evalId: "e", name, seconds })),
      { evalId: "other", name: "other" },
    ];
    const { started, abandoned, dropped } = await simulate([[list, { earlyExit: true }]], 2);
    expect({ started, abandoned, dropped }).toEqual({
      started: { 0: 0, 1: 0, other: 1 },
      abandoned: [1],
      dropped: ["2 early-exit", "1 early-exit"],
    });
  });

  test("the same error twice in a row stops an eval, unless it is the agent's", async () => {
    const droppedAfter = async (...results) =>
      (await simulate([[results.map((result, name) => ({ evalId: "e", name, result }))]], 1)).dropped;
    expect(await droppedAfter(errored("a"), errored("a"), errored("a"))).toEqual(["2 fail-fast"]);
    expect(
      await droppedAfter(errored("a"), errored("b"), errored("a"), { verdict: "failed" }, errored("a"), errored("b")),
    ).toEqual([]);
    expect(await droppedAfter(...Array(3).fill(errored("timeout", "agent")))).toEqual([]);
  });

  test.each([
    ["experiment", ["a1 fatal"]],
    ["run", ["a1 fatal", "b0 fatal"]],
  ])("an error fatal to the %s", async (fatal, expected) => {
    const lanes = [[jobs(2, { prefix: "a", fatal, result: errored("x") })], [jobs(1, { prefix: "b" })]];
    expect((await simulate(lanes, 1)).dropped).toEqual(expected);
  });
});

describe("creating a sandbox", () => {
  const busy = () => new Fault("429", { code: "sandbox-create-failed", retryable: true });

  function order(slots, create) {
    return Effect.gen(function* () {
      const clock = yield* Clock.clockWith(Effect.succeed);
      const provider = { create: async (request) => create(request, clock.currentTimeMillisUnsafe()) };
      return yield* Effect.result(
        Effect.scoped(provision({ provider, slots, timeoutMs: 1, feedback: { progress() {}, diagnostic() {} } })),
      );
    });
  }

  test("a transient fault gets four tries, with growing waits and one token", async () => {
    const tries = [];
    const outcome = await onTestClock(
      order(Semaphore.makeUnsafe(1), ({ token }, at) => {
        tries.push({ token, at });
        throw busy();
      }),
      15,
    );
    expect([outcome.failure.ending.code, blameFor(outcome.failure.ending)]).toEqual([
      "sandbox-create-failed",
      "infrastructure",
    ]);
    expect(new Set(tries.map(({ token }) => token)).size).toBe(1);
    const waits = tries.slice(1).map(({ at }, index) => (at - tries[index].at) / (1000 * 2 ** index));
    expect(waits).toHaveLength(3);
    expect(waits.filter((ratio) => ratio < 0.5 || ratio > 1.7)).toEqual([]);
  });

  test("any other fault gets one", async () => {
    let tries = 0;
    await onTestClock(
      order(Semaphore.makeUnsafe(1), () => Promise.reject(new Error(`no such image ${++tries}`))),
      15,
    );
    expect(tries).toBe(1);
  });

  test("the slot is free during the backoff", async () => {
    const [slots, calls] = [Semaphore.makeUnsafe(1), []];
    const instance = { destroy: async () => {} };
    const first = order(slots, () => (calls.push("first") === 1 ? Promise.reject(busy()) : instance));
    const second = order(slots, () => calls.push("second") && instance);
    await onTestClock(Effect.all([first, second], { concurrency: 2 }), 5);
    expect(calls).toEqual(["first", "second", "first"]);
  });

  test("a sandbox that arrives after its attempt was given up is destroyed", async () => {
    let destroyed = 0;
    const late = ({ signal }) =>
      new Promise((resolve) => signal.addEventListener("abort", () => resolve({ destroy: async () => destroyed++ })));
    await onTestClock(Effect.timeoutOption(order(Semaphore.makeUnsafe(1), late), 1000), 3);
    expect(destroyed).toBe(1);
  });
});
