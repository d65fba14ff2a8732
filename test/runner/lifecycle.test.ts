import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/project.ts";
import { direct, isAlive, sandboxed, sends, source, suite } from "../support/suites.ts";

const hook = (name) =>
  `async (sandbox) => { log("${name}"); return async () => log("undo ${name}" + (await sandbox.runShell("true")).stdout); }`;

test("phases and hooks run in order, and a limit of 1 keeps attempts apart", async () => {
  const sandbox = `localSandbox({ isolation: "none" }).setup(${hook("a")}).setup(${hook("b")})
    .teardown(async () => { await sleep(50); log("first teardown"); }).teardown(() => { log("second teardown"); throw new Error("boom"); })`;
  const agent = `setup: ${hook("agent")}, teardown: () => log("agent teardown")`;
  const project = suite(
    { one: [sends("true"), `setup: ${hook("eval")}`] },
    sandboxed({ sandbox, agent, keys: "runs: 2, maxConcurrency: 1" }),
  );
  const { results } = await project.report();

  const once = [
    "a",
    "b",
    "eval",
    "agent",
    "true",
    "undo eval",
    "undo agent",
    "agent teardown",
    "undo b",
    "undo a",
    "second teardown",
    "first teardown",
  ];
  expect(project.logged()).toEqual([...once, ...once]);
  expect(results[0].phases.map(({ name }) => name)).toEqual(
    `sandbox.queue sandbox.create sandbox.setup workspace.baseline eval.setup agent.setup eval.run workspace.diff
     scoring.evaluate eval.teardown agent.teardown sandbox.teardown sandbox.stop`.split(/\s+/),
  );
  expect(results[0].phases.find(({ name }) => name === "eval.run").children).toMatchObject([
    { kind: "turn", label: "s1/t1", children: [{ kind: "command", command: { display: "true", exitCode: 0 } }] },
  ]);
  expect(results[0].diagnostics).toMatchObject([{ code: "teardown-failed", phase: "sandbox.teardown" }]);
  expect(results[0].phases.filter(({ failed }) => failed).map(({ name }) => name)).toEqual(["sandbox.teardown"]);
});

test("an agent with no setup is still torn down, and what it deferred is undone", async () => {
  const project = suite(
    { one: sends("a") },
    direct({ send: 'ctx.defer(() => log("deferred")); return reply("");', agent: 'teardown: () => log("teardown")' }),
  );
  await project.run("run");
  expect(project.logged()).toEqual(["deferred", "teardown"]);
});

test("an error names its phase, its blame and its line", async () => {
  const { byName } = await suite(
    {
      setup: ["", 'setup() { throw new Error("in setup"); }'],
      body: 't.check(1, equals(1)); throw new Error("in test", { cause: new Error("deeper") });',
      adapter: 'await t.send("throw").catch(() => {}); t.check(1, equals(1));',
    },
    sandboxed({ send: 'throw new Error("in send");' }),
  ).report("run", { exit: 3 });
  expect(byName.setup.error).toMatchObject({ phase: "eval.setup", blame: "eval", code: "unexpected-error" });
  expect(byName.body).toMatchObject({
    assertions: [{ outcome: "passed" }],
    error: { phase: "eval.run", blame: "eval", cause: { message: "deeper" }, loc: { file: "evals/e.eval.ts" } },
  });
  expect(byName.body.error.stack).not.toContain("dist/");
  expect(byName.adapter.error).toMatchObject({ phase: "agent.run", blame: "infrastructure", message: "in send" });
});

test("a timeout keeps the evidence so far, and ends the agent's processes", async () => {
  const send = `
    if (input.text === "first") return reply("one", { usage: { inputTokens: 5, outputTokens: 1 } });
    for (let step = 1; step <= 25; step++) ctx.log("step " + step);
    ctx.report({ events: [say("half way")], usage: { inputTokens: 2, outputTokens: 1 } });
    await ctx.sandbox.runShell("echo x > made; (trap '' TERM; exec sleep 300) & echo $!; wait", { onStdout: (pid) => log(pid.trim()) });`;
  const project = suite({ slow: `${sends("first")} await t.send("second");` }, sandboxed({ send }));
  const { byName } = await project.report("run --timeout 4000", { exit: 1 });

  expect(byName.slow).toMatchObject({
    error: { code: "timeout", phase: "agent.run", blame: "agent" },
    usage: { inputTokens: 7 },
    assertions: [{ name: "succeeded", outcome: "passed" }],
  });
  expect(byName.slow.error.stack.match(/step \d+/g)).toEqual(Array.from({ length: 20 }, (_, at) => `step ${at + 6}`));
  expect(project.json(project.find(".niceeval/**/events.json")[0]).map(({ text }) => text)).toEqual([
    "first",
    "one",
    "second",
    "half way",
  ]);
  expect(project.json(project.find(".niceeval/**/diff.json")[0])[1].changes.made).toMatchObject({
    status: "added",
    after: "x\n",
  });
  expect(project.logged().map(isAlive)).toEqual([false]);
});

test("a timeout stays the agent's when its abort sets off a stray error, and a copy of the context has the signal", async () => {
  const send = `const { signal } = { ...ctx };
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    log("aborted"); void Promise.reject(new Error("stray")); await sleep(50); return reply("");`;
  const project = suite(
    { a: ['t.signal.onabort = () => log("t"); await t.send("a");', "timeoutMs: 300"] },
    direct({ send }),
  );
  expect((await project.report("run", { exit: 1 })).byName.a.error).toMatchObject({ code: "timeout", blame: "agent" });
  expect(project.logged()).toEqual(["aborted", "t"]);
});

test("scoring has the whole timeout once more, and a stray error in a scorer is not lost", async () => {
  const scoredBy = (score) => `t.check(1, makeAssertion({ name: "own", score: ${score} }));`;
  const { byName } = await suite({
    slow: [`await sleep(1200); ${scoredBy("() => sleep(1200, 1)")}`, "timeoutMs: 2000"],
    endless: [scoredBy("() => sleep(60_000, 1)"), "timeoutMs: 300"],
    stray: scoredBy('() => (void Promise.reject(new Error("stray")), 1)'),
  }).report("run", { exit: 3 });
  expect(byName).toMatchObject({
    slow: { verdict: "passed" },
    endless: { error: { code: "timeout", phase: "scoring.evaluate" } },
    stray: { error: { message: "stray", phase: "scoring.evaluate" } },
  });
});

test("a turn's own timeout fails that turn, and the eval goes on", async () => {
  const body = `
    const slow = await t.send({ text: "echo x > made; sleep 300", timeoutMs: 1500 });
    t.check([slow.status, t.sandbox.diff.get("made")], equals(["failed", "x\\n"]));
    ${sends("true")}`;
  expect((await suite({ body }, sandboxed()).report()).verdicts).toEqual({ body: "passed" });
});

test("the timeout is the flag's, the environment's, the experiment's, the eval's or the config's, in that order", async () => {
  const hang = "await new Promise(() => {});";
  const project = suite({ own: [hang, "timeoutMs: 40"], none: hang }, direct(), {
    "niceeval.config.ts": "export default { timeoutMs: 50 };",
    "experiments/y.ts": direct({ keys: "timeoutMs: 30" }),
  });
  const limits = async (args, env) =>
    (await project.report(args, { ...env, exit: 3 })).results.map(({ error }) => Number(/\d+/.exec(error.message)));
  expect(await limits("run")).toEqual([50, 30, 40, 30]);
  expect(await limits("run y", { NICEEVAL_TIMEOUT: "20" })).toEqual([20, 20]);
  expect(await limits("run y --timeout 10", { NICEEVAL_TIMEOUT: "20" })).toEqual([10, 10]);
});

test("time spent waiting for a slot does not count", async () => {
  const project = suite({ one: `await sleep(400); ${sends("a")}` });
  expect((await project.report("run --runs 6 --max-concurrency 1 --timeout 2000")).report.passed).toBe(6);
});

test("a sandbox that dies is an error of the infrastructure, whatever the agent makes of it", async () => {
  const send =
    'await ctx.sandbox.stop(); await ctx.sandbox.runShell("true").catch(() => {}); return { status: "failed", events: [] };';
  const { byName } = await suite({ one: sends("a") }, sandboxed({ send })).report("run", { exit: 3 });
  expect(byName.one.error).toMatchObject({ code: "sandbox-lost", blame: "infrastructure" });
});

test("a budget stop exits 3 and says what was left undone", async () => {
  const send = 'log("paid"); return reply("", { usage: { inputTokens: 1, outputTokens: 1, costUSD: 0.3 } });';
  const project = suite({ one: sends("a") }, direct({ send }));
  const { report, output } = await project.report("run --runs 5 --budget 0.5 --max-concurrency 10", { exit: 3 });
  expect([project.logged().length, report.undone]).toMatchObject([
    2,
    [{ reason: "budget", count: 3, evalIds: ["e/one"] }],
  ]);
  expect(output).toContain("budget");
  await project.report("run --runs 5 --budget 0.5", { exit: 3 });
  expect(project.logged()).toHaveLength(4);
});

test("a budget that cannot be kept gets a warning", async () => {
  const send = 'return reply("", { usage: { inputTokens: 1, outputTokens: 1 } });';
  const { output } = await suite({ one: sends("a") }, direct({ send, keys: 'model: "unheard-of", budget: 1' })).run(
    "run",
  );
  expect(output).toContain("unheard-of has no known price");
});

test("ExperimentFatalError stops its experiment, and no other", async () => {
  const project = suite(
    { a: sends("a"), b: sends("b") },
    direct({ send: 'throw new ExperimentFatalError("key revoked");' }),
    { "experiments/y.ts": direct() },
  );
  const { report } = await project.report("run --max-concurrency 1", { exit: 3 });
  expect([report.errored, report.passed, report.undone]).toMatchObject([
    1,
    2,
    [{ experimentId: "x", reason: "fatal" }],
  ]);
});

test("under run every attempt must pass; under exp or early exit, one", async () => {
  const flaky = suite({ one: "globalThis.n = (globalThis.n ?? 0) + 1; t.check(globalThis.n, equals(2));" });
  const outcome = async (args, env) => {
    const { results, report } = await flaky.report(`${args} --runs 4 --max-concurrency 1 --force`, env);
    return [report.outcome, results.length];
  };
  expect(await outcome("run", { exit: 1 })).toEqual(["failed", 4]);
  expect(await outcome("exp")).toEqual(["passed", 2]);
  expect(await outcome("run --early-exit")).toEqual(["passed", 2]);
  expect(await outcome("exp --no-early-exit")).toEqual(["passed", 4]);
});

test("custom reporters hear of fresh attempts, one call at a time, and cannot end the run", async () => {
  const config = source(`export default { reporters: [
    { onEvalComplete() { throw new Error("broken reporter"); } },
    {
      onRunStart: (evals, agent, shape) => log(["start", evals.length, agent.name, shape.totalRuns].join(" ")),
      async onEvalComplete(result) { log("in"); await sleep(20); log("out " + result.events.length); },
      onRunComplete(summary) { log("done " + summary.passed + " " + ("events" in summary.results[0])); console.log("to stdout"); },
    },
  ] };`);
  const own =
    'reporters: [{ onEvent: (event) => fs.appendFileSync("own", event.type + (event.summary?.results.length ?? "") + " ") }]';
  const project = suite({ a: [sends("a"), own], b: sends("b") }, direct({ send: 'return reply("");' }), {
    "niceeval.config.ts": config,
  });
  const { stdout, output } = await project.run("run");
  expect(project.logged()).toEqual(["start 2 direct 2", "in", "out 2", "in", "out 2", "done 2 false"]);
  expect(project.read("own")).toBe("run:start eval:start eval:complete run:summary1 run:saved1 ");
  expect([output.includes("broken reporter"), stdout.includes("to stdout")]).toEqual([true, true]);
  await project.run("run");
  expect(project.logged().slice(6)).toEqual(["start 2 direct 2", "done 2 false"]);
});

test("--keep-sandbox keeps a timed-out attempt, and destroys a sandbox that it cannot record", async () => {
  const project = suite(
    { slow: [sends("echo x > made; sleep 300"), "timeoutMs: 2000"], fine: sends("true") },
    sandboxed(),
  );
  const env = { TMPDIR: scratch() };
  const { byName, output } = await project.report("run --keep-sandbox x", { ...env, exit: 1 });
  expect([byName.slow.sandbox.kept, byName.fine.sandbox.kept]).toEqual([true, undefined]);
  expect(output).toContain(`sandbox enter ${byName.slow.locator}`);
  expect((await project.run(`sandbox enter ${byName.slow.locator} -- cat made`, env)).stdout).toBe("x\n");
  await project.run("sandbox stop --all", env);
  expect((await project.run("run --keep-sandbox", { ...env, exit: 1 })).output).toContain("sandbox restore");

  rmSync(join(project.dir, ".niceeval/sandboxes"), { recursive: true });
  project.write({ ".niceeval/sandboxes": "a file is in the way" });
  const blocked = await project.report("run x e/fine --force --keep-sandbox=all", env);
  expect([blocked.output, readdirSync(env.TMPDIR)]).toEqual([expect.stringContaining("could not be kept"), []]);
});
