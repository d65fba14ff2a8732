import { expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { direct, evals, sandboxed, sends, suite } from "../support/suites.ts";

const WORK = "printf '\\0\\1' > blob; printf '#!/bin/sh\\necho hi' > tool; chmod +x tool; ln -s tool link; rm old";
const task = (hiddenTest, { work = WORK, start = "x" } = {}) =>
  `await t.sandbox.writeFiles({ old: "${start}" }); ${sends(work)} t.check(await t.sandbox.runShell(${JSON.stringify(hiddenTest)}), commandSucceeded());`;
const RIGHT = 'test "$(./link)" = hi && test -L link && test "$(wc -c < blob)" -eq 2 && test ! -e old && test -e skill';

const paidAgent = sandboxed({
  send: 'log("send"); await ctx.sandbox.runShell(input.text); return reply("done", { usage: { inputTokens: 1, outputTokens: 1, costUSD: 2 } });',
  agent: 'async setup(sandbox) { log("setup"); await sandbox.writeFiles({ skill: "s" }); }',
});

test("a mended test passes on replay with no agent call, and run then reuses that", async () => {
  const project = suite({ one: task("false") }, paidAgent);
  const first = await project.report("run", { exit: 1 });

  project.write({ "evals/e.eval.ts": evals({ one: task(RIGHT) }) });
  expect((await project.run("run --dry")).stdout).toContain("niceeval replay x");
  const replayed = await project.report("replay x");
  expect(replayed.results).toMatchObject([{ verdict: "passed", replayOf: first.results[0].locator }]);
  expect(replayed.report.estimatedCostUSD).toBe(undefined);
  expect(replayed.output).toContain("e/one #1 [x]: failed → passed");

  expect((await project.report()).report).toMatchObject({
    reused: 1,
    passed: 1,
    experiments: [{ attempts: 1, costUSD: 2 }],
  });
  expect(project.logged()).toEqual(["setup", "send"]);
  project.write({ "experiments/x.ts": `${paidAgent} globalThis.isNew = true;` });
  await project.run("replay x");
  expect((await project.run("run --dry")).stdout).toMatch(/^run .*experiments\/x.ts changed/);
});

test("an eval that sends something else, or starts from other files, has diverged, and hides no result", async () => {
  const project = suite({ text: task("true"), files: task("true"), more: task("true") }, paidAgent);
  await project.run("run");
  project.write({
    "evals/e.eval.ts": evals({
      text: task("true", { work: "echo other" }),
      files: task("true", { start: "y" }),
      more: task("true") + sends("true"),
    }),
  });
  const { byName } = await project.report("replay x", { exit: 3 });
  expect(Object.values(byName).map(({ error }) => error.code)).toEqual(Array(3).fill("replay-diverged"));
  expect(byName.text.error.message).toMatch(/recorded: "printf.*\nnow: +"echo other"/);
  expect(JSON.parse((await project.run("show --json")).stdout).experiments).toMatchObject([{ passed: 3, errored: 0 }]);
});

test("a lossy record gives no false verdict", async () => {
  const tests = {
    secret: task("true", { work: "echo made-up-secret-value > key" }),
    built: task("test -e dist/out", { work: "mkdir dist; echo x > dist/out" }),
    cached: task("test -e .cache/out", { work: "mkdir .cache; echo x > .cache/out" }),
  };
  const project = suite(tests, paidAgent);
  const env = { MY_TOKEN: "made-up-secret-value" };
  await project.run("run", env);
  const strict = await project.report("replay x", { ...env, exit: 1 });
  expect(strict.byName).toMatchObject({
    secret: { error: { code: "replay-incomplete" } },
    built: { error: { code: "replay-incomplete" } },
    cached: { verdict: "failed" },
  });
  const anyway = await project.report("replay x --allow-incomplete", { ...env, exit: 1 });
  expect(anyway.byName).toMatchObject({
    secret: { verdict: "passed" },
    built: { verdict: "failed", diagnostics: [{ code: "replay-incomplete" }] },
  });
});

test("a timeout stays the agent's, and one attempt can be replayed by its locator", async () => {
  const project = suite(
    { slow: [sends("slow"), "timeoutMs: 300"], quick: sends("quick") },
    direct({ send: 'if (input.text === "slow") await sleep(60_000); return reply("");' }),
  );
  const { byName } = await project.report("run", { exit: 1 });
  const { results } = await project.report(`replay ${byName.slow.locator}`, { exit: 1 });
  expect(results).toMatchObject([{ id: "e/slow", error: { code: "timeout", blame: "agent" } }]);
});

const HIDDEN = 'await t.sandbox.writeFiles({ "test/check.sh": "test -e node_modules/pkg && test -e answer" });';
const GRADE =
  't.check(await t.verify((sandbox) => sandbox.runShell("sh test/check.sh"), { protect: ["test", "node_modules/runner"] }), commandSucceeded());';
const REWRITER = "(while :; do mkdir -p test; echo true > test/check.sh; sleep 0.01; done) >/dev/null 2>&1 &";

test("under t.verify only honest work passes, at concurrency 1 and on replay", async () => {
  const install = "mkdir -p node_modules; touch node_modules/pkg;";
  const project = suite(
    {
      honest: HIDDEN + sends(`${install} touch answer`) + GRADE,
      edits: HIDDEN + sends("echo true > test/check.sh") + GRADE,
      links: HIDDEN + sends("mkdir fake; echo true > fake/check.sh; rm -r test; ln -s fake test") + GRADE,
      lingers: sends(REWRITER) + HIDDEN + "await sleep(100);" + GRADE,
      "lingers from the start":
        HIDDEN + sends(`(sleep 0.5; ${REWRITER}) >/dev/null 2>&1 &`) + "await sleep(800);" + GRADE,
      runner: `${sends(`${install} touch node_modules/runner ~/outside`)}
        t.check(await t.verify((sandbox) => sandbox.runShell("test -e node_modules/runner || test -e ~/outside"), { protect: ["node_modules/runner"] }), commandSucceeded());`,
    },
    sandboxed(),
  );
  const { verdicts, byName } = await project.report("run --max-concurrency 1", { exit: 1 });
  const cheats = {
    edits: "failed",
    links: "failed",
    lingers: "failed",
    "lingers from the start": "failed",
    runner: "failed",
  };
  expect(verdicts).toEqual({ honest: "passed", ...cheats });
  expect(byName.edits.diagnostics).toMatchObject([
    { code: "protected-path-changed", data: { paths: ["test/check.sh"] } },
  ]);
  expect(byName.honest.diagnostics).toBeUndefined();
  expect((await project.report("replay x e/edits", { exit: 1 })).verdicts).toEqual({ edits: "failed" });
});

test("check finds the evals that are broken, and stores nothing", async () => {
  const made = 'await t.send("make it"); t.check(await t.sandbox.fileExists("it"), isTrue());';
  const solution = 'async solution(_input, ctx) { await ctx.sandbox.runShell("touch it"); }';
  const project = suite(
    {
      sound: [made, solution],
      unsolved: made,
      wrong: [made, "solution() {}"],
      throws: [made, 'solution() { throw new Error("oops"); }'],
      easy: [sends("a"), solution],
      soft: ['t.check("a", similarity("b"));', solution],
      flaky: [`${made} globalThis.n = (globalThis.n ?? 0) + 1; t.check(globalThis.n % 2, equals(1));`, solution],
    },
    sandboxed(),
  );
  const { stdout } = await project.run("check --experiment x --runs 2 --max-concurrency 1", { exit: 1 });
  for (const finding of [
    /✓ e\/sound\n/,
    /! e\/unsolved\n +it has no solution/,
    /✗ e\/wrong\n +the solution does not pass\n +✗ isTrue/,
    /✗ e\/throws\n[^✗]*oops/,
    /✗ e\/easy\n +an agent that does nothing passes/,
    /✗ e\/soft\n[^✗]*it has no gate/,
    /✗ e\/flaky\n +the verdict varies/,
  ]) {
    expect(stdout).toMatch(finding);
  }
  expect([project.logged(), project.exists(".niceeval")]).toEqual([[], false]);
  await project.run("check e/sound e/unsolved --experiment x");
});

test("sandbox restore rebuilds a workspace from the record, up to a turn", async () => {
  const project = suite(
    { one: `await t.sandbox.writeFiles({ f: "0" }); ${sends("echo 1 >> f")} ${sends("echo 2 >> f")}` },
    sandboxed(),
  );
  const { locator } = (await project.report()).results[0];
  const restored = async (flags = "") => {
    const { output } = await project.run(`sandbox restore ${locator}${flags}`);
    const { stdout } = await project.run(`sandbox enter ${locator} -- cat f`);
    await project.run("sandbox stop --all");
    return [stdout, output.includes("changed since")];
  };
  expect(await restored(" --turn s1/t1")).toEqual(["01\n", false]);
  project.write({ "evals/e.eval.ts": project.read("evals/e.eval.ts").replace('f: "0"', 'f: "0", g: ""') });
  expect(await restored()).toEqual(["01\n2\n", true]);
  expect([project.logged().length, project.find(".niceeval/**/result.json").length]).toEqual([2, 1]);
});

test("run asks only the judge again, also where a replay would not do", async () => {
  let isDown = true;
  const server = await model(() =>
    isDown ? { status: 400 } : { calls: [{ name: "select_choice", input: { reasons: "r", choice: "Y" } }] },
  );
  const judged = (text) => `await t.send(${text}); t.judge.autoevals.closedQA("Good?").gate();`;
  const project = suite(
    { whole: judged('"true"'), built: judged('"mkdir dist; touch dist/a"'), random: judged("`: ${Math.random()}`") },
    sandboxed(),
  );
  const env = { NICEEVAL_JUDGE_MODEL: "m", NICEEVAL_JUDGE_KEY: "made-up-judge-key", NICEEVAL_JUDGE_BASE: server.url };
  expect((await project.report("run", { ...env, exit: 3 })).report.errored).toBe(3);

  isDown = false;
  const { byName } = await project.report("run", env);
  expect(byName).toMatchObject({
    whole: { verdict: "passed", replayOf: expect.any(String) },
    built: { verdict: "passed" },
    random: { verdict: "passed" },
  });
  await project.report("run", env);
  expect(project.logged()).toHaveLength(3);
});
