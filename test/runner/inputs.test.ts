// What runs an attempt again, and what does not.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { model } from "../support/agents.ts";
import { scratch } from "../support/project.ts";
import { direct, evals, sandboxed, sends, source, suite } from "../support/suites.ts";

const plan = async (app, flags = "", env = {}) => (await app.run(`run --dry ${flags}`.trim(), env)).stdout;
const REUSED = /\b0 to run, \d+ to reuse/;

test("comments, layout, line ends, clutter and a longer timeout run nothing again", async () => {
  const body = `await t.sandbox.uploadDirectory("fx"); await t.send("ls -A"); t.check(t.reply + helper, equals("a\\n1"));`;
  const app = suite({}, sandboxed(), {
    "evals/e.eval.ts": `import helper from "../helper.cjs";\n${evals({ one: [body, "timeoutMs: 60_000"] })}`,
    "helper.cjs": 'module.exports = require("./one.json");',
    "one.json": "1",
    "evals/fx/a": "",
  });
  await app.run("run");
  for (const file of ["evals/e.eval.ts", "experiments/x.ts", "helper.cjs"])
    app.write({ [file]: `// note\n${app.read(file)}`.replaceAll("\n", "\r\n").replace("60_000", "90_000") });
  app.write({ "evals/fx/.DS_Store": "x", "evals/._e.eval.ts": "\0", "one.json": " 1\r\n" });
  for (const flags of ["", "--timeout 1200000", "--timeout 30000"]) expect(await plan(app, flags)).toMatch(REUSED);
  expect(await plan(app, "--timeout 1")).toContain("the timeout changed");
  await app.run("run --force");
});

test("an attempt that timed out runs again under a longer timeout", async () => {
  const app = suite({ one: sends("a") }, direct({ send: "await sleep(60_000);" }));
  await app.run("run --timeout 300", { exit: 1 });
  expect([await plan(app, "--timeout 300"), await plan(app, "--timeout 400")]).toEqual([
    expect.stringMatching(REUSED),
    expect.stringContaining("the timeout changed"),
  ]);
});

test("code is hashed as it was when it was loaded", async () => {
  const text = (wanted) =>
    source(`log("loading"); while (!fs.existsSync(unseen("GO"))) await sleep(10);
      export default { test: (t) => void t.check("x", equals("${wanted}")) };`);
  const [app, GO] = [suite({}, direct(), { "evals/e.eval.ts": text("x") }), join(scratch(), "go")];
  const { done } = app.start("run", { GO });
  await vi.waitFor(() => expect(app.logged()).toEqual(["loading"]), 30_000);
  app.write({ "evals/e.eval.ts": text("never") });
  writeFileSync(GO, "");
  expect([(await done).code, (await app.run("run", { GO, exit: 1 })).code]).toEqual([0, 1]);
});

test("a variable that the code names is an input, unless it is a secret", async () => {
  const app = suite({ one: sends("a") }, direct({ send: "return reply(process.env.PLACE + process.env.MY_API_KEY);" }));
  await app.run("run", { PLACE: "the-first-place", MY_API_KEY: "the-first-key" });
  expect(await plan(app, "", { PLACE: "the-first-place", MY_API_KEY: "the-second-key", OTHER: "1" })).toMatch(REUSED);
  expect(await plan(app, "", { PLACE: "the-first-place" })).toMatch(REUSED);
  expect(await plan(app, "", { PLACE: "another" })).toContain("the variable PLACE changed");
  expect(app.read(app.find(".niceeval/**/plan.json")[0])).not.toContain("the-first-place");
});

test("an adapter's options are inputs, and its reuse gets one warning", async () => {
  const [first, second] = [await model(() => ({ text: "a" })), await model(() => ({ text: "b" }))];
  const experiment = (keys) =>
    source(`import { openAiCompatibleAgent } from "niceeval/adapter";
      export default { agent: openAiCompatibleAgent({ model: "m", baseUrl: unseen("BASE") }), ${keys} };`);
  const app = suite({ a: sends("a"), b: sends("b") }, experiment(""));
  const env = { BASE: first.url, OPENAI_API_KEY: "made-up-first-key" };
  expect((await app.run("run", env)).output).not.toContain("unseen-service");
  const again = await app.report("run", { ...env, OPENAI_API_KEY: "made-up-second-key" });
  expect([again.report.reused, again.output.match(/unseen-service.*`version`.*`inputs`/g).length]).toEqual([2, 1]);
  expect(await plan(app, "", { ...env, BASE: second.url })).toContain("the adapter's options changed");
  app.write({ "experiments/x.ts": experiment('inputs: ["env:BUILD"]') });
  await app.run("run", env);
  expect((await app.run("run", env)).output).not.toContain("unseen-service");
});

test("an agent of the user's own that was seen to call a service gets that warning too", async () => {
  const server = await model(() => ({ text: "a" }));
  const app = suite({ a: sends("a") }, direct({ send: `await fetch("${server.url}/health"); return reply("");` }));
  await app.run("run");
  expect((await app.run("run")).output).toContain(`calls ${server.url}`);
});

test.each(['import "kit";', 'const load = () => import("kit");'])(
  "the version of a package is an input: %s",
  async (line) => {
    const manifest = (version) => ({ "node_modules/kit/package.json": JSON.stringify({ name: "kit", version }) });
    const app = suite({ one: sends("a") }, line + direct(), { ...manifest("1.0.0"), "node_modules/kit/index.js": "" });
    await app.run("run");
    expect(await plan(app)).toMatch(REUSED);
    app.write(manifest("1.1.0"));
    expect(await plan(app)).toContain("the package kit changed");
  },
);

describe("a file that is read once and then cached counts for all that share the cache", () => {
  const five = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`n${n}`, 't.check(await get(), equals("a"));']));
  const read = 'readFileSync("want.txt", "utf8")';
  const imported = 'import { get } from "../lib.ts";';
  test.each([
    ["in the eval's file", `let c; const get = () => (c ??= fs.${read});`, ""],
    ["in a helper", imported, `let c; export const get = () => (c ??= ${read});`],
    [
      "as a promise",
      imported,
      'import { loadText } from "niceeval/loaders"; let c; export const get = () => (c ??= loadText("want.txt"));',
    ],
    [
      "as a promise from another module",
      imported,
      'import { load } from "./load.ts"; let c; export const get = () => (c ??= load());',
    ],
    [
      "by an async factory",
      imported,
      `async function make() { let c; return () => (c ??= ${read}); } export const get = await make();`,
    ],
    [
      "by a module that is imported late",
      'const get = async () => (await import("../lib.ts")).want;',
      `export const want = ${read};`,
    ],
    ["by a package", imported, `import once from "once"; export const get = once(() => ${read});`],
    [
      "in a timer",
      imported,
      `const c = new Promise((done) => setTimeout(() => done(${read}), 300)); export const get = () => c;`,
    ],
  ])("%s", async (_, head, lib) => {
    const app = suite({}, direct(), {
      "evals/e.eval.ts": head + evals(five),
      "lib.ts": `import { readFileSync } from "node:fs"; ${lib}`,
      "node_modules/once/index.js": "module.exports = (f) => { let v; return () => (v ??= f()); };",
      "load.ts":
        'import { readFile, readdir } from "node:fs/promises"; export async function load() { await readdir("evals"); return readFile("want.txt", "utf8"); }',
      "want.txt": "a",
    });
    expect([(await app.report()).report.passed, await plan(app)]).toEqual([5, expect.stringMatching(REUSED)]);
    app.write({ "want.txt": "b" });
    expect((await app.report("run", { exit: 1 })).report).toMatchObject({ failed: 5, reused: 0 });
  });

  test("and one that each eval reads for itself counts for that eval alone", async () => {
    const own = (name) => `t.check(get("${name}"), equals("x"));`;
    const app = suite({}, direct(), {
      "evals/e.eval.ts": `const get = (name) => fs.readFileSync(name, "utf8");${evals({ a: own("a"), b: own("b") })}`,
      a: "x",
      b: "x",
    });
    await app.run("run");
    app.write({ a: "y" });
    expect(await plan(app)).toContain("1 to run, 1 to reuse");
  });
});

test.each([
  'const fd = fs.openSync("data", "r+"); fs.readFileSync(fd); fs.closeSync(fd);',
  'await (await fs.promises.open("data")).readFile();',
  'await new Promise((done) => fs.createReadStream("data").on("data", done));',
  'await (await fs.openAsBlob("data")).text();',
])("a file is an input when it is read by %s", async (reading) => {
  const app = suite({ one: reading + sends("a") }, direct(), { data: "1" });
  await app.run("run");
  expect(await plan(app)).toMatch(REUSED);
  app.write({ data: "2" });
  expect(await plan(app)).toContain("data changed");
});

describe("a row", () => {
  const rows = (from, test) =>
    source(`import { execSync } from "node:child_process"; import { defineEvals } from "niceeval";
      export default defineEvals(${from}, { id: "id" }, (row) => ({ async test(t) { ${test} } }));`);

  test("is an input wherever it came from, and only its own eval's", async () => {
    const data = (want) => ({
      "rows.json": JSON.stringify([
        { id: "a", want },
        { id: "b", want: "x" },
      ]),
    });
    const file = rows('JSON.parse(execSync("cat rows.json"))', 't.check("x", equals(row.want));');
    const app = suite({}, direct(), { "evals/e.eval.ts": file, ...data("x") });
    await app.run("run");
    app.write(data("y"));
    expect((await app.report("run", { exit: 1 })).report).toMatchObject({ reused: 1, failed: 1 });
  });

  test("that no attempt changes is given to its function only once", async () => {
    const file = source(`import { defineEvals } from "niceeval"; let n = 0;
      export default defineEvals([{ id: 0 }, { id: 1 }], { id: "id" }, (row) => { const at = n++; return { test: (t) => void t.check(at, equals(row.id)) }; });`);
    const app = suite({}, direct(), { "evals/e.eval.ts": file });
    expect((await app.report("run --runs 2 --max-concurrency 1")).report.passed).toBe(4);
  });

  test("is each attempt's own, as are the flags", async () => {
    const test = 'await t.send(row.turns.shift()); t.check([t.reply, t.flags.list.pop()], equals(["a", 1]));';
    const app = suite({}, direct({ keys: "flags: { list: [1] }" }), {
      "evals/e.eval.ts": rows('[{ id: "r", turns: ["a"] }]', test),
    });
    expect((await app.report("run --runs 3")).report.passed).toBe(3);
  });
});

test("a file that is loaded through createRequire is an input of each module that requires it", async () => {
  const file = (name) =>
    `import { createRequire } from "node:module"; const want = createRequire(import.meta.url)("../want.json");${evals({ [name]: "t.check(1, equals(want));" })}`;
  const app = suite({}, direct(), { "evals/e.eval.ts": file("a"), "evals/f.eval.ts": file("b"), "want.json": "1" });
  await app.run("run");
  app.write({ "want.json": "2" });
  expect((await app.report("run", { exit: 1 })).report).toMatchObject({ failed: 2, reused: 0 });
});

test("a package is looked up from the module that imports it, also when that is imported late", async () => {
  const manifest = (version) => ({ "app/node_modules/kit/package.json": JSON.stringify({ name: "kit", version }) });
  const files = { ...manifest("1.0.0"), "app/node_modules/kit/index.js": "", "app/a.ts": 'import "kit";' };
  const app = suite({ one: sends("a") }, direct({ send: 'await import("../app/a.ts"); return reply("");' }), files);
  await app.run("run");
  expect(await plan(app)).toMatch(REUSED);
  app.write(manifest("2.0.0"));
  expect(await plan(app)).toContain("the package kit in app changed");
});

test("what cannot be seen is declared", async () => {
  const app = suite(
    { a: [sends("a"), 'inputs: ["data.txt"]'], b: sends("b") },
    direct({ keys: 'inputs: ["src/**", "env:BUILD"]' }),
    {
      "src/app.py": "1",
      "data.txt": "1",
    },
  );
  await app.run("run");
  expect(await plan(app)).toMatch(REUSED);
  expect(await plan(app, "", { BUILD: "2" })).toContain("the input env:BUILD changed");
  app.write({ "data.txt": "2" });
  expect(await plan(app)).toContain("1 to run, 1 to reuse");
  app.write({ "src/more.py": "" });
  expect(await plan(app)).toMatch(/e\/b #1 +the input src\/\*\* changed/);
  app.write({ "experiments/x.ts": direct({ keys: 'inputs: ["scr/**"]' }) });
  expect((await app.run("run", { exit: 2 })).stderr).toContain('no file matches the input "scr/**"');
});

test("maxAgeMs runs old attempts again, and every summary gives the age of the oldest reused one", async () => {
  const app = suite({ one: sends("a") }, direct({ keys: "maxAgeMs: 4 * 86_400_000" }));
  await app.run("run");
  const [file] = app.find(".niceeval/**/result.json");
  const startedAt = new Date(Date.now() - 3.5 * 86_400_000).toISOString();
  app.write({ [file]: JSON.stringify({ ...app.json(file), startedAt }) });
  for (const output of ["human", "ci", "agent"])
    expect((await app.run(`run --output ${output} --markdown m.md --json o.json`)).stdout).toMatch(
      /1 reused, the oldest 3 days old|reused=1 oldest_reused="3 days"/,
    );
  expect([app.read("m.md"), app.json("o.json").oldestReused]).toEqual([
    expect.stringContaining("3 days old"),
    startedAt,
  ]);
  app.write({ "experiments/x.ts": direct({ keys: "maxAgeMs: 86_400_000" }) });
  expect(await plan(app)).toContain("older than maxAgeMs");
});

test("a new price recomputes the cost and maxCost, without the agent", async () => {
  const priced = (inputPerMTok) => ({
    "niceeval.config.ts": `export default { pricing: { m: { inputPerMTok: ${inputPerMTok}, outputPerMTok: 0 } } };`,
  });
  const send = 'log("sent"); return reply("", { usage: { inputTokens: Number(input.text), outputTokens: 0 } });';
  const tests = {
    whole: 'await t.send("1e6"); t.maxCost(2);',
    turn: '(await t.send("1e4")).maxCost(2); await t.send("1e6");',
  };
  const app = suite(tests, direct({ send, keys: 'model: "m"' }), priced(1));
  await app.run("run");
  app.write(priced(100));
  const { byName } = await app.report("run", { exit: 1 });
  expect(byName).toMatchObject({
    whole: { verdict: "failed", estimatedCostUSD: 100 },
    turn: { verdict: "passed", estimatedCostUSD: 101 },
  });
  expect(JSON.parse((await app.run("show --json")).stdout).experiments).toMatchObject([{ failed: 1, costUSD: 201 }]);
  app.write(priced(1));
  await app.run("run");
  expect(app.logged().length).toBe(3);
});

describe("prepare", () => {
  const reads = 'log((await t.send("cat v.txt")).message.trim()); t.succeeded();';
  const quiet = "return reply((await ctx.sandbox.runShell(input.text)).stdout);";

  test("gives two hooks from one factory a snapshot each", async () => {
    const using = (name) => `import { ${name} } from "../specs.ts";${sandboxed({ send: quiet, sandbox: name })}`;
    const app = suite({ one: reads }, using("a"), {
      "experiments/y.ts": using("b"),
      "specs.ts": source(`const withV = (v) => (box) => box.writeFiles({ "v.txt": v });
        export const [a, b] = ["A", "B"].map((v) => localSandbox({ isolation: "none" }).prepare(withV(v)));`),
    });
    await app.run("run", { XDG_CACHE_HOME: scratch() });
    expect(app.logged().sort()).toEqual(["A", "B"]);
  });

  test("runs again under --force and cache: false, once for all attempts", async () => {
    const sandbox =
      'localSandbox({ isolation: "none" }).prepare(async (box) => void (await box.runShell("date +%s%N > v.txt")))';
    const [app, env] = [suite({ one: reads }, sandboxed({ send: quiet, sandbox })), { XDG_CACHE_HOME: scratch() }];
    for (const flags of ["--runs 1", "--runs 2", "--runs 2 --force", "--runs 3"]) await app.run(`run ${flags}`, env);
    app.write({ "experiments/x.ts": sandboxed({ send: quiet, sandbox, keys: "cache: false" }) });
    for (const _ of [1, 2]) await app.run("run", env);
    const times = app.logged();
    expect(times.map((time) => times.indexOf(time))).toEqual([0, 0, 2, 2, 2, 5, 6]);
  });
});

test("a folder that is uploaded from outside the project is an input", async () => {
  const shared = mkdtempSync("/var/tmp/niceeval-test-");
  onTestFinished(() => rmSync(shared, { recursive: true }));
  writeFileSync(join(shared, "a.txt"), "1");
  const app = suite({ one: `await t.sandbox.uploadDirectory("${shared}"); ${sends("true")}` }, sandboxed());
  await app.run("run");
  expect(await plan(app)).toMatch(REUSED);
  writeFileSync(join(shared, "a.txt"), "2");
  expect(await plan(app)).toContain("a.txt changed");
});
