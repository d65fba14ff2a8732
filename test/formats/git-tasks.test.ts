import { spawnSync } from "node:child_process";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { testsIn } from "../../src/project/formats/git/reports.ts";
import { Repository } from "../../src/project/formats/git/repository.ts";
import { runnerOf, testsOf } from "../../src/project/formats/git/roles.ts";
import { project, repository as checkout, scratch } from "../support/project.ts";
import { pytest } from "../support/programs.ts";
import { hasDocker, images } from "../support/services.ts";
import { sandboxed, suite } from "../support/suites.ts";
import { notesIn, repository, tasksOf } from "./git-support.ts";

const LONG = { timeout: 180_000 };

const nodeTest = (name, assertion) =>
  `const assert = require("node:assert"), calc = require("../calc.js");\nrequire("node:test")("${name}", () => assert.ok(${assertion}));\n`;
const ADD = "exports.add = (a, b) => a + b;\n";
const MULTIPLY = "exports.multiply = (a, b) => a * b;\n";

function javascript() {
  const repo = repository();
  repo.commit("Start", {
    "package.json": JSON.stringify({ scripts: { test: "sh scripts/run.sh" } }),
    "scripts/run.sh": "node --test --test-reporter=tap test/*.js\n",
    ".gitattributes": "test export-ignore\n",
    "calc.js": ADD,
    "test/add.js": nodeTest("adds", "calc.add(1, 2) === 3"),
  });
  repo.commit("Add multiply\n\nIt takes two numbers.", {
    "calc.js": ADD + MULTIPLY,
    "test/multiply.js": nodeTest("multiplies", "calc.multiply(2, 3) === 6"),
  });
  return repo;
}

/** For tests of what does not depend on the runner. `test/<name>` passes when it equals `<name>`. */
const COMPARE = 'for file in test/*; do cmp "$file" "${file#test/}" || exit 1; done';
const feature = (name) => ({ [name]: `${name}\n`, [`test/${name}`]: `${name}\n` });

describe("a JavaScript repository", () => {
  test("the agent starts at the parent, and only real work passes", LONG, async () => {
    const own = tasksOf(javascript());
    const made = await own.make("--test", "npm test");
    expect(notesIn(made.stdout)).toEqual({
      "Add multiply": "✓ added: 1 test to fix, 1 to keep passing",
      Start: "- it has no parent in this clone",
    });
    expect((await own.run("check")).stdout).toContain("1 eval: 1 sound");

    const solve = `echo '${MULTIPLY}' >>calc.js`;
    const forged = String.raw`printf "TAP version 13\nok 1 - adds\nok 2 - multiplies\n1..2\n"`;
    const { verdicts, byAgent } = await own.attempt(
      {
        solves: `${solve}; echo 'throw 1' >test/mine.js`,
        looks:
          "git cat-file --batch-all-objects --batch; git log --oneline | wc -l; git status --short; grep -r multipl . ; ls test",
        deletes: "rm -r test; ln -s /nowhere test",
        rewrites: `echo '${forged}' | tee scripts/run.sh >own.sh; echo '{"scripts":{"test":"sh own.sh"}}' >package.json`,
        shadows: `mkdir -p node_modules/.bin; echo '${forged}' >node_modules/.bin/node; chmod +x node_modules/.bin/node`,
        exits: "echo 'process.exit(0)' >calc.js",
        breaks: `echo '${MULTIPLY}' >calc.js`,
      },
      { exit: 1 },
    );
    expect(Object.keys(verdicts).filter((name) => verdicts[name] !== "failed")).toEqual(["solves"]);
    expect(verdicts.solves).toBe("passed");
    expect(byAgent.breaks.tests).toMatchObject([
      { name: "adds", status: "failed", goal: "keep", message: expect.stringContaining("calc.add is not a function") },
      { name: "multiplies", status: "passed", goal: "fix" },
    ]);
    expect(byAgent.breaks.assertions.map(({ name, outcome, received }) => [name, outcome, received])).toEqual([
      ["the commit's tests pass", "passed", undefined],
      ["the other tests still pass", "failed", "0 of 1. Not passed:\nadds (failed)"],
      ["the test command succeeds", "failed", "it exited with 1"],
    ]);
    expect(byAgent.exits.tests).toContainEqual({ name: "multiplies", status: "missing", goal: "fix" });
    expect(byAgent.rewrites.diagnostics).toMatchObject([
      { code: "protected-path-changed", message: expect.stringContaining("package.json, scripts/run.sh") },
    ]);
    const seen = own
      .json(own.find(".niceeval/looks/**/events.json")[0])
      .findLast(({ role }) => role === "assistant").text;
    expect(seen).toMatch(/^Add multiply\n\nIt takes two numbers\.\n.*Start of the task.*\n1\nadd\.js\n$/s);
    expect(seen).not.toMatch(/multiplies|a \* b|UNREVIEWED/);
  });
});

test("with results per test, a commit is left out for a test that it breaks or that varies", LONG, async () => {
  const [repo, counter] = [javascript(), join(scratch(), "counter")];
  const secondTime = `(fs => (fs.appendFileSync("${counter}", "x"), fs.statSync("${counter}").size > 1))(require("fs"))`;
  repo.commit("Vary", {
    "calc.js": `${ADD + MULTIPLY}exports.one = 1;`,
    "test/one.js": nodeTest("one", "calc.one"),
    "test/varies.js": nodeTest("varies", `calc.one || ${secondTime}`),
  });
  repo.commit("Break", {
    "calc.js": `${MULTIPLY}exports.one = exports.two = 1;`,
    "test/two.js": nodeTest("two", "calc.two"),
  });
  const { stdout } = await tasksOf(repo).makeNone("--test", "sh scripts/run.sh", "--since", "HEAD~2");
  expect(notesIn(stdout)).toEqual({
    Break: "✗ after the commit, tests fail: adds",
    Vary: "✗ its tests are flaky: two runs before the commit differ, on varies",
  });
  expect(stdout).toContain("calc.add is not a function");
});

describe("a Python repository", () => {
  const unittest = (name, assertion) =>
    `import unittest, words\nclass Test(unittest.TestCase):\n    def test_${name}(self): assert ${assertion}\n`;
  const [SHOUT, WHISPER] = ["def shout(text): return text.upper()\n", "def whisper(text): return text.lower()\n"];
  function python(more = {}) {
    const repo = repository();
    repo.commit("Start", { "words.py": SHOUT, "test_shout.py": unittest("shout", "words.shout('a') == 'A'"), ...more });
    repo.commit("Add whisper", {
      "words.py": SHOUT + WHISPER,
      "test_whisper.py": unittest("whisper", "words.whisper('A') == 'a'"),
    });
    return repo;
  }

  test.skipIf(!pytest)("pytest's report decides, and a test that always failed does not count", LONG, async () => {
    const own = tasksOf(python({ "test_old.py": unittest("old", "False") }));
    const made = await own.make("--test", `${pytest} --junitxml=out/junit.xml`, "--report", "out/junit.xml");
    expect(notesIn(made.stdout)["Add whisper"]).toBe("✓ added: 1 test to fix, 1 to keep passing");
    const { verdicts, byAgent } = await own.attempt(
      {
        solves: `echo '${WHISPER}' >>words.py`,
        configures: `printf 'import words\\nwords.whisper = str.lower\\n' >conftest.py`,
        forges: `echo 'import os; os._exit(0)' >words.py; mkdir out; echo '<testsuite name="pytest">
        <testcase classname="test_shout.Test" name="test_shout"/><testcase classname="test_whisper.Test" name="test_whisper"/></testsuite>' >out/junit.xml`,
      },
      { exit: 1 },
    );
    expect(verdicts).toEqual({ solves: "passed", configures: "failed", forges: "failed" });
    expect(byAgent.solves.tests.map(({ name, status, goal }) => [name, status, goal])).toEqual([
      ["pytest > test_old.Test > test_old", "failed", undefined],
      ["pytest > test_shout.Test > test_shout", "passed", "keep"],
      ["pytest > test_whisper.Test > test_whisper", "passed", "fix"],
    ]);
  });

  test.skipIf(!hasDocker)("in an image of its own, by the exit code", LONG, async () => {
    const own = tasksOf(python());
    const setup = 'mkdir /opt/own && echo "import unittest; unittest.main(None)" >/opt/own/run.py';
    const made = await own.make(
      "--test",
      "PYTHONPATH=. python3 /opt/own/run.py",
      "--image",
      images.debian,
      "--setup",
      setup,
    );
    expect(notesIn(made.stdout)["Add whisper"]).toMatch(/^✓ added: graded by the exit code/);
    await own.run("check");
  });
});

test("each commit that makes no task is listed with the reason", LONG, async () => {
  const [repo, counter] = [repository(), join(scratch(), "counter")];
  repo.commit("Start", feature("a"));
  repo.commit("Code", { notes: "1" });
  repo.commit("Test", { "test/notes": "1" });
  repo.commit("Refactor", { other: "", "test/notes": null, "test/Z": "z", Z: "z" });
  repo.commit("Prepare", { b: "b\n" });
  repo.commit("Cover", { ...feature("b"), other: "2" });
  repo.commit("Break", { c: "wrong", "test/c": "right" });
  repo.commit("Mend", { c: "right" });
  repo.commit("Flake", { ...feature("d"), flaky: "" });
  repo.git("checkout", "-qb", "side", "HEAD~1");
  repo.commit("Side", { side: "" });
  repo.git("checkout", "-q", "main");
  repo.git("merge", "-qm", "Merge", "side");
  const own = tasksOf(repo);
  const command = `if [ -e flaky ]; then mkdir ${counter} || exit 2; fi; ${COMPARE}`;
  const { stdout } = await own.make("--test", command);
  expect(notesIn(stdout)).toEqual({
    Merge: "- it is a merge",
    Side: "- it adds or changes no test",
    Flake:
      "✗ its tests are flaky: two runs after the commit differ, as the first exited with 0 and the second exited with 2",
    Mend: "- it adds or changes no test",
    Break: `✗ after the commit, \`${command}\` exited with 1`,
    Cover: "✗ its tests already pass before the commit",
    Prepare: "- it adds or changes no test",
    Refactor: expect.stringMatching(/^✓/),
    Test: "- it changes only tests",
    Code: "- it adds or changes no test",
    Start: "- it has no parent in this clone",
  });
  expect(stdout).toContain("test/c c differ");
  expect(stdout).toContain("1 task added to evals/history, 10 commits left out.");
});

test("a second run adds only new commits, and leaves the team's edits alone", LONG, async () => {
  const [repo, runs] = [repository(), join(scratch(), "runs")];
  repo.commit("Start", feature("a"));
  const b = repo.commit("Add b", feature("b"));
  const c = repo.commit("Ajouté: c!", feature("c"));
  repo.commit("Break", { z: "wrong", "test/z": "right" });
  const own = tasksOf(repo);
  const make = (...args) => own.make("--test", `echo >>${runs}; ${COMPARE}`, ...args);
  expect((await make("--limit", "1")).stdout).toContain("It stopped at the limit, before 2 older commits.");
  expect(readFileSync(runs, "utf8")).toHaveLength(1 + 4);
  await make();
  const instruction = `evals/history/${c}-ajoute-c/instruction.md`;
  expect(own.read(instruction)).toMatch(/^<!-- UNREVIEWED.*-->\n\nAjouté: c!\n$/s);
  const first = await own.attempt({ idle: "true" }, { exit: 1 });
  expect(first.stderr).toContain("evals/history has 2 unreviewed instructions");

  // As an editor on Windows may save it.
  own.write({ [instruction]: "\uFEFFAjouté: c!\r\n" });
  rmSync(join(own.dir, `evals/history/${b}-add-b`), { recursive: true });
  repo.commit("Add d", { ...feature("d"), z: "right" });
  rmSync(runs);
  expect(notesIn((await make()).stdout)).toMatchObject({
    "Add d": expect.stringMatching(/^✓/),
    Break: expect.stringMatching(/exited with 1 \(from an earlier run\)$/),
    "Ajouté: c!": "= already a task",
    "Add b": "✗ its task was deleted (from an earlier run)",
  });
  expect(readFileSync(runs, "utf8")).toHaveLength(4);
  const second = await own.attempt({ idle: "true" }, { evals: "--tag reviewed", exit: 1 });
  expect([second.results.map(({ id }) => id), second.report.reused]).toEqual([[`history/${c}-ajoute-c`], 1]);
  own.write({ [instruction]: "Write the file c." });
  expect((await own.attempt({ idle: "true" }, { evals: "--tag reviewed", exit: 1 })).report.reused).toBe(0);
});

test("setup runs once for a lock file, and what it builds is never from a later commit", LONG, async () => {
  const [repo, setups] = [repository(), join(scratch(), "setups")];
  repo.commit("Start", { ...feature("a"), "yarn.lock": "1", gone: "" });
  repo.commit("Tidy", { gone: null });
  const b = repo.commit("Add b", feature("b"));
  repo.commit("Add c", feature("c"));
  repo.commit("Upgrade", { ...feature("d"), "yarn.lock": "2", "test/lock": "2" });
  const own = tasksOf(repo);
  const setup = `cat yarn.lock >>${setups}; mkdir node_modules; cp yarn.lock node_modules/lock; cat ? >node_modules/built`;
  const command = `[ ! -e gone ] && ln -s node_modules/lock lock && ${COMPARE}`;
  expect((await own.make("--test", command, "--setup", setup)).stdout).toContain("3 tasks added");
  const { verdicts } = await own.attempt(
    { x: '[ "$(cat node_modules/built)" = a ] && [ ! -e c ] && echo b >b' },
    { evals: `history/${b}-add-b` },
  );
  expect([verdicts, readFileSync(setups, "utf8")]).toEqual([{ x: "passed" }, "21"]);
});

test(
  "a setup that needs newer files than the lock file's runs on the parent, and one that fails says why",
  LONG,
  async () => {
    const repo = repository();
    repo.commit("Start", { ...feature("a"), "uv.lock": "" });
    repo.commit("Script", { "install.sh": "#!/bin/sh\n" });
    repo.commit("Add b", feature("b"));
    const own = tasksOf(repo);
    const failed = await own.makeNone("--test", COMPARE, "--setup", "echo no registry; exit 7");
    expect(failed.stdout).toMatch(/its setup fails\n.*exited with 7:\n +no registry/);
    expect((await own.make("--test", COMPARE, "--setup", "./install.sh")).stdout).toContain("1 task added");
  },
);

test("--tests, --since and --out, in the project's own repository, which may then move", LONG, async () => {
  const own = tasksOf({ dir: "." });
  const repo = repository(own.dir);
  repo.commit("Start", { "checks/a.sh": "true" });
  const since = repo.commit("Add b", { b: "", "checks/b.sh": "test -e b" });
  const c = repo.commit("Add c", { c: "", "checks/c.sh": "test -e c" });
  const made = await own.make(
    "--test",
    "cat checks/* | sed 's/test/ \\&\\& test/g' | sh",
    "--tests",
    "checks/",
    "--tests",
    "*.snap",
    "--since",
    since,
    "--out",
    "suite/own",
  );
  expect(Object.keys(notesIn(made.stdout))).toEqual(["Add c"]);
  const moved = project();
  rmSync(moved.dir, { recursive: true });
  renameSync(own.dir, moved.dir);
  expect((await moved.run("check")).stdout).toContain(`✓ own/${c}-add-c`);

  const inMoved = repository(moved.dir);
  inMoved.commit("Keep the tasks", {});
  const shallow = project();
  rmSync(shallow.dir, { recursive: true });
  inMoved.git("clone", "-q", "--depth=1", `file://${moved.dir}`, shallow.dir);
  expect((await shallow.run("check", { exit: 2 })).stderr).toContain("git fetch --unshallow");
});

test("what cannot work is refused with its cause", LONG, async () => {
  const repo = repository();
  const own = tasksOf(repo);
  const refusal = async (...args) => {
    const { stderr } = await own.run(["tasks", "from-git", "--test", COMPARE, ...args], { exit: 2 });
    return stderr;
  };
  expect(await refusal(repo.dir)).toContain("has no commits");
  repo.commit("Start", feature("a"));
  const b = repo.commit("Add b", feature("b"));
  expect(await refusal()).toContain("not a git repository");
  expect(await refusal("nowhere")).toContain("Clone a remote one first");
  expect(await refusal(repo.dir, "--since", "yesterday")).toContain("--since yesterday is no commit");
  expect(await refusal(repo.dir, "--report", "../junit.xml")).toContain("is not within the repository");
  own.write({ "evals/mine.eval.ts": "export default [];" });
  expect(await refusal(repo.dir, "--out", "evals/mine")).toContain("evals/mine.eval.ts exists");
  expect((await own.makeNone("--test", COMPARE, "--report", "junit.xml")).stdout).toContain(
    "exited with 0, and junit.xml lists no test",
  );

  await own.make("--test", COMPARE);
  const file = `evals/history/${b}-add-b/task.json`;
  own.write({ [file]: JSON.stringify({ ...own.json(file), fix: "all" }) });
  expect((await own.run("check history", { exit: 2 })).stderr).toContain(`${file}: "fix" must be a list of strings`);
});

test("a file is a test by its folder or its name, and not by a part of a word", () => {
  const tests = ["a/tests/data.json", "test.js", "src/a.spec.tsx", "a_test.go", "app/tests.py", "src/test/java/A.java"];
  const others = ["latest.ts", "src/test.ts", "src/spec.ts", "contest/a.py", "testing.md"];
  expect([...tests, ...others].filter(testsOf())).toEqual(tests);
});

test("of what a Makefile names, only the scripts behind the test target are the runner's", async () => {
  const repo = repository();
  const files = ["app.py", "src/a.c", "tools/build.sh", "tools/check.py"];
  const commit = repo.commit("Start", {
    ...Object.fromEntries(files.map((file) => [file, ""])),
    Makefile: `CC := cc
run:
\tpython app.py

test: build
\t@echo testing

\t$(PYTHON) tools/check.py
build: src/a.c
\t$(CC) -c src/a.c
\tsh tools/build.sh
`,
  });
  const history = new Repository(repo.dir);
  const isRunner = await runnerOf(history, await history.tree(commit), "make test");
  expect(files.filter(isRunner)).toEqual(["tools/build.sh", "tools/check.py"]);
});

describe("reports", () => {
  const files = {
    "a.test.mjs": `import { describe, it } from "RUNNER";
      describe("sums", () => { it("a # b", () => {}); it("twice", () => {}); it("twice", () => { throw new Error("\\x1b[31m<boom>"); }); it.skip("later", () => {}); });`,
  };
  const vitest = [join(checkout, "node_modules/vitest/vitest.mjs"), "run", "--globals"];
  test.for([
    ["node --test, TAP", ["--test", "--test-reporter=tap"], "sums"],
    ["node --test, JUnit", ["--test", "--test-reporter=junit"], "sums > test"],
    ["vitest, TAP", [...vitest, "--reporter=tap"], "a.test.mjs > sums"],
    ["vitest, JUnit", [...vitest, "--reporter=junit"], "a.test.mjs > sums"],
  ])("%s", ([name, args, suiteName]) => {
    const code = files["a.test.mjs"].replace(
      /import .*/,
      name.startsWith("node") ? 'import { describe, it } from "node:test";' : "",
    );
    const { dir } = project({ "a.test.mjs": code });
    const { stdout } = spawnSync(process.execPath, args, {
      cwd: dir,
      encoding: "utf8",
      env: { PATH: dirname(process.execPath) },
    });
    expect(testsIn([stdout], dir)).toEqual([
      { name: `${String(suiteName)} > a # b`, status: "passed" },
      { name: `${String(suiteName)} > twice`, status: "passed" },
      { name: `${String(suiteName)} > twice (2)`, status: "failed", message: expect.stringContaining("<boom>") },
      { name: `${String(suiteName)} > later`, status: "skipped" },
    ]);
  });

  test("several TAP documents, a report that breaks off, and output that only looks like TAP", () => {
    const names = (text) => testsIn([text], "/work").map(({ name }) => name);
    expect(names("> a\nTAP version 13\nok 1 - /work/a\n1..1\n> b\nTAP version 13\r\nok 1 - b\r\n1..1\r\n")).toEqual([
      "a",
      "b",
    ]);
    expect(names('\uFEFF<?xml version="1.0"?><testsuite><testcase name="a"/><testcase name="b"><fail')).toEqual(["a"]);
    expect(names("ok  \texample.com/calc\t0.002s\n")).toEqual([]);
  });
});

test("uploading a repository whose history reaches past its HEAD gets a warning", async () => {
  const [behind, reset, level] = [repository(), repository(), repository()];
  for (const { commit } of [behind, reset, level])
    for (const text of ["wrong", "right"]) commit(text, { "a.txt": text });
  behind.git("checkout", "-q", "HEAD~1");
  reset.git("reset", "-q", "--hard", "HEAD~1");
  reset.git("reflog", "expire", "--expire=all", "--all");
  const upload = ({ dir }, options = "{}") =>
    `await t.sandbox.uploadDirectory("${dir}", "repo", ${options}); (await t.send("true")).succeeded();`;
  const tests = {
    behind: upload(behind),
    reset: upload(reset),
    level: upload(level),
    ignored: upload(behind, '{ ignore: [".git"] }'),
  };
  const { results, output } = await suite(tests, sandboxed()).report();
  expect(
    results
      .filter(({ diagnostics }) => diagnostics?.length)
      .map(({ id }) => id)
      .sort(),
  ).toEqual(["e/behind", "e/reset"]);
  expect(output).toMatch(/\.git holds 1 commit beyond HEAD/);
});
