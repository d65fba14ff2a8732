import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { TestClock } from "effect/testing";
import { expect, test } from "vitest";
import { Deadline } from "../../src/core/deadline.ts";
import { direct, sandboxed, sends, suite } from "../support/suites.ts";

test("a gate that has failed stays a failure, whatever is thrown later", async () => {
  const app = suite({
    fine: sends("a"),
    broken: 'await t.send("oops"); t.check(t.reply, includes("{")); JSON.parse(t.reply);',
  });
  const { report, byName, stdout } = await app.report("run", { exit: 1 });
  expect(report.experiments[0].passRate).toBe(0.5);
  expect(byName.broken).toMatchObject({ verdict: "failed", laterError: { code: "unexpected-error" } });
  expect(stdout).toContain("after a gate had failed");
  expect((await app.report("run", { exit: 1 })).report.reused).toBe(2);
});

test("a gate over the whole attempt has no answer if the test did not finish", async () => {
  const ending = 'throw new Error("a slip");';
  const { byName, stdout } = await suite(
    {
      tool: `t.calledTool("later"); ${ending}`,
      file: `t.check(t.sandbox.file("later"), equals("a")); ${ending}`,
      diff: `t.sandbox.fileChanged("later"); ${ending}`,
      turn: `(await t.send("true")).calledTool("never"); ${ending}`,
    },
    sandboxed(),
  ).report("run", { exit: 1 });
  const open = { error: { blame: "eval", message: "a slip" }, assertions: [{ outcome: "unavailable" }] };
  expect(byName).toMatchObject({ tool: open, file: open, diff: open, turn: { verdict: "failed" } });
  expect(stdout).toMatch(/0% \(.*\), 3 ungraded/);
});

test("an agent does not leave the rate by crashing, or by deleting a file that the eval reads", async () => {
  const send =
    'await ctx.sandbox.runShell(input.text); return { status: input.text === "false" ? "failed" : "completed", events: [] };';
  const { byName } = await suite(
    {
      crashed: 'await t.send("false"); t.succeeded(); JSON.parse(t.reply);',
      deleted: 'await t.sandbox.writeFiles({ a: "1" }); await t.send("rm a"); await t.sandbox.readFile("a");',
      misspelt: 'await t.send("true"); await t.sandbox.readFile("a");',
    },
    sandboxed({ send }),
  ).report("run", { exit: 1 });
  expect(byName).toMatchObject({
    crashed: { error: { code: "turn-failed", blame: "agent" } },
    deleted: { error: { code: "file-missing", blame: "agent" } },
    misspelt: { error: { code: "file-missing", blame: "eval" } },
  });
});

test("a value is judged as it was at the call", async () => {
  const { byName } = await suite({
    early: 'const l = []; t.check(l, equals(["a"])); l.push("a");',
    late: 'const l = ["a"]; t.check(l, equals(["a"])); l.push("b");',
    schema: "const l = []; t.check(l, matches({ safeParse: (v) => ({ success: v.length > 0 }) })); l.push(1);",
  }).report("run", { exit: 1 });
  const failed = { verdict: "failed", assertions: [{ received: "[]" }] };
  expect(byName).toMatchObject({ early: failed, late: { verdict: "passed" }, schema: failed });
});

test("a check on a count that the agent did not report does not pass", async () => {
  const checks = {
    count: "t.check(t.usage.outputTokens, satisfies((n) => n < 1000));",
    negated: "t.check(t.usage.outputTokens > 1000, isFalse());",
    whole: "t.check(t.usage, satisfies((u) => !(u.inputTokens > 1000)));",
    later: "const n = t.usage.inputTokens; t.succeeded(); t.check(n + 1, satisfies((n) => !(n > 1000)));",
    logged: 't.log(JSON.stringify(t.usage)); t.check(t.reply, equals("a"));',
  };
  const tests = Object.entries(checks).map(([name, check]) => [name, sends("a") + check]);
  const { byName } = await suite(Object.fromEntries(tests)).report("run", { exit: 3 });
  const unknown = { verdict: "errored", error: { message: expect.stringContaining("usage-unknown") } };
  expect(byName).toMatchObject({
    count: unknown,
    negated: unknown,
    whole: unknown,
    later: unknown,
    logged: { verdict: "passed" },
  });
  const reporting = direct({ send: 'return reply("a", { usage: { inputTokens: 1, outputTokens: 1 } });' });
  await suite(Object.fromEntries(tests), reporting).run("run");
});

test("a file() that reaches no check errors the attempt", async () => {
  const { byName } = await suite(
    {
      compared: 't.check(t.sandbox.file("missing") !== "", isTrue());',
      measured: 't.check(t.sandbox.file("missing").length !== 0, isTrue());',
      checked: `${sends("echo a > f")} const f = t.sandbox.file("f"); await t.require(f, includes("a"));`,
    },
    sandboxed(),
  ).report("run", { exit: 3 });
  const unchecked = { error: { code: "file-unchecked", blame: "eval" } };
  expect(byName).toMatchObject({ compared: unchecked, measured: unchecked, checked: { verdict: "passed" } });
});

test("a deadline does not count a pause", async () => {
  const expiredAt = Effect.gen(function* () {
    const deadline = yield* Deadline.make(10_000);
    const work = Effect.all([Effect.sleep(4000), deadline.paused(Effect.sleep(60_000)), Effect.never]);
    const expiry = Effect.andThen(
      deadline.expiry,
      Effect.clockWith((clock) => clock.currentTimeMillis),
    );
    const fiber = yield* Effect.forkChild(Effect.raceFirst(deadline.counting(work), expiry));
    yield* TestClock.adjust(100_000);
    return yield* Fiber.join(fiber);
  });
  expect(await Effect.runPromise(Effect.provide(expiredAt, TestClock.layer()))).toBe(70_000);
});
