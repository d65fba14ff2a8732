import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { direct, isAlive, sandboxed, sends, suite } from "../support/suites.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

test("errors that escape an eval or agent error that attempt, and the others finish", async () => {
  const send =
    'if (input.text === "stray") void Promise.reject(new Error("in the agent")); await sleep(100); return reply("");';
  const { byName, code, stdout, stderr } = await suite(
    {
      rejection: `void Promise.reject(new Error("stray")); t.check(1, equals(1));`,
      timer: `setTimeout(() => { throw new Error("in a timer"); }); ${sends("a")}`,
      exit: "t.check(1, equals(2)); try { process.exit(0); } catch {}",
      agent: sends("stray"),
      fine: `setInterval(() => {}, 1000); console.log("chatter \\x1b[2J"); ${sends("a")}`,
    },
    direct({ send }),
  ).report("run --output ci");
  expect(byName).toMatchObject({
    rejection: { error: { message: "stray", blame: "eval" } },
    timer: { error: { message: "in a timer" } },
    exit: { error: { code: "process-exit" }, assertions: [{ outcome: "failed" }] },
    agent: { error: { phase: "agent.run", blame: "infrastructure" } },
    fine: { verdict: "passed" },
  });
  expect(code).toBe(3);
  expect(stdout.split("\n").filter((line) => !/^(niceeval: | {2}\| |$)/.test(line))).toEqual([]);
  expect(stderr).toContain("chatter \\x1b[2J");
});

test("an endless loop ends the run, is named, and leaves nothing behind", async () => {
  const project = suite(
    { done: sends("true"), waiting: sends("echo $$ >> $TEST_LOG; exec sleep 300") },
    sandboxed({
      send: "await ctx.sandbox.runShell(input.text, { env: { TEST_LOG: process.env.TEST_LOG } }); return reply('');",
    }),
    {
      "evals/loop.eval.ts": `import * as fs from "node:fs"; export default { timeoutMs: 6000, async test() {
      const isReady = () => fs.existsSync(process.env.TEST_LOG) && fs.readdirSync(".niceeval", { recursive: true }).some((path) => path.endsWith("result.json"));
      while (!isReady()) await new Promise((go) => setTimeout(go, 20));
      await new Promise((go) => setTimeout(go, 500));
      for (;;) {}
    } };`,
    },
  );
  const { byName, code, report } = await project.report();
  expect(byName).toMatchObject({
    done: { verdict: "passed" },
    loop: { error: { code: "timeout", blame: "eval" } },
    waiting: { error: { code: "runner-crashed" } },
  });
  expect([code, report.reasons]).toEqual([3, [expect.stringMatching(/endless loop, in loop$/)]]);
  expect(project.find(".niceeval/**/result.json")).toHaveLength(3);
  await eventually(() => expect(project.logged().map(isAlive)).toEqual([false]));
});

test("an eval that kills its process cannot make the run pass", async () => {
  const { code, report } = await suite({ a: sends("a"), b: "process.reallyExit(0);", c: sends("c") }).report(
    "run --max-concurrency 1",
  );
  expect([code, report.passed, report.errored, report.undone]).toMatchObject([
    3,
    1,
    1,
    [{ reason: "crashed", evalIds: ["e/c"] }],
  ]);
});

test.each(["SIGINT", "SIGKILL"])("after %s, twice, no finished attempt calls the agent again", async (signal) => {
  const send =
    "if (input.text === process.env.HANG) { log('hanging'); await sleep(60_000); } log(input.text); return reply('');";
  const project = suite({ a: sends("a"), b: sends("b"), c: sends("c") }, direct({ send, keys: "maxConcurrency: 1" }));
  for (const HANG of ["b", "c"]) {
    const hangs = project.logged().filter((line) => line === "hanging").length;
    const { child, done } = project.start("run", { HANG });
    await eventually(() => expect(project.logged().filter((line) => line === "hanging")).toHaveLength(hangs + 1));
    child.kill(signal);
    expect((await done).code).toBe(signal === "SIGINT" ? 130 : null);
  }
  expect((await project.report()).report).toMatchObject({ passed: 3, reused: 2 });
  expect(project.logged().filter((line) => line !== "hanging")).toEqual(["a", "b", "c"]);
});

test("Ctrl+C runs the teardown, a second one forces the end, and a graded attempt is kept", async () => {
  const project = suite(
    { a: sends("a"), b: 'await t.send("b"); await sleep(60_000);' },
    direct({ agent: 'async teardown() { log("teardown"); await sleep(60_000); }' }),
  );
  const { child, done } = project.start("run");
  await eventually(() => expect(project.logged()).toHaveLength(3));
  child.kill("SIGINT");
  await eventually(() => expect(project.logged().filter((line) => line === "teardown")).toHaveLength(2));
  await new Promise((resolve) => setTimeout(resolve, 200));
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
  expect((await project.run("run --dry")).stdout).toMatch(/^reuse +x +e\/a.*\nrun +x +e\/b/);
});

test("a secret that the agent prints and saves is in no stored or printed byte, though assertions see it", async () => {
  const key = 'sk-made/up"0123456789';
  const send = `
    const { stdout } = await ctx.sandbox.runShell('echo "$K" | tee copy', { env: { K: process.env.MY_API_KEY } });
    console.log(stdout); ctx.log(stdout);
    return reply(stdout, { data: JSON.stringify({ stdout }) });`;
  const body =
    'const { message } = await t.send("go"); t.check(message, includes(process.env.MY_API_KEY)); t.check("x".repeat(3990) + message, equals(""));';
  const project = suite({ body }, sandboxed({ send }));
  const { output, results } = await project.report("run --junit j.xml --markdown m.md", { MY_API_KEY: key });
  expect(results[0].assertions.map(({ outcome }) => outcome)).toEqual(["passed", "failed"]);
  const stored = project
    .find("{.niceeval/**,j.xml,m.md}")
    .map((path) => readFileSync(join(project.dir, path), "latin1"));
  expect([output, JSON.stringify(results), ...stored].filter((text) => /sk-made|0123456789/.test(text))).toEqual([]);
});

test("a report that cannot be written keeps the run from passing", async () => {
  const { code, output } = await suite({ a: sends("a") }, direct(), { taken: "" }).run("run --junit taken/junit.xml");
  expect([code, output]).toEqual([3, expect.stringContaining("a report could not be written")]);
});
