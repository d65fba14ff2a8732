import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openResults } from "../../src/entries/results.ts";
import { model } from "../support/agents.ts";
import { direct, sandboxed, sends, suite } from "../support/suites.ts";

const cut = { verdict: "errored", error: { code: "evidence-cut", blame: "agent" } };
const ownCut = { verdict: "errored", error: { code: "evidence-cut", blame: "eval" } };

test("floods are cut, and cut output never passes an assertion that the whole would fail", async () => {
  const flood = 'await t.sandbox.runShell("yes start | head -c 100000000; echo ERROR; yes end | head -c 100000000")';
  const { byName, stderr } = await suite(
    {
      hidden: `${sends("true")} t.check((${flood}).stdout, excludes("ERROR"));`,
      seen: `const result = ${flood}; t.check(result, commandSucceeded()); t.check(result.stdout, includes("end"));`,
      large: `${sends("head -c 40000000 /dev/zero > large; mkfifo pipe; ln -s loop loop")} t.sandbox.notInDiff(/key/);`,
      line: `process.stdout.write("x".repeat(20_000_000)); console.log("\\nafter"); ${sends("true")}`,
    },
    sandboxed(),
  ).report("run --max-concurrency 1", { exit: 1 });
  expect(byName).toMatchObject({ hidden: ownCut, seen: ownCut, large: cut, line: { verdict: "passed" } });
  expect([stderr.length < 10_000, stderr]).toEqual([true, expect.stringMatching(/left out a line.*\nafter/)]);
});

describe("with a failure in the middle of the output", () => {
  const script = (lines) => `yes ok | head -n ${lines}; echo 'FAIL /*'; yes ok | head -n ${lines}; echo 'DONE */'`;
  const judged = async (checks, lines, begin) => {
    const tests = Object.entries(checks).map(([name, check]) => [name, begin(JSON.stringify(script(lines))) + check]);
    const project = suite(Object.fromEntries(tests), sandboxed());
    return { project, ...(await project.report("run", { exit: 1 })) };
  };
  const each = (checks, value) => Object.fromEntries(Object.keys(checks).map((name) => [name, value]));

  test("an eval that reads its own cut output cannot pass, and is to blame", async () => {
    const wrong = {
      pattern: "t.check(result.stdout, includes(/^(?![^]*FAIL)/));",
      comment: 't.check(result.stdout, includes("DONE", { stripComments: true }));',
      derived: 't.check(result.stdout.includes("FAIL"), isFalse());',
      required: 'await t.require(result.stdout.indexOf("FAIL"), equals(-1));',
      spread: 'const { stdout } = { ...result }; t.check(stdout.split("FAIL").length, equals(1));',
      lookalike: 't.check({ exitCode: 0, bad: result.stdout.includes("FAIL") }, equals({ exitCode: 0, bad: false }));',
      promised: 'await t.require(sleep(10).then(() => result.stdout.includes("FAIL")), isFalse());',
      scorer: 't.check(1, satisfies(async () => !result.stdout.includes("FAIL")));',
      mark: 't.check(result.stdout, includes("bytes"));',
    };
    const unread = {
      code: "t.check(result.exitCode, equals(0));",
      result: "t.check(result, commandSucceeded());",
    };
    const failing = { failing: "t.log(result.stdout.slice(-9)); t.check(1, equals(2));" };
    const right = {
      unrelated: "t.log(String(result.stdout.length)); t.check(1, equals(1));",
      earlierPromise: "t.check(sleep(1, 1), equals(1)); await sleep(50); t.log(result.stdout.slice(-9));",
      earlier: "t.check(1, equals(1)); t.log(result.stdout.slice(-9));",
      apart: `result.stdout.trim(); await t.sandbox.writeFiles({ a: "a" });
        t.check(t.sandbox.file("a"), equals("a")); t.check(await t.sandbox.runShell("true"), commandSucceeded());`,
    };
    const run = (text) => `${sends("true")} const result = await t.sandbox.runShell(${text});`;
    const [all, passed] = [{ ...wrong, ...right, ...unread, ...failing }, { verdict: "passed" }];
    const [whole, flood] = [await judged(all, 5, run), await judged(all, 4e6, run)];
    expect(whole.byName).toMatchObject({
      ...each(wrong, { verdict: "failed" }),
      ...each({ ...right, ...unread }, passed),
    });
    expect(flood.byName).toMatchObject({
      ...each({ ...wrong, ...right }, ownCut),
      ...each(unread, passed),
      failing: { verdict: "failed" },
    });
  });

  test("nor can a turn that an agent made from its cut output, also in a replay", async () => {
    const wrong = {
      events: 'turn.eventsSatisfy("no failure", (events) => !events.at(-1).text.includes("FAIL"));',
      derived: 't.check(turn.message.includes("FAIL"), isFalse());',
    };
    const send = (text) => `const turn = await t.send(${text});`;
    const checks = { ...wrong, status: "turn.succeeded();" };
    const [whole, flood] = [await judged(checks, 5, send), await judged(checks, 4e6, send)];
    expect(whole.verdicts).toEqual({ ...each(wrong, "failed"), status: "passed" });
    expect(flood.byName).toMatchObject(each(checks, cut));
    const replayed = await flood.project.report("replay x", { exit: 1 });
    expect(replayed.byName).toMatchObject(each(checks, cut));
    const forced = await flood.project.report("replay x --allow-incomplete", { exit: 1 });
    expect(forced.byName).toMatchObject(each(wrong, cut));
  });

  const flood = JSON.stringify(script(4e6));

  test("no judge is asked about it", async () => {
    const yes = { calls: [{ name: "select_choice", input: { reasons: "all is well", choice: "Y" } }] };
    const server = await model([yes, yes, yes]);
    const ask = (options = "") => `t.judge.autoevals.closedQA("Did all pass?", {${options}}).gate();`;
    const { byName } = await suite(
      {
        turn: `${ask()} await t.send(${flood});`,
        text: `${sends("true")} const { stdout } = await t.sandbox.runShell(${flood}); ${ask('on: stdout.replaceAll("ok\\n", "")')}`,
        whole: `${sends("echo ok")} ${ask()}`,
      },
      sandboxed(),
      { "niceeval.config.ts": `export default { judge: { model: "grader", baseUrl: "${server.url}/v1" } };` },
    ).report("run", { NICEEVAL_JUDGE_KEY: "made-up-judge-key", exit: 1 });
    expect(byName).toMatchObject({ turn: cut, text: ownCut, whole: { verdict: "passed" } });
    expect(server.requests).toHaveLength(1);
  });

  test("a flood from before the agent's first turn is the eval's", async () => {
    const { byName } = await suite(
      {
        setup: [
          `${sends("true")} t.check(globalThis.hasFailed, isFalse());`,
          `async setup(sandbox) { globalThis.hasFailed = (await sandbox.runShell(${flood})).stdout.includes("FAIL"); }`,
        ],
        test: `const result = await t.sandbox.runShell(${flood}); ${sends("true")} t.check(result.stdout, excludes("FAIL"));`,
      },
      sandboxed(),
    ).report("run", { exit: 3 });
    const own = { error: { code: "evidence-cut", blame: "eval" } };
    expect(byName).toMatchObject({ setup: own, test: own });
  });
});

test("a coding agent's flood on stderr costs its turn nothing, and hides no failed patch", async () => {
  const frames = [
    { type: "item.completed", item: { id: "i", type: "agent_message", text: "hello" } },
    { type: "turn.completed", usage: { input_tokens: 1, output_tokens: 1 } },
  ];
  const project = suite(
    {
      quiet: `${sends("hi")} t.check(t.reply, equals("hello")); t.usedNoTools();`,
      patch: `${sends("apply_patch verification failed")} t.usedNoTools();`,
    },
    `import { codexAgent } from "niceeval/adapter"; import { localSandbox } from "niceeval/sandbox";
    export default {
      agent: codexAgent({ apiKey: "made-up-key", baseUrl: "http://127.0.0.1:9/v1", tracing: false }),
      sandbox: localSandbox({ isolation: "none" }),
    };`,
    {
      "bin/codex": `#!/bin/sh
        [ "$1" = --version ] && exec echo 0.1.0
        { yes log | head -c 10000000; cat; echo; yes log | head -c 10000000; } >&2
        printf '%s\\n' ${frames.map((frame) => `'${JSON.stringify(frame)}'`).join(" ")}`,
    },
  );
  chmodSync(join(project.dir, "bin/codex"), 0o755);
  const { byName } = await project.report("run", { PATH: `${join(project.dir, "bin")}:${process.env.PATH}`, exit: 3 });
  expect(byName).toMatchObject({ quiet: { verdict: "passed" }, patch: { error: { code: "evidence-unavailable" } } });
});

test("a huge text that fails its check is the agent's failure, also within a value", async () => {
  const huge = '"\\0".repeat(100_000_000)';
  const { verdicts } = await suite({
    text: `t.check(${huge}, includes("answer"));`,
    list: `t.check([${huge}], equals(["a"]));`,
    set: `t.check(new Set([${huge}]), equals(["a"]));`,
  }).report("run", { exit: 1 });
  expect(verdicts).toEqual({ text: "failed", list: "failed", set: "failed" });
});

test("diff.json is limited in bytes", async () => {
  const turns = [`yes 漢字漢字漢字漢字 | head -n 800000 > log`, "echo 1 >> log", "echo 2 >> log"];
  const project = suite({ a: turns.map(sends).join("") }, sandboxed());
  await project.report();
  const [size] = project.find(".niceeval/**/diff.json").map((file) => Buffer.byteLength(project.read(file)));
  expect(size).toBeGreaterThan(20_000_000);
  expect(size).toBeLessThan(70 * 2 ** 20);
});

test("an attempt records only so much content, and small changes still after that", async () => {
  const { byName } = await suite(
    {
      turns: `for (let n = 0; n < 6; n++) await t.send("{ echo " + n + "; head -c 30000000 /dev/zero; } > large; echo " + n + " > small");
        t.check(t.sandbox.diff.get("small"), equals("5\\n")); t.sandbox.notInDiff(/key/);`,
    },
    sandboxed(),
  ).report("run", { exit: 1 });
  expect(byName.turns).toMatchObject({ ...cut, assertions: [{ outcome: "passed" }, { outcome: "unavailable" }] });
});

test("a large file that every turn touches is stored once for each, and its diff only within a limit", async () => {
  const project = suite(
    {
      a: `await t.send("yes line | head -c 12000000 > log");
        for (let n = 0; n < 4; n++) await t.send("echo " + n + " >> log; echo " + n + " > small");
        t.check(t.sandbox.diff.get("log").slice(-4), equals("2\\n3\\n"));`,
    },
    sandboxed(),
  );
  await project.report();
  await project.report("replay x");
  const { experiments } = await openResults(join(project.dir, ".niceeval"));
  const { windows } = await experiments[0].snapshots[0].attempts[0].diff();
  expect(windows.map(({ changes }) => changes.log.cut)).toEqual([undefined, undefined, undefined, true, true]);
  expect(windows.at(-1).changes.small).toMatchObject({ before: "2\n", after: "3\n" });
});

test.each([
  ["characters", 3, '"\\x01".repeat(31_000_000)'],
  ["bytes", 19, '"漢".repeat(10_000_000)'],
])(
  "evidence of more %s than a file can hold costs that file, and not the attempt or the run",
  async (_, turns, text) => {
    const project = suite(
      { a: `for (let n = 0; n < ${turns}; n++) await t.send("a"); t.succeeded();` },
      direct({ send: `log("paid"); return reply(${text});` }),
    );
    await project.report();
    const second = await project.report();
    expect(project.logged()).toHaveLength(turns);
    expect((await project.run(`show ${second.byName.a.locator}`)).stdout).toContain("turns.json would be over 512 MiB");
  },
);
