import { expect, test } from "vitest";
import { hasBubblewrap } from "../support/services.ts";
import { sandboxed, sends, suite } from "../support/suites.ts";

const write = 'await t.sandbox.writeFiles({ "test/a": "a" });';

async function expectBlame(blame, tests) {
  const { results } = await suite(tests, sandboxed(), { "hidden/a": "a" }).report("run", {
    exit: blame === "agent" ? 1 : 3,
  });
  const blames = results.map(({ id, error }) => [id, `${error?.code} ${error?.blame}`]);
  const wanted = Object.keys(tests).map((name) => [`e/${name}`, `sandbox-io ${blame}`]);
  expect(Object.fromEntries(blames)).toEqual(Object.fromEntries(wanted));
}

test("an agent that blocks the path of an eval's file is to blame", () =>
  expectBlame("agent", {
    loop: sends("ln -s test test") + write,
    dangling: sends("ln -s nowhere test") + write,
    file: sends("touch test") + write,
    pipe: sends("mkfifo test") + write,
    folder: sends("mkdir -p test/a; touch test/a/b") + write,
    empty: sends("mkdir -p test/a/b") + write,
    excluded: sends("mkdir -p test/a/dist; touch test/a/dist/b") + write,
    replaced: write + sends("rm -r test; touch test") + write,
    "then a command": `${sends("touch test")} await t.sandbox.runShell("echo a > test; touch other"); ${write}`,
    copy: `${sends("touch test")} await t.verify((copy) => copy.uploadDirectory("../hidden", "test"));`,
    "workdir replaced": sends('rm -r "$PWD"; touch "$PWD"') + write,
    "workdir removed": `${sends('rm -r "$PWD"')} await t.sandbox.readSourceFiles();`,
  }));

test("an eval that blocks its own is", () =>
  expectBlame("eval", {
    command: `${sends("touch other")} await t.sandbox.runShell("touch test"); ${write}`,
    "between turns": `${sends("true")} await t.sandbox.runShell("touch test"); ${sends("true")} ${write}`,
    "edited folder": `${write} ${sends("echo b > test/a")} await t.sandbox.writeFiles({ test: "a" });`,
    "edited file": `${write} ${sends("echo b > test/a")} await t.sandbox.writeFiles({ "test/a/b": "a" });`,
    excluded: `await t.sandbox.writeFiles({ "dist/a": "a" }); ${sends("true")} await t.sandbox.writeFiles({ dist: "a" });`,
    "one call": `${sends("true")} await t.sandbox.writeFiles({ test: "a", "test/a": "a" });`,
    outside: `${sends("true")} await t.sandbox.writeFiles({ "/dev/null/a": "a" });`,
    copy: `${sends("true")} await t.verify(async (copy) => { await copy.writeFiles({ test: "a" }); await copy.writeFiles({ "test/a": "a" }); });`,
  }));

test.skipIf(!hasBubblewrap)("so is one that has locked the folder", async () => {
  const lock = `${write} await t.sandbox.runShell("chmod -R a-w test"); ${sends("true")}`;
  const { byName } = await suite(
    { a: `${lock} await t.sandbox.writeFiles({ "test/b": "b" });` },
    sandboxed({ sandbox: "localSandbox()" }),
  ).report("run", { exit: 3 });
  expect(byName.a.error).toMatchObject({ code: "sandbox-io", blame: "eval" });
});
