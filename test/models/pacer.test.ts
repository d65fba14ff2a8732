import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { TestClock } from "effect/testing";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { waitAskedFor, waitForRefill } from "../../src/models/limits.ts";
import { Pacer } from "../../src/models/pacer.ts";

beforeEach(() => void vi.stubEnv("NICEEVAL_SERVICE_WAIT_MS", ""));
afterEach(() => vi.unstubAllEnvs());

const limited = (waitMs) => ({ isOverload: true, waitMs });
const broken = { isOverload: false };

/** On the test clock. `serve` gives a request's setback, or nothing. Times are in seconds. */
function simulate(serve, { calls = 200, concurrency = 50, latencyMs = 200, refusalMs = 5 } = {}) {
  const pacer = new Pacer("the service");
  const seen = { starts: [], running: 0, atOnce: [] };
  const tryOnce = (call) =>
    Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis;
      const setback = serve(now, call, seen.running);
      seen.starts.push(now);
      seen.atOnce.push(++seen.running);
      yield* Effect.sleep(setback ? refusalMs : latencyMs);
      seen.running--;
      return setback;
    });
  const all = Effect.forEach(
    Array.from({ length: calls }, (_, call) => call),
    (call) => pacer.run({ tryOnce: tryOnce(call), setbackOf: (setback) => setback }),
    { concurrency },
  );
  const driven = Effect.gen(function* () {
    const fiber = yield* Effect.forkChild(Effect.zip(all, Clock.currentTimeMillis));
    yield* TestClock.adjust("10 hours");
    const [ends, now] = yield* Fiber.join(fiber);
    return { ...seen, ends, errors: ends.filter(({ outcome }) => outcome).length, seconds: now / 1000 };
  });
  return Effect.runPromise(Effect.provide(driven, TestClock.layer()));
}

const LIMITERS = {
  "fixed windows"() {
    const counts = [];
    return (now) => (counts[(now / 1000) | 0] = (counts[(now / 1000) | 0] ?? 0) + 1) <= 10;
  },
  "a sliding window"() {
    const times = [];
    return (now) => times.filter((time) => time > now - 1000).length < 10 && times.push(now);
  },
  "a bucket"() {
    let [tokens, last] = [10, 0];
    return (now) => {
      [tokens, last] = [Math.min(10, tokens + (now - last) / 100), now];
      return tokens >= 1 && tokens--;
    };
  },
};

test.each(
  Object.keys(LIMITERS).flatMap((name) =>
    [1000, undefined].flatMap((waitMs) => [10, 200, 500].map((latencyMs) => [name, waitMs, latencyMs])),
  ),
)("ten a second by %s, asking for %s ms, with replies in %i ms", async (name, waitMs, latencyMs) => {
  const admits = LIMITERS[name]();
  const { errors, seconds, starts } = await simulate((now) => (admits(now) ? undefined : limited(waitMs)), {
    latencyMs,
  });
  expect(errors).toBe(0);
  expect(seconds).toBeLessThan(25);
  expect(starts.length).toBeLessThan(600);
});

test("nothing starts during the wait that the service asks for", async () => {
  const { starts } = await simulate((now, call) => (call === 0 && now === 0 ? limited(5000) : undefined));
  expect(starts.filter((time) => time > 5 && time < 5005)).toEqual([]);
});

test("concurrency goes down on a rate limit, and up again while all is well", async () => {
  const serve = (now, _call, running) => (now < 10_000 && running >= 4 ? limited() : undefined);
  const { starts, atOnce } = await simulate(serve, { calls: 1000 });
  const most = (from, to) => Math.max(...atOnce.filter((_, at) => starts[at] > from && starts[at] < to));
  expect(most(8000, 10_000)).toBeLessThan(8);
  expect(most(10_000, Infinity)).toBe(50);
});

test.each([[broken], [limited()], [limited(1000)]])("an outage of a minute loses nothing: %j", async (setback) => {
  const { errors, seconds } = await simulate((now) => (now > 300 && now < 60_300 ? setback : undefined));
  expect(errors).toBe(0);
  expect(seconds).toBeLessThan(80);
});

test.each([[broken], [limited()], [limited(1000)], [limited(30_000)]])(
  "a service that never recovers is given up after two minutes: %j",
  async (setback) => {
    const { ends, seconds } = await simulate(() => setback);
    expect(ends.every(({ givenUp }) => givenUp?.startsWith("it has been failing for"))).toBe(true);
    expect([seconds > 120, seconds < 135]).toEqual([true, true]);
  },
);

test("one request that always fails is given up, and the service is not", async () => {
  const { ends } = await simulate((_now, call) => (call === 3 ? broken : undefined), {
    latencyMs: 5000,
    concurrency: 4,
  });
  expect(ends.filter(({ outcome }) => outcome)).toEqual([{ outcome: broken, givenUp: undefined }]);
});

test("nor is it when that request is the only one under way, and it is not sent in a rush", async () => {
  const serve = (_now, call) => (call === 1 ? { ...broken, waitMs: 0 } : undefined);
  const { ends, starts } = await simulate(serve, { calls: 4, concurrency: 1 });
  expect(ends.map(({ outcome, givenUp }) => givenUp ?? Boolean(outcome))).toEqual([false, true, false, false]);
  expect(starts.length).toBeLessThan(60);
});

test("long tries that all meet a limit are given fewer at once, and not given up", async () => {
  const serve = (_now, _call, running) => (running >= 3 ? limited() : undefined);
  const { errors } = await simulate(serve, { calls: 40, concurrency: 8, latencyMs: 600_000, refusalMs: 180_000 });
  expect(errors).toBe(0);
});

test.each([
  [{ "retry-after": "1.5" }, 1500],
  [{ "retry-after": "9", "retry-after-ms": "250" }, 250],
  [{ "retry-after": new Date(0).toUTCString() }, 0],
  [{ "retry-after": "soon" }, undefined],
  [{ "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1s250ms" }, 1250],
  [{ "x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "6m0s" }, 10_000],
  [{ "x-ratelimit-remaining-requests": "3", "x-ratelimit-reset-requests": "2s" }, undefined],
  [{ "x-ratelimit-remaining-requests": "-1", "x-ratelimit-reset-requests": "0" }, undefined],
  [
    { "anthropic-ratelimit-requests-remaining": "0", "anthropic-ratelimit-requests-reset": "2999-01-01T00:00:00Z" },
    10_000,
  ],
])("the wait in %j", (headers, expected) => {
  expect(waitAskedFor(new Headers(headers), "")).toBe(expected);
  if (!headers["retry-after"]) expect(waitForRefill(new Headers(headers))).toBe(expected);
});
