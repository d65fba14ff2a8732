import { expect, test } from "vitest";
import { suite } from "../support/suites.ts";

const answered = 't.check((await t.send("a")).message, includes("b"));';
const solution = 'solution: () => reply("b")';

test("an eval or a solution that lacks its sandbox is not checked, and not broken", async () => {
  const { stdout } = await suite({
    test: [`${answered} t.sandbox;`, solution],
    solution: [answered, 'solution: (_input, { sandbox }) => sandbox.writeFiles({ a: "b" })'],
  }).run("check", { exit: 3 });
  expect(stdout.match(/it needs a sandbox/g)).toHaveLength(2);
  expect(stdout).toContain("2 evals: 2 not checked.");
});

test("an eval that was never tried is not sound", async () => {
  const { stdout } = await suite({
    a: ['throw new ExperimentFatalError("stop");', solution],
    b: [answered, solution],
  }).run("check --max-concurrency 1", { exit: 3 });
  expect(stdout).toContain("? e/b\n    the check stopped before it was tried");
});

test("an eval that asserts after its test has ended is not sound", async () => {
  const late = "setTimeout(() => { t.check(1, equals(2)); globalThis.isOver = true; }, 300);";
  const { stdout } = await suite({
    a: [`${answered} if (t.reply === "b") ${late}`, solution],
    b: [`while (!globalThis.isOver) await sleep(10); ${answered}`, solution],
  }).run("check", { exit: 1 });
  expect(stdout).toMatch(/✗ e\/a\n[^]*came after test\(\) had ended/);
});
