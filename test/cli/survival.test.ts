import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { direct, isAlive, sandboxed, sends, source, suite } from "../support/suites.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

test("errors that escape an eval or agent error that attempt, and the others finish", async () => {
  const send =
    'if (input.text === "stray") void Promise.reject(new Error("in the agent")); await sleep(100); return reply("");';
  const { byName, stdout, stderr } = await suite(
    {
      rejection: `void Promise.reject(new Error("stray")); t.check(1, equals(1));`,
      timer: `setTimeout(() => { throw new Error("in a timer"); }); ${sends("a")}`,
      exit: "t.check(1, equals(1)); try { process.exit(0); } catch {}",
      exitAfterFailure: "t.check(1, equals(2)); try { process.exit(0); } catch {}",
      agent: sends("stray"),
      fine: `setInterval(() => {}, 1000); console.log("chatter \\x1b[2J"); ${sends("a")}`,
    },
    direct({ send }),
  ).report("run --output ci", { exit: 1 });
  expect(byName).toMatchObject({
    rejection: { error: { message: "stray", blame: "eval" } },
    timer: { error: { message: "in a timer" } },
    exit: { error: { code: "process-exit" } },
    exitAfterFailure: { verdict: "failed", laterError: { code: "process-exit" } },
    agent: { error: { phase: "agent.run", blame: "infrastructure" } },
    fine: { verdict: "passed" },
  });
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
  const { byName, report } = await project.report("run", { exit: 3 });
  expect(byName).toMatchObject({
    done: { verdict: "passed" },
    loop: { error: { code: "timeout", blame: "eval" } },
    waiting: { error: { code: "runner-crashed" } },
  });
  expect(report.reasons).toEqual([expect.stringMatching(/endless loop, in loop$/)]);
  expect(project.find(".niceeval/**/result.json")).toHaveLength(3);
  await eventually(() => expect(project.logged().map(isAlive)).toEqual([false]));
});

test("an eval that kills its process cannot make the run pass", async () => {
  const { report } = await suite({ a: sends("a"), b: "process.reallyExit(0);", c: sends("c") }).report(
    "run --max-concurrency 1",
    { exit: 3 },
  );
  expect([report.passed, report.errored, report.undone]).toMatchObject([
    1,
    1,
    [{ reason: "crashed", evalIds: ["e/c"] }],
  ]);
});

test.each(["SIGINT", "SIGKILL"])("after %s, twice, no finished attempt calls the agent again", async (signal) => {
  const send =
    "if (input.text === unseen('HANG')) { log('hanging'); await sleep(60_000); } log(input.text); return reply('');";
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
  const { output, results } = await project.report("run --junit j.xml --markdown m.md", { MY_API_KEY: key, exit: 1 });
  expect(results[0].assertions.map(({ outcome }) => outcome)).toEqual(["passed", "failed"]);
  const stored = project
    .find("{.niceeval/**,j.xml,m.md}")
    .map((path) => readFileSync(join(project.dir, path), "latin1"));
  expect([output, JSON.stringify(results), ...stored].filter((text) => /sk-made|0123456789/.test(text))).toEqual([]);
});

test("Ctrl+C stops the attempts before the reporters hear that the run is over", async () => {
  const config = source(`export default { reporters: [{ onRunComplete: () => log("complete") }] };`);
  const body = 't.signal.onabort = () => log("aborted"); await t.send("a"); await sleep(60_000);';
  const project = suite({ body }, direct(), { "niceeval.config.ts": config });
  const { child, done } = project.start("run");
  await eventually(() => expect(project.logged()).toEqual(["a"]));
  child.kill("SIGINT");
  expect([(await done).code, project.logged()]).toEqual([130, ["a", "aborted", "complete"]]);
});

test("a large run that is interrupted reports all that it stored", async () => {
  const project = suite({ a: sends("a") }, direct({ send: 'log("sent"); await sleep(5); return reply("");' }));
  const { child, done } = project.start("run --runs 20000 --max-concurrency 30 --json r.json");
  await eventually(() => expect(project.logged().length).toBeGreaterThan(500));
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
  expect(project.json("r.json").passed).toBe(project.find(".niceeval/**/result.json").length);
});

const blocks = (ms) => `Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${ms});`;

test("after kill -9, a worker that an eval blocks still ends, with its children", async () => {
  const body = `log((await import("node:child_process")).spawn("sleep", ["60"]).pid); log(process.pid); ${blocks(60_000)}`;
  const project = suite({ body });
  const { child } = project.start("run");
  await eventually(() => expect(project.logged().map(isAlive)).toEqual([true, true]));
  child.kill("SIGKILL");
  await eventually(() => expect(project.logged().map(isAlive)).toEqual([false, false]));
});

test("time in which another eval blocks the process is not held against the agent", async () => {
  const send = `globalThis.waiting = (globalThis.waiting ?? 0) + 1;
    if (input.text === "command") return reply((await ctx.sandbox.runShell("sleep 0.5; echo done", { timeoutMs: 2500 })).stdout);
    for (let step = 0; step < 3; step++) await sleep(150); return reply("done");`;
  const together = "globalThis.ready = (globalThis.ready ?? 0) + 1; while (globalThis.ready < 4) await sleep(10);";
  const tests = {
    attempt: [together + sends("a"), "timeoutMs: 2500"],
    command: `${together} t.check((await t.send("command")).message, includes("done"));`,
    turn: `${together} (await t.send({ text: "a", timeoutMs: 2500 })).succeeded();`,
    blocker: `${together} while (globalThis.waiting !== 3) await sleep(10); ${blocks(2800)} t.check(1, equals(1));`,
  };
  const { verdicts } = await suite(tests, sandboxed({ send })).report("run --max-concurrency 4");
  expect(verdicts).toEqual({ attempt: "passed", command: "passed", turn: "passed", blocker: "passed" });
});

test("a timeout under stalls that never end blames the eval", async () => {
  const send = `for (; !ctx.signal.aborted; await sleep(1)) { ${blocks(400)} } return reply("");`;
  const { results } = await suite({ a: sends("a") }, direct({ send })).report("run --timeout 1000", { exit: 3 });
  const error = { code: "timeout", blame: "eval", message: expect.stringContaining("synchronous code") };
  expect(results).toMatchObject([{ error }]);
});

test("whatever is thrown errors that attempt alone, with a message", async () => {
  const { byName } = await suite({
    bare: "throw Object.create(null);",
    cause: 'throw new Error("api", { cause: Object.assign(Object.create(null), { a: 1 }) });',
    plain: 'throw { status: 429, message: "rate limited" };',
    circle: "const thrown = {}; thrown.self = thrown; throw thrown;",
    stray: "void Promise.reject(Object.create(null)); t.check(1, equals(1));",
    moving: 'process.chdir("evals"); t.check(1, equals(1));',
    fine: sends("a"),
  }).report("run", { exit: 3 });
  expect(byName).toMatchObject({
    bare: { error: { message: "{}" } },
    cause: { error: { message: "api", cause: { message: '{"a":1}' } } },
    plain: { error: { message: "rate limited" } },
    circle: { error: { message: "an error that cannot be read" } },
    stray: { verdict: "errored" },
    moving: { error: { code: "process-chdir" } },
    fine: { verdict: "passed" },
  });
});

test.each([
  ["an assertion", "t.check(1, equals(2));", "run"],
  ["a turn", 'await t.send("late");', "run"],
  ["process.exit", "process.exit(1);", "reuse"],
])("%s that comes after its eval has passed keeps the run from passing", async (_, late, next) => {
  const project = suite({
    early: `${sends("a")} [1].forEach(async () => { await sleep(300); globalThis.isOver = true; ${late} });`,
    slow: `while (!globalThis.isOver) await sleep(10); ${sends("b")}`,
  });
  const { report } = await project.report("run", { exit: 3 });
  expect(report.reasons).toEqual([expect.stringMatching(/^e\/early.* came after /)]);
  expect((await project.run("run --dry")).stdout).toMatch(new RegExp(`^${next} +x +e/early`));
});

test("every report counts a pass that was taken back as errored", async () => {
  const project = suite(
    {
      early: `${sends("a")} [1].forEach(async () => { while (!globalThis.isReported) await sleep(10); t.check(1, equals(2)); globalThis.isOver = true; });`,
      slow: `while (!globalThis.isOver) await sleep(10); ${sends("b")}`,
    },
    direct(),
    {
      "niceeval.config.ts": source(`export default { reporters: [{
        onEvalComplete() { globalThis.isReported = true; },
        onRunComplete({ results }) { log(results.map(({ verdict }) => verdict).join()); },
      }] };`),
    },
  );
  const { byName, results, stdout } = await project.report("run --junit junit.xml --output ci", { exit: 3 });
  expect(results).toHaveLength(2);
  expect(byName.early).toMatchObject({ verdict: "errored", error: { code: "late-assertion" } });
  expect(stdout).toContain("result=incomplete passed=1 failed=0 errored=1");
  expect(project.read("junit.xml")).toMatch(/<testsuite [^>]*errors="1"/);
  expect(project.logged().at(-1)).toBe("errored,passed");
  expect((await project.run(`show ${byName.early.locator}`)).stdout).toContain("late-assertion");
});

test("secrets are found under everyday names, in URLs, and as Node prints them", async () => {
  const env = {
    MY_PRIVATE_KEY: `-----BEGIN KEY-----\n${"hidden1".repeat(9)}\n${"hidden2".repeat(9)}\n-----END KEY-----`,
    QUOTED_TOKEN: "hidden3'\"`0123456789",
    PGPASSWORD: "hidden4-value",
    OPENAI_API_KEY2: "hidden5-value",
    DB_PASS: "hidden6-value",
    DATABASE_URL: "postgres://user:hidden7%40value@localhost/db",
    FIRST_PASS_PROMPT: "plain to see",
  };
  const body = `const values = ${JSON.stringify(Object.keys(env))}.map((name) => process.env[name]);
    console.log({ values }, decodeURIComponent(process.env.DATABASE_URL)); (await import("node:assert")).deepStrictEqual({ values }, {});`;
  const project = suite({ body });
  const { output, results } = await project.report("run", { ...env, exit: 1 });
  const stored = project.find(".niceeval/**").map(project.read);
  expect([output, JSON.stringify(results), ...stored].join().match(/hidden\d/g)).toBe(null);
  expect(output).toContain("plain to see");
});

test("a password that is part of an id or a path changes no verdict, and costs no second attempt", async () => {
  const project = suite({ "postgres-a": `fs.readFileSync("postgres.sql"); ${sends("a")}` }, direct(), {
    "experiments/x.ts": undefined,
    "experiments/postgres.ts": direct(),
    "postgres.sql": "",
  });
  const env = { POSTGRES_PASSWORD: "postgres" };
  for (let round = 0; round < 3; round++) await project.run("run", env);
  expect(project.logged()).toEqual(["a"]);
  expect((await project.run("show")).stdout).toContain("e/postgres-a");
});

test("a report that cannot be written keeps the run from passing", async () => {
  const { output } = await suite({ a: sends("a") }, direct(), { taken: "" }).run("run --junit taken/junit.xml", {
    exit: 3,
  });
  expect(output).toContain("a report could not be written");
});
