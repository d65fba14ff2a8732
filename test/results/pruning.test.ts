import { expect, test } from "vitest";
import { direct, sandboxed, sends, source, suite } from "../support/suites.ts";

const evalOf = (body) => source(`export default { async test(t) { ${body} } };`);
const history = async (app) => JSON.parse((await app.run("show --history --json")).stdout).snapshots;

/** Cleans, and checks that nothing about the present has changed. */
async function cleaned(app, flags) {
  const present = () =>
    Promise.all(["show --json", "run --dry", "list --failed"].map(async (args) => (await app.run(args)).output));
  const before = await present();
  const { stdout, stderr } = await app.run(`clean ${flags}`);
  expect(stderr).toBe("");
  expect(await present()).toEqual(before);
  return stdout;
}

test("of snapshots that point to one another in a chain, only the evidence that is used stays", async () => {
  const writes = (name, text) => ({ [`evals/${name}.eval.ts`]: evalOf(sends(`echo ${text} > out.txt`)) });
  const app = suite({}, sandboxed(), { "evals/e.eval.ts": undefined, ...writes("b", "b0") });
  for (const [name, text] of [
    ["a", "a1"],
    ["b", "b2"],
    ["a", "a3"],
  ]) {
    app.write(writes(name, text));
    await app.run("run");
  }
  await app.run("run");
  const files = app.find(".niceeval/**/result.json");
  expect((await app.run("clean --keep 1 --dry")).stdout).toMatch(/^(\.niceeval\/x\/.*\n){3}Would delete 3 of 4/);
  expect((await app.run("clean --dry")).stdout).toContain("Would delete 4 snapshots");
  expect(app.find(".niceeval/**/result.json")).toEqual(files);

  expect(await cleaned(app, "--keep 1")).toContain("Deleted 3 of 4 snapshots");
  expect(await history(app)).toHaveLength(1);
  const blobs = () => app.find(".niceeval/**/blobs/*").map((path) => app.read(path));
  expect(blobs()).toEqual(["b2\n", "a3\n"]);
  expect((await app.run("show b --diff --eval")).output).toMatch(/echo b2[^]*\+b2/);
  const replay = await app.run("replay x");
  expect(app.logged().length, replay.output).toBe(4);

  app.write({ ...writes("a", "a4"), ...writes("b", "b4") });
  await app.run("run");
  await app.run("clean --keep 1");
  expect([blobs().sort(), app.find(".niceeval/*/*/snapshot.json").length]).toEqual([["a4\n", "b4\n"], 1]);
});

test("unselected evals, the originals of replays and the last failure outlast any age", async () => {
  const app = suite({ a: sends("a"), b: sends("b"), c: `${sends("c")} t.check(1, equals(2));` });
  for (const command of ["run", "run --force"]) await app.run(command, { exit: 1 });
  for (const command of ["run x e/a --force", "run x e/a --force", "replay x e/b"]) await app.run(command);
  for (const _ of [1, 2]) await app.run("run --failed --force", { exit: 1 });
  expect(await cleaned(app, "--older-than 30d")).toContain("Deleted 0 of 7");
  for (const path of app.find(".niceeval/*/*/snapshot.json")) {
    const meta = app.json(path);
    app.write({ [path]: JSON.stringify({ ...meta, startedAt: `2001${meta.startedAt.slice(4)}` }) });
  }
  expect((await app.run("clean --older-than 30d --keep 9")).stdout).toContain("Deleted 0 of 7");
  expect(await cleaned(app, "--older-than 30d")).toMatch(/Deleted 4 of 7[^]*still needed.*: 3 snapshots/);
  const calls = app.logged().length;
  const replay = await app.report("replay x", { exit: 1 });
  expect([replay.verdicts, app.logged().length]).toEqual([{ a: "passed", b: "passed", c: "failed" }, calls]);
});

test("attempts that stand in for those of a run that was cut short stay", async () => {
  const priced = direct({ send: 'return reply("ok", { usage: { inputTokens: 1, outputTokens: 1, costUSD: 1 } });' });
  const app = suite({ a: sends("a"), b: sends("b"), c: sends("c") }, priced);
  for (const command of ["run", "run --force"]) await app.run(command);
  await app.run("run --force --budget 1", { exit: 3 });
  expect(await cleaned(app, "--keep 1")).toContain("Deleted 1 of 3");
});

test("the baseline that a run stopped on stays", async () => {
  const tests = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`t${at}`, sends("a")]));
  const app = suite(tests, direct(), {
    "experiments/y.ts": direct({ send: 'return { status: "failed", events: [] };' }),
  });
  await app.run("run x --runs 6");
  const baseline = app.find(".niceeval/x/*/snapshot.json")[0].replace("/snapshot.json", "");
  await app.run(`run y --runs 6 --baseline ${baseline} --stop-when-sure`, { exit: 1 });
  await app.run("run x --runs 6 --force");
  expect(await cleaned(app, "--keep 1")).toContain("Deleted 0 of 3");
  await app.run(`compare ${baseline} y`, { exit: 1 });
});

test.each(["--keep 0", "--keep many", "--older-than 30", "--older-than 3m"])("%s is refused", async (flag) => {
  const { stderr } = await suite({}).run(`clean ${flag}`, { exit: 2 });
  expect(stderr).toContain("must be");
});
