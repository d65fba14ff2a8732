import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openResults } from "../../src/entries/results.ts";
import { direct, sandboxed, sends, suite } from "../support/suites.ts";

const cut = { verdict: "errored", error: { code: "evidence-cut", blame: "agent" } };

test("floods are cut, and cut output never passes an assertion that the whole would fail", async () => {
  const flood = 'await t.sandbox.runShell("yes start | head -c 100000000; echo ERROR; yes end | head -c 100000000")';
  const { byName, stderr } = await suite(
    {
      hidden: `t.check((${flood}).stdout, excludes("ERROR"));`,
      seen: `const result = ${flood}; t.check(result, commandSucceeded()); t.check(result.stdout, includes("end"));`,
      large: `${sends("head -c 40000000 /dev/zero > large; mkfifo pipe; ln -s loop loop")} t.sandbox.notInDiff(/key/);`,
      line: `process.stdout.write("x".repeat(20_000_000)); console.log("\\nafter"); ${sends("true")}`,
    },
    sandboxed(),
  ).report("run --max-concurrency 1");
  expect(byName).toMatchObject({ hidden: cut, seen: { verdict: "passed" }, large: cut, line: { verdict: "passed" } });
  expect([stderr.length < 10_000, stderr]).toEqual([true, expect.stringMatching(/left out a line.*\nafter/)]);
});

describe("with a failure in the middle of the output", () => {
  const script = (lines) => `yes ok | head -n ${lines}; echo 'FAIL /*'; yes ok | head -n ${lines}; echo 'DONE */'`;
  const judged = async (checks, lines, begin) => {
    const tests = Object.entries(checks).map(([name, check]) => [name, begin(JSON.stringify(script(lines))) + check]);
    const project = suite(Object.fromEntries(tests), sandboxed());
    return { project, ...(await project.report()) };
  };
  const each = (checks, value) => Object.fromEntries(Object.keys(checks).map((name) => [name, value]));

  test("what an eval works out from a cut command has no verdict", async () => {
    const wrong = {
      pattern: "t.check(result.stdout, includes(/^(?![^]*FAIL)/));",
      comment: 't.check(result.stdout, includes("DONE", { stripComments: true }));',
      derived: 't.check(result.stdout.includes("FAIL"), isFalse());',
      required: 'await t.require(result.stdout.indexOf("FAIL"), equals(-1));',
      spread: 'const { stdout } = { ...result }; t.check(stdout.split("FAIL").length, equals(1));',
    };
    const right = {
      unread: "t.check(result.exitCode, equals(0));",
      apart: `result.stdout.trim(); await t.sandbox.writeFiles({ a: "a" });
        t.check(t.sandbox.file("a"), equals("a")); t.check(await t.sandbox.runShell("true"), commandSucceeded());`,
    };
    const run = (text) => `const result = await t.sandbox.runShell(${text});`;
    const passed = each(right, { verdict: "passed" });
    const [whole, flood] = [
      await judged({ ...wrong, ...right }, 5, run),
      await judged({ ...wrong, ...right }, 4e6, run),
    ];
    expect(whole.byName).toMatchObject({ ...each(wrong, { verdict: "failed" }), ...passed });
    expect(flood.byName).toMatchObject({ ...each(wrong, cut), ...passed });
  });

  test("nor has a turn that an agent made from one, also in a replay", async () => {
    const wrong = {
      events: 'turn.eventsSatisfy("no failure", (events) => !events.at(-1).text.includes("FAIL"));',
      derived: 't.check(turn.message.includes("FAIL"), isFalse());',
    };
    const send = (text) => `const turn = await t.send(${text});`;
    const checks = { ...wrong, status: "turn.succeeded();" };
    const [whole, flood] = [await judged(checks, 5, send), await judged(checks, 4e6, send)];
    expect(whole.verdicts).toEqual({ ...each(wrong, "failed"), status: "passed" });
    expect(flood.byName).toMatchObject({ ...each(wrong, cut), status: { verdict: "passed" } });
    const replayed = await flood.project.report("replay x");
    expect(replayed.byName).toMatchObject(each(wrong, { error: { code: "replay-incomplete" } }));
  });
});

test("an attempt records only so much content, and small changes still after that", async () => {
  const { byName } = await suite(
    {
      turns: `for (let n = 0; n < 6; n++) await t.send("{ echo " + n + "; head -c 30000000 /dev/zero; } > large; echo " + n + " > small");
        t.check(t.sandbox.diff.get("small"), equals("5\\n")); t.sandbox.notInDiff(/key/);`,
    },
    sandboxed(),
  ).report();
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
  expect([(await project.report()).code, (await project.report("replay x")).code]).toEqual([0, 0]);
  const { experiments } = await openResults(join(project.dir, ".niceeval"));
  const { windows } = await experiments[0].snapshots[0].attempts[0].diff();
  expect(windows.map(({ changes }) => changes.log.cut)).toEqual([undefined, undefined, undefined, true, true]);
  expect(windows.at(-1).changes.small).toMatchObject({ before: "2\n", after: "3\n" });
});

test("a huge text that fails its check is the agent's failure", async () => {
  const { verdicts } = await suite({ a: 't.check("\\0".repeat(100_000_000), includes("answer"));' }).report();
  expect(verdicts).toEqual({ a: "failed" });
});

test("evidence that no file can hold costs that file, and not the attempt or the run", async () => {
  const project = suite(
    { a: "for (let n = 0; n < 3; n++) await t.send('a'); t.succeeded();" },
    direct({ send: 'log("paid"); return reply("\\x01".repeat(31_000_000));' }),
  );
  const [first, second] = [await project.report(), await project.report()];
  expect([first.code, second.code, project.logged().length]).toEqual([0, 0, 3]);
  expect((await project.run(`show ${second.byName.a.locator}`)).stdout).toContain("turns.json would be over 512 MiB");
});

test("an agent that blocks the path of an eval's file is to blame, and an eval that blocks its own", async () => {
  const write = 'await t.sandbox.writeFiles({ "test/a": "a" });';
  const { byName } = await suite(
    {
      loop: sends("ln -s test test") + write,
      file: sends("touch test") + write,
      folder: sends("mkdir -p test/a; touch test/a/b") + write,
      own: `${sends("touch other")} await t.sandbox.runShell("touch test"); ${write}`,
    },
    sandboxed(),
  ).report();
  const blamed = (blame) => ({ error: { code: "sandbox-io", blame } });
  expect(byName).toMatchObject({
    loop: blamed("agent"),
    file: blamed("agent"),
    folder: blamed("agent"),
    own: blamed("eval"),
  });
});
