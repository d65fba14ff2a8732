// What a failure tells, and what is left to look into.
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeReceived } from "../../src/scoring/describe.ts";
import { repository } from "../support/project.ts";
import { direct, sandboxed, sends, suite } from "../support/suites.ts";

test("an assertion error is a failed gate, with its values and its line", async () => {
  const assert = 'const assert = (await import("node:assert/strict")).default;';
  const from = (name) => `const { expect } = await import("${join(repository, "node_modules", name)}");`;
  const { byName, report } = await suite({
    right: `${assert} await t.send("4"); assert.equal(t.reply, "4"); t.succeeded();`,
    node: `${assert} await t.send("5"); assert.equal(t.reply, "4");`,
    negated: `${assert} assert.notEqual(1, 1);`,
    vitest: `${from("vitest/dist/index.js")} expect({ a: 1 }).toEqual({ a: 2 });`,
    chai: `${from("chai/index.js")} await t.group("g", () => expect(1).to.equal(2));`,
    matcher: `${assert} t.check(1, satisfies((n) => (assert.equal(n, 2), true)));`,
  }).report("run", { exit: 1 });
  const said = (name) => [
    byName[name].verdict,
    byName[name].assertions[0].expected,
    byName[name].assertions[0].received,
  ];
  expect(["node", "negated", "chai", "matcher"].map(said)).toEqual([
    ["failed", '"4"', '"5"'],
    ["failed", "not 1", "1"],
    ["failed", "2", "1"],
    ["failed", "2", "1"],
  ]);
  expect(said("vitest")).toEqual(["failed", '{"a":2}', '{"a":1}']);
  expect(byName.node.assertions[0].loc.file).toBe("evals/e.eval.ts");
  expect(report.experiments[0].passRate).toEqual(1 / 6);
});

test("an adapter's own assertion error is not the agent's failure", async () => {
  const { byName } = await suite(
    { one: sends("a") },
    direct({ send: '(await import("node:assert")).ok(false);' }),
  ).report("run", { exit: 3 });
  expect(byName.one.error.blame).toBe("infrastructure");
});

test.each(["tap", "spec"])("the headline of node --test, as %s, names the test that failed", async (reporter) => {
  const file =
    'const { test } = require("node:test"); test("adds", () => { throw new Error("no"); }); test("subtracts", () => {});';
  const body = `await t.sandbox.writeFiles({ "a.test.cjs": ${JSON.stringify(file)} });
    t.check(await t.sandbox.runCommand("${process.execPath}", ["--test", "--test-reporter=${reporter}"]), commandSucceeded());`;
  const { stderr } = await suite({ one: body }, sandboxed()).run("run --output human", { exit: 1 });
  expect(stderr).toMatch(/exit 1 · failed: adds\n/);
});

test.each([
  [" \x1b[31m×\x1b[39m adds 3ms\n ✓ subtracts", "adds"],
  [" FAIL  a.test.ts > sums > adds\nTests 1 failed", "a.test.ts > sums > adds"],
  ["  ● Console\n  ● sums › adds\n", "sums › adds"],
  ["FAILED test_a.py::test_adds - assert 1 == 2\n1 failed", "test_a.py::test_adds"],
  ["FAIL: test_adds (a.Sums.test_adds)\nRan 2 tests", "test_adds (a.Sums.test_adds)"],
  ["--- FAIL: TestAdds (0.00s)\nFAIL", "TestAdds"],
  ["test sums::adds ... FAILED\ntest sums::subtracts ... ok", "sums::adds"],
  [`not ok 1 - later # TODO\nnot ok 2 - adds\n${"ok 3 - more\n".repeat(1000)}`, "adds"],
])("the failed test in %j", (stdout, name) => {
  expect(describeReceived({ exitCode: 1, stdout }).received.split("\n")[0]).toBe(`exit 1 · failed: ${name}`);
});

test("--keep-sandbox keeps the sandbox of a verify that failed, and of no other", async () => {
  const verifies = (status) =>
    `await t.verify(async (box) => { t.check(await box.runShell("echo ${status} > graded; exit ${status}"), commandSucceeded()); });`;
  const app = suite(
    { fails: `${sends("true")} ${verifies(0)} ${verifies(1)}`, passes: `${sends("true")} ${verifies(0)}` },
    sandboxed(),
  );
  const { stdout, byName } = await app.report("run --keep-sandbox", { exit: 1 });
  const [{ id }] = byName.fails.keptCopies;
  expect([app.find(".niceeval/sandboxes/*.json").length, stdout]).toEqual([
    2,
    expect.stringContaining(`niceeval sandbox enter ${id}`),
  ]);
  expect((await app.run(`sandbox enter ${id} -- cat graded`)).stdout).toBe("1\n");
  await app.run(`sandbox enter ${byName.fails.locator} -- test -e graded`, { exit: 1 });
  expect((await app.run("sandbox stop --all")).stdout.match(/^stopped/gm)).toHaveLength(2);
});

test("prepare may block for longer than an attempt's timeout", async () => {
  const sandbox =
    'localSandbox({ isolation: "none" }).prepare(async () => void (await import("node:child_process")).execSync("sleep 7"))';
  await suite({ one: sends("true") }, sandboxed({ sandbox, keys: "timeoutMs: 3000" })).run("run");
});
