import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { direct, sends, suite } from "../support/suites.ts";

const EVAL = "export default { test() {} };";

test("an eval.ts that nothing imports gets a warning to rename it, also when it is the only eval", async () => {
  const { run, write } = project({
    "evals/a/b/eval.ts": EVAL,
    "evals/a/c/eval.ts": EVAL,
    "experiments/x.ts": direct(),
  });
  const { output } = await run("run", { exit: 2 });
  expect(output).toMatch(/evals\/a\/b\/eval\.ts is not run.*Rename it to evals\/a\/b\.eval\.ts.*1 more file/);

  write({
    "evals/a/b.eval.ts": 'export { default } from "./b/eval.ts";',
    "evals/a/c/eval.ts": "export const evaluate = (sum: string) => sum;",
    "evals/other.eval.ts": EVAL,
  });
  for (const args of ["run", "run x other"])
    expect(await run(args)).toMatchObject({ output: expect.not.stringContaining("eval.ts is not run") });
});

test("a later version's key is told with its counterpart", async () => {
  const { output } = await suite({ one: [sends("a"), "sandbox: {}"] }, direct({ keys: "attempts: 3" }), {
    "niceeval.config.ts": "export default { theme: {}, constructor: 1 };",
  }).run("run --output human");
  expect(output).toMatch(/experiments\/x.ts: unknown key "attempts".*later version.*"runs"/);
  expect(output).toMatch(/unknown key "sandbox".*later version.*"environment"/);
  expect(output).toMatch(/unknown key "theme".*later version/);
});

test.each([
  ['{ defineScoreEval as x } from "niceeval"', /Only later versions of niceeval have defineScoreEval.*t\.metric/],
  ['{ shell as x } from "niceeval/sandbox"', /Only later versions of niceeval have shell.*runShell/],
  ['{ x } from "niceeval/record"', /Only later versions of niceeval have "niceeval\/record".*"niceeval\/results"/],
  ['{ x } from "niceeval/report"', /has no "niceeval\/report"\. Use `niceeval show`/],
  ['{ x } from "niceeval"', /Check the name and its entry/],
  ['{ x } from "other/record"', /Mend the file/],
])("import %s", async (clause, advice) => {
  const { run } = project({
    "evals/e.eval.ts": `import ${clause}; export default x();`,
    "node_modules/other/package.json": '{ "exports": "./index.js" }',
  });
  expect((await run("list", { exit: 2 })).output).toMatch(advice);
});
