import { expect, test } from "vitest";
import { sends, source, suite } from "../support/suites.ts";

/** `keys` and `before` may use `cell`. The agent logs `said`, which it gets by closure alone. */
const sweep = (axes, { said = "Object.values(cell).join()", keys = "", before = "" } = {}) =>
  source(`import { defineExperiments } from "niceeval";
  ${before}
  const saying = (said) => defineAgent({ name: "a", async send() { log(said); return reply("ok"); } });
  export default defineExperiments(${axes}, (cell) => ({ agent: saying(${said}), ${keys} }));`);

const swept = (experiment, files) => suite({ one: sends("hi") }, experiment, files);

/** What the agent logged in this run. */
async function calls(project, args = "run") {
  const before = project.logged().length;
  await project.run(args);
  return project.logged().slice(before).sort();
}

test("each cell is an experiment, with one segment and one label for each axis", async () => {
  const axes = '{ model: ["openai/gpt-5", "b"], heat: [0.5], tools: [true, false] }';
  const project = swept(sweep(axes, { keys: 'labels: { team: "qa" }' }));
  const { experiments } = JSON.parse((await project.run("list --json")).stdout);
  expect(experiments.map(({ id }) => id)).toEqual([
    "x/openai-gpt-5/0.5/true",
    "x/openai-gpt-5/0.5/false",
    "x/b/0.5/true",
    "x/b/0.5/false",
  ]);
  expect(experiments[0].labels).toEqual({ model: "openai/gpt-5", heat: 0.5, tools: "true", team: "qa" });
  expect(await calls(project, "run x/b")).toEqual(["b,0.5,false", "b,0.5,true"]);
});

test("adding a value, or raising runs, pays only for what is new", async () => {
  const project = swept(sweep('{ model: ["a/1"], n: [-1, 2] }'));
  await calls(project);
  project.write({ "experiments/x.ts": sweep('{ model: ["b", "a/1"] as const, n: [2, -1] }') });
  expect(await calls(project)).toEqual(["b,-1", "b,2"]);
  project.write({ "experiments/x.ts": sweep('{ model: ["a/1"], n: [2] }', { keys: "runs: 2" }) });
  expect(await calls(project)).toEqual(["a/1,2"]);
});

test("a cell runs again when its value changes under the same id, or its function does", async () => {
  const project = swept(sweep('{ model: ["a/1", "b"] }'));
  await calls(project);
  project.write({ "experiments/x.ts": sweep('{ model: ["a-1", "b"] }') });
  expect((await project.run("run --dry")).stdout).toContain("a value of the sweep changed");
  expect(await calls(project)).toEqual(["a-1"]);
  project.write({ "experiments/x.ts": sweep('{ model: ["a-1", "b"] }', { said: 'cell.model + "!"' }) });
  expect(await calls(project)).toEqual(["a-1!", "b!"]);
});

test("a file that one cell reads is an input of that cell alone", async () => {
  const reading = (axes) => sweep(axes, { said: 'fs.readFileSync(cell.prompt + ".md", "utf8")' });
  const project = swept(reading('{ prompt: ["a", "b"] }'), { "a.md": "A", "b.md": "B", "c.md": "C" });
  await calls(project);
  project.write({ "experiments/x.ts": reading('{ prompt: ["a", "b", "c"] }'), "a.md": "A2" });
  expect(await calls(project)).toEqual(["A2", "C"]);
});

test.each([
  ["the axes are not in the call", (list) => sweep("{ m: ms }", { before: `const ms = ${list};`, said: "ms.length" })],
  ["the function counts its cells", (list) => sweep(`{ m: ${list} }`, { before: "let n = 0;", said: "n++" })],
])("a cell may depend on the others where %s, so all run again", async (_, make) => {
  const project = swept(make('["b"]'));
  await calls(project);
  project.write({ "experiments/x.ts": make('["a", "b"]') });
  expect(await calls(project)).toHaveLength(2);
});

test("a cell can be the baseline of the run that makes it, and a mistyped one costs nothing", async () => {
  const project = swept(sweep('{ model: ["a", "b"] }'));
  const mistyped = await project.run("run x --baseline x/c", { exit: 2 });
  expect([mistyped.stderr, project.logged()]).toEqual([expect.stringContaining("x/a"), []]);
  await project.run("run x/a --baseline x/a", { exit: 2 });
  const { report } = await project.report("run x --baseline x/a");
  expect(report.comparisons).toMatchObject([{ baseline: { label: "x/a" }, candidate: { label: "x/b" } }]);
});

test.each([
  [sweep("{}"), "at least one axis"],
  [sweep("{ model: [] }"), 'the axis "model"'],
  [sweep('{ model: "a" }'), "Give it a list"],
  [sweep("{ model: [{ name: 1 }] }"), "text, a number or a boolean"],
  [sweep('{ model: [".."] }'), "cannot be part of an id"],
  [sweep('{ model: ["a/b", "a-b"] }'), 'both make "a-b"'],
  [sweep('{ model: ["a"] }', { keys: "runs: 0" }), '(cell "a"): "runs" is 0'],
  [sweep('{ model: ["a"] }').replace("(cell) =>", "async (cell) =>"), "cannot be async"],
])("a bad sweep exits 2 and says why (%#)", async (experiment, message) => {
  const { stderr } = await swept(experiment).run("run", { exit: 2 });
  expect(stderr).toContain(message);
});
