import { expect, test } from "vitest";
import { direct, suite } from "../support/suites.ts";

const withoutKey = (body, files) =>
  suite({ one: body }, direct(), {
    "niceeval.config.ts": 'export default { judge: { model: "m", baseUrl: "http://127.0.0.1:9/v1" } };',
    ...files,
  });

test("an eval that only mentions a judge runs without the judge's key", async () => {
  await withoutKey(`
    // t.judge.rubric(["Is kind"]);
    const judge = { judge: "t.judge", simulateUser: false };
    (await t.send("Do not judge me, " + Object.keys(judge))).succeeded();
  `).run("run");
});

test.each([
  ["a member", 't.judge.rubric(["Is kind"]);'],
  ["a quoted member", 't?.["judge"].rubric(["Is kind"]);'],
  ["destructuring", 'const { judge: grader } = t; grader.rubric(["Is kind"]);'],
  ["a simulated user", 'await t.simulateUser({ goal: "A refund" });'],
])("a judge that is reached by %s is checked before the agent is called", async (_, use) => {
  const project = withoutKey(`await t.send("hi"); ${use}`);
  const { output } = await project.run("run", { exit: 2 });
  expect(project.logged()).toEqual([]);
  expect(output).toContain("evals/e.eval.ts uses a judge");
});

test("a judge in a module that the eval imports is found, by doctor too", async () => {
  const project = withoutKey("", {
    "lib/kind.ts": 'export const isKind = ({ judge }) => judge.rubric(["Is kind"]);',
    "lib/index.ts": 'export * from "./kind.ts";',
    "evals/e.eval.ts":
      'import { isKind } from "../lib/index.ts"; export default { async test(t) { await t.send("hi"); isKind(t); } };',
  });
  await project.run("run", { exit: 2 });
  expect(project.logged()).toEqual([]);
  expect((await project.run("doctor", { exit: 1 })).output).toContain("evals/e.eval.ts uses a judge");
});
