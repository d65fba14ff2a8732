import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { direct, evals, sandboxed, sends, suite } from "../support/suites.ts";

const one = "export default { test() {} };";

test("ids come from paths, and selection works on whole segments", async () => {
  const { run } = project({
    "evals/qa/sum.eval.ts": 'export default { tags: ["fast"], test() {} };',
    "evals/qa/rows.eval.ts": "export default [{ test() {} }, { test() {} }];",
    "evals/qa2.eval.tsx": "export default { b: { test() {} }, test: { test() {} } };",
    "evals/node_modules/x.eval.ts": "throw 1;",
    "experiments/g/a.experiment.ts": direct({ keys: 'evals: ["qa/"]' }),
    "experiments/g/b.ts": direct({ keys: 'evals: (id) => id.endsWith("b")' }),
    "experiments/c.ts": direct(),
    "experiments/helper.ts": "export default { other: 1 };",
  });
  const listed = JSON.parse((await run("list --json")).stdout);
  expect(listed.evals.map(({ id }) => id)).toEqual(["qa/rows/0000", "qa/rows/0001", "qa/sum", "qa2/b", "qa2/test"]);
  expect(listed.experiments.map(({ id }) => id)).toEqual(["c", "g/a", "g/b"]);
  const planned = async (args) =>
    [...(await run(`run ${args} --dry`)).stdout.matchAll(/^run +(\S+) +(\S+)/gm)].map(([, a, b]) => `${a} ${b}`);
  expect(await planned("g")).toEqual(["g/a qa/rows/0000", "g/a qa/rows/0001", "g/a qa/sum", "g/b qa2/b"]);
  expect(await planned("c,g/a qa/ --tag fast")).toEqual(["c qa/sum", "g/a qa/sum"]);
});

test("TypeScript loads in a CommonJS project, with tsconfig paths and exact positions", async () => {
  const { report } = project({
    "package.json": '{ "type": "commonjs" }',
    "tsconfig.json": '{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
    "lib/kinds.ts": "export enum Kind { A = 7 }\nexport interface Shape { a: number }",
    "data.yaml": "\ufeffa: 7\r\n",
    "data.json": '\ufeff{ "a": 8 }',
    "experiments/x.ts": direct(),
    "evals/e.eval.ts": [
      'import { equals } from "niceeval/expect"; import { loadJson, loadYaml } from "niceeval/loaders";',
      'import { Kind, Shape } from "@lib/kinds";',
      'const [yaml, json]: Shape[] = [await loadYaml("data.yaml"), await loadJson("data.json")];',
      "export default { test(t: any) {",
      "    t.check([yaml.a, json.a], equals([Kind.A, 8]));",
      '      throw new Error("here");',
      "} };",
    ].join("\n"),
  });
  expect((await report("run", { exit: 3 })).results[0]).toMatchObject({
    assertions: [{ outcome: "passed", loc: { file: "evals/e.eval.ts", line: 5, column: 7 } }],
    error: { loc: { file: "evals/e.eval.ts", line: 6, column: 13 } },
  });
});

test(".env is read as people write it, and the environment wins", async () => {
  const body =
    't.check([process.env.A, process.env.B, process.env.C, process.env.D], equals(["a b", "x=y", "outer", "d"]));';
  const { report } = suite({ body }, direct(), {
    ".env": '\ufeffA="a b"\r\n# note\r\n\r\nexport B=x=y\r\nC=inner\r\nD = d # note',
  });
  expect((await report("run", { C: "outer" })).verdicts).toEqual({ body: "passed" });
});

test(".env gives flags their defaults, and a broken one stops only what may need it", async () => {
  const { run, write, logged } = suite({ a: sends("a") }, direct(), { ".env": "NICEEVAL_RUNS=2" });
  await run("run");
  expect(logged()).toEqual(["a", "a"]);
  write({ ".env": Buffer.from("A=caf\xe9", "latin1") });
  for (const args of ["--help", "run --help", "sandbox list --help", "--version", "run --version", "init"])
    expect(await run(args), args).toMatchObject({ stderr: "" });
  const stderr = "error: .env:1: this is not UTF-8 text\n  Save the file as UTF-8.\n";
  expect(await run("run", { exit: 2 })).toMatchObject({ stderr });
});

test("an experiment that is not the default export gets a warning", async () => {
  const { run } = suite({ a: sends("a") }, direct(), {
    "experiments/named.ts": direct().replace("export default", "export const mine ="),
    "experiments/helper.ts": "export const shared = { runs: 2 };",
  });
  const { output } = await run("list");
  expect(output).toMatch(/experiments\/named.ts has no default export.*export default mine/);
  expect(output).not.toContain("helper");
});

test("an unknown key gets a warning with the nearest known one", async () => {
  const { run } = suite({ a: ["", "timeout: 5"] }, direct({ keys: 'modle: "m"' }), {
    "niceeval.config.ts": 'export default { workspace: "w" };',
  });
  const { output } = await run("run --output human");
  for (const text of [
    /evals\/e.eval.ts: unknown key "timeout".*"timeoutMs"/,
    /experiments\/x.ts: unknown key "modle".*"model"/,
    /"workspace" has no effect/,
  ]) {
    expect(output).toMatch(text);
  }
});

test.each([
  ["no config", { "niceeval.config.ts": undefined }, "run", /no niceeval.config.ts[^]*niceeval init/],
  [
    "a file that throws",
    { "evals/z.eval.ts": '\nthrow new Error("boom");' },
    "run",
    /evals\/z.eval.ts does not load: boom\n {2}at evals\/z.eval.ts:2/,
  ],
  [
    "a syntax error",
    { "evals/z.eval.ts": "export default {{" },
    "run",
    /evals\/z.eval.ts does not load[^]*z.eval.ts:1/,
  ],
  ["a missing import", { "evals/z.eval.ts": 'import "./gone.ts";' }, "run", /gone[^]*install the package/],
  [
    "a file that exits",
    { "evals/z.eval.ts": "process.exit(0);" },
    "run",
    /evals\/z.eval.ts does not load: process.exit/,
  ],
  [
    "a file that never loads",
    { "evals/z.eval.ts": "await new Promise(() => {});" },
    "run",
    /evals\/z.eval.ts does not load: it awaits/,
  ],
  [
    "a wrong type",
    { "experiments/y.ts": direct({ keys: 'runs: "3"' }) },
    "run",
    /experiments\/y.ts: "runs" is "3"\n.*whole number/,
  ],
  ["a flag that is not JSON", { "experiments/y.ts": direct({ keys: "flags: { a: { b: NaN } }" }) }, "run", /"flags.a"/],
  [
    "no agent",
    { "experiments/y.ts": 'import { defineExperiment as d } from "niceeval"; export default d({});' },
    "run",
    /"agent" is missing/,
  ],
  [
    "no test",
    { "evals/z.eval.ts": 'export default { description: "x" };' },
    "run",
    /evals\/z.eval.ts: "test" is missing/,
  ],
  ["an id", { "evals/z.eval.ts": 'export default { id: "z", test() {} };' }, "run", /"id" cannot be set/],
  ["a bad key", { "evals/z.eval.ts": 'export default { "a/b": { test() {} } };' }, "run", /"a\/b" cannot be part/],
  [
    "a bad id of a row",
    {
      "evals/z.eval.ts":
        'import { defineEvals as d } from "niceeval"; export default d(["x/"], { id: String }, () => ({ test() {} }));',
    },
    "run",
    /"x\/" cannot be part.*\n.*between slashes/,
  ],
  [
    "the wrong entry",
    { "evals/z.eval.ts": 'import { includes } from "niceeval"; includes("a");' },
    "run",
    /"niceeval\/expect"/,
  ],
  ["a pattern", {}, "run x e/*", /no patterns/],
  ["one side to compare", {}, "compare x", /Usage: niceeval compare <baseline> <candidate>\n/],
  ["nothing to replay", {}, "replay", /Usage: niceeval replay <target> \[evals..\]\n/],
  ["no sandbox to enter", {}, "sandbox enter", /Usage: niceeval sandbox enter <id>\n/],
  ["one id twice", { "evals/e/good.eval.ts": one }, "run", /both define "e\/good"/],
  [
    "no sandbox",
    { "experiments/y.ts": sandboxed({ sandbox: "undefined" }) },
    "run",
    /experiments\/y.ts[^]*localSandbox\(\)/,
  ],
  [
    "no engine",
    { "experiments/y.ts": sandboxed({ sandbox: "dockerSandbox()" }) },
    "run",
    /cannot reach Docker[^]*experiments\/y.ts/,
  ],
  ["an unknown flag", {}, "run --rnus 2", /Unknown argument: rnus/],
  ["a negated path", {}, "run --no-json", /no --no- form/],
  ["a selection after --", {}, "run x -- e/good", /"e\/good" follows --/],
  ["a bad number", {}, "run --runs 0", /--runs is "0"[^]*whole number/],
  ["a bad shard", {}, "run --shard 0/2", /--shard is "0\/2"/],
  ["a mistyped eval", {}, "run x e/good e/goo", /no eval matches "e\/goo"\n {2}Did you mean e\/good/],
  ["an eval for an experiment", {}, "run e/good", /niceeval run x e\/good/],
  ["an unknown tag", {}, "run --tag slow", /tag "slow"/],
  ["a filter that leaves nothing", { "experiments/x.ts": direct({ keys: "evals: []" }) }, "run", /no eval is selected/],
])("%s exits 2 before any attempt", async (_name, files, args, message) => {
  const broken = suite({ good: sends("a") }, direct(), files);
  const { stderr } = await broken.run(args, { DOCKER_HOST: "unix:///nonexistent.sock", exit: 2 });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/dist\/|node:internal/);
  expect([broken.logged(), broken.find(".niceeval/**/result.json")]).toEqual([[], []]);
});

test("init makes a project that passes, and overwrites nothing", async () => {
  const fresh = project({ "niceeval.config.ts": undefined, "CLAUDE.md": "mine", ".gitignore": "dist" });
  await fresh.run("init");
  await fresh.run("run");
  await fresh.run("check");
  await fresh.run("doctor");
  fresh.write({ "evals/hello.eval.ts": evals({ mine: "" }) });
  const contents = () => fresh.find("{*,evals/*,experiments/*}").map(fresh.read);
  const before = contents();
  await fresh.run("init");
  expect(contents()).toEqual(before);
  expect([fresh.read("CLAUDE.md"), fresh.read(".gitignore")]).toEqual([
    expect.stringMatching(/^mine\n\n<!-- BEGIN:niceeval/),
    "dist\n\n.niceeval/\n.env\n",
  ]);
});

test("a failure shows the assertion, both values, the source line and the next command", async () => {
  const { run } = suite({ one: 't.check("the received", includes("the expected")); /* the line */' });
  for (const output of ["human", "agent"]) {
    const { stdout } = await run(`run --output ${output}`, { exit: 1 });
    for (const text of ["the expected", "the received", "/* the line */", "evals/e.eval.ts:", "niceeval show @1"])
      expect(stdout).toContain(text);
  }
});
