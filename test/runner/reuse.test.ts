import { chmodSync, cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project as emptyProject } from "../support/project.ts";
import { direct, evals, sandboxed, sends, source, suite } from "../support/suites.ts";

const ran = async (project, args = "run", env = {}) => {
  const before = project.logged().length;
  await project.run(args, env);
  return project.logged().length - before;
};

test("each kind of input reruns its attempts and is named; an unrelated edit reruns nothing", async () => {
  const experiment = (effort) =>
    `import { answer } from "../lib/agent.ts";\n${sandboxed({
      send: 'log("sent"); fs.readFileSync("system.txt"); fs.readFileSync(".env"); return reply(answer);',
      keys: `reasoningEffort: process.env.EFFORT ?? "${effort}"`,
    })}`;
  const body = `
    await t.sandbox.uploadDirectory("fixture");
    const { late } = await import("../lib/late.ts");
    await t.send(text + late + (await fs.promises.readFile("runtime.txt")) + fs.existsSync("optional.txt"));
    t.succeeded();`;
  const project = suite({}, experiment("low"), {
    // The helper is first loaded by another eval, which must not hide its read.
    "evals/a.eval.ts": `import { text } from "../lib/helper.ts"; export default { test(t) { t.skip(text); } };`,
    "evals/e.eval.ts": `import { text } from "../lib/helper.ts";\n${evals({ one: body })}`,
    "evals/fixture/blob.bin": Buffer.from([0, 1, 2]),
    "evals/fixture/.env": "PORT=1",
    ".env": "MODEL_KEY=the-first-key",
    "lib/helper.ts": 'import { readFileSync } from "node:fs"; export const text = readFileSync("prompt.txt", "utf8");',
    "lib/late.ts": "export const late = 1;",
    "lib/agent.ts": 'export const answer = "a";',
    "prompt.txt": "p",
    "runtime.txt": "r",
    "system.txt": "s",
  });
  expect(await ran(project)).toBe(1);
  const reason = async (env) => (await project.run("run x e --dry", env)).stdout.split("\n")[0];

  project.write({
    "README.md": "x",
    ".env": "MODEL_KEY=the-second-key",
    "lib/unused.ts": "",
    "evals/b.eval.ts": evals({ b: "" }),
    "niceeval.config.ts": "export default { maxConcurrency: 2 };",
  });
  expect(await reason()).toMatch(/^reuse /);

  const edits = {
    "lib/helper.ts": `${project.read("lib/helper.ts")} export const edited = 1;`,
    "lib/late.ts": "export const late = 2;",
    "lib/agent.ts": 'export const answer = "b";',
    "prompt.txt": "q",
    "runtime.txt": "q",
    "system.txt": "q",
    "evals/fixture/blob.bin": Buffer.from([0, 1, 3]),
    "evals/fixture/.env": "PORT=2",
  };
  for (const [file, content] of Object.entries(edits)) {
    const original = project.read(file);
    project.write({ [file]: content });
    expect(await reason()).toMatch(new RegExp(`^run .* ${file} changed$`));
    project.write({ [file]: original });
  }
  expect(await reason({ EFFORT: "high" })).toContain("the reasoningEffort changed");
  expect(await reason({ NICEEVAL_JUDGE_MODEL: "other" }), "it asks no judge").toMatch(/^reuse /);
  expect(await ran(project)).toBe(0);

  project.write({ "optional.txt": "", "evals/fixture/new": "" });
  chmodSync(join(project.dir, "evals/fixture/blob.bin"), 0o755);
  for (const name of ["presence of optional.txt", "list of files of evals/fixture", "blob.bin"])
    expect(await reason()).toContain(name);
  expect(await ran(project)).toBe(1);
});

test("raising runs pays only for the extra attempts, --force for all, and going back for none", async () => {
  const project = suite({ one: sends("a") }, direct({ keys: "runs: 2," }));
  expect([await ran(project), await ran(project, "run --runs 3")]).toEqual([2, 1]);
  project.write({ "experiments/x.ts": direct({ keys: 'runs: 4, budget: 9, description: "more",' }) });
  expect([await ran(project), await ran(project, "run --force")]).toEqual([1, 4]);
  project.write({ "evals/e.eval.ts": evals({ one: sends("b") }) });
  expect(await ran(project)).toBe(4);
  project.write({ "evals/e.eval.ts": evals({ one: sends("a") }) });
  expect(await ran(project)).toBe(0);

  const moved = emptyProject();
  cpSync(project.dir, moved.dir, { recursive: true });
  expect((await moved.report()).report.reused).toBe(4);
});

test("the agent's errors are reused like failures, and other errors are run again", async () => {
  const send =
    'log(input.text); if (input.text === "outage") throw new Error("503"); return { status: "failed", events: [] };';
  const project = suite(
    { failed: sends("failed"), crashed: '(await t.send("crashed")).expectOk();', outage: sends("outage") },
    direct({ send }),
  );
  await project.run("run", { exit: 1 });
  const { report } = await project.report("run", { exit: 1 });
  expect([report.reused, project.logged().slice(3)]).toEqual([2, ["outage"]]);
});

test("cache: false never reuses, and an agent's version is an input", async () => {
  const uncached = suite({ one: sends("a") }, direct({ keys: "cache: false" }));
  expect([await ran(uncached), await ran(uncached)]).toEqual([1, 1]);
  const versioned = suite({ one: sends("a") }, direct({ agent: "version: process.env.V" }));
  expect([
    await ran(versioned, "run", { V: "1" }),
    await ran(versioned, "run", { V: "1" }),
    await ran(versioned, "run", { V: "2" }),
  ]).toEqual([1, 0, 1]);
});

test("a file that the attempt itself writes is no input", async () => {
  const project = suite({ one: `fs.writeFileSync("count", fs.readFileSync("count") + "x"); ${sends("a")}` }, direct(), {
    count: "",
  });
  expect([await ran(project), await ran(project)]).toEqual([1, 0]);
});

test("a hook in the config's sandbox is an input", async () => {
  const config = (word) =>
    source(`const word = "${word}"; export default { sandbox: localSandbox().setup(() => void word) };`);
  const project = suite({ one: sends("true") }, sandboxed({ sandbox: "undefined" }), {
    "niceeval.config.ts": config("a"),
  });
  await project.run("run");
  project.write({ "niceeval.config.ts": config("b") });
  expect((await project.run("run --dry")).stdout).toContain("niceeval.config.ts changed");
});

test("every way of importing a local module makes it an input", async () => {
  const modules = {
    "lib/index.ts": "export const a = 1;",
    "lib/typed.ts": "export const b = 1;",
    "lib/data.json": '{ "c": 1 }',
    "lib/shared.cjs": "module.exports = 1;",
  };
  const project = suite({}, direct(), {
    ...modules,
    "lib/first.cjs": 'module.exports = require("./shared.cjs");',
    "lib/second.cjs": 'module.exports = require("./shared.cjs");',
    "evals/a.eval.ts": 'import first from "../lib/first.cjs"; export default { test: (t) => t.skip(`${first}`) };',
    "evals/e.eval.ts": `import { a } from "../lib"; import { b } from "../lib/typed.js"; import { c } from "../lib/data.json"; import d from "../lib/second.cjs";
      ${evals({ one: "t.check([a, b, c, d], equals([1, 1, 1, 1]));" })}`,
  });
  expect((await project.report("run x e")).verdicts).toEqual({ one: "passed" });
  for (const [file, content] of Object.entries(modules)) {
    project.write({ ...modules, [file]: content.replace("1", "2") });
    expect((await project.run("run x e --dry")).stdout).toContain(`${file} changed`);
  }
});

test("a deleted eval leaves the current results at the next run", async () => {
  const project = suite({ kept: sends("a"), old: "t.check(1, equals(2));" });
  const { byName } = await project.report("run", { exit: 1 });
  const shown = async () => (await project.run("show")).stdout.match(/e\/\w+/g).sort();
  project.write({ "evals/e.eval.ts": evals({ kept: sends("a"), new: sends("b") }) });
  await project.run("run x e/new");
  expect([...new Set(await shown())]).toEqual(["e/kept", "e/new"]);
  await project.run("run");
  expect(await shown()).toEqual(["e/kept", "e/new"]);
  expect((await project.run(`show ${byName.old.locator}`)).stdout).toContain("e/old");
});
