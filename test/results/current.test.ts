// Which results count, as the commands and the gates see it.
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { LocatorCollisionError, openResults, resolveLocator } from "../../src/entries/results.ts";
import { openSnapshot } from "../../src/results/snapshot-writer.ts";
import { direct, evals, suite } from "../support/suites.ts";
import { noEvidence, result } from "./support.ts";

/** It answers with its model's name, for a dollar. */
const under = (model, keys = "") =>
  direct({
    send: `if (input.text === unseen("HANG")) { log("hanging"); await sleep(60_000); }
      log(input.text); return reply(ctx.model, { usage: { inputTokens: 0, outputTokens: 0, costUSD: 1 } });`,
    keys: `model: "${model}", maxConcurrency: 1, ${keys}`,
  });
const wantsGood = (name) => `await t.send("${name}"); t.check(t.reply, equals("good"));`;
const named = (names) => Object.fromEntries(names.map((name) => [name, wantsGood(name)]));
const many = (count) => named(Array.from({ length: count }, (_, n) => `n${n}`));
const three = () => suite(named(["a", "b", "c"]), under("good"));
const numbers = async (app) => JSON.parse((await app.run("show --json --experiment x")).stdout).experiments[0];

async function interrupted(app, args, HANG, signal = "SIGINT") {
  const { child, done } = app.start(args, { HANG });
  await vi.waitFor(() => expect(app.logged().at(-1)).toBe("hanging"), 30_000);
  child.kill(signal);
  await done;
}

describe("attempts made under other inputs are never counted", () => {
  test("after a budget stop", async () => {
    const app = suite(many(100), under("good"), { "experiments/base.ts": under("good") });
    await app.run("run");
    app.write({ "experiments/x.ts": under("bad") });
    const gated = await app.report("run x --budget 2 --min-pass-rate 0.9", { exit: 3 });
    expect(gated.report.reasons[0]).toContain("2 new, 0 reused, 98 missing, 98 out of date");
    expect(await numbers(app)).toMatchObject({ passed: 0, failed: 2, missing: 98, outOfDate: 98, model: "bad" });
    expect((await app.run("show")).stdout).toMatch(/0% \(.*\), 98 ungraded[^]*98 earlier results out of date/);
    await app.run("compare base x --require no-worse --margin 10", { exit: 3 });
    const { stdout, stderr } = await app.run("export --format csv --experiment x");
    expect([stdout.trim().split("\n").length, stderr]).toEqual([3, expect.stringContaining("98 attempts")]);
    expect((await app.report("replay x", { exit: 1 })).results).toHaveLength(2);
  });

  test.each(["SIGINT", "SIGKILL"])("after %s", async (signal) => {
    const app = three();
    await app.run("run");
    app.write({ "experiments/x.ts": under("bad") });
    await interrupted(app, "run", "b", signal);
    expect(await numbers(app)).toMatchObject({ passed: 0, failed: 1, missing: 2, outOfDate: 2 });
  });

  test("after a run of one eval, and they count again when the inputs are back", async () => {
    const app = three();
    await app.run("run");
    app.write({ "experiments/x.ts": under("bad") });
    await app.run("run x e/a", { exit: 1 });
    expect(await numbers(app)).toMatchObject({ passed: 0, failed: 1, missing: 2, outOfDate: 2 });
    expect((await app.run("show")).stdout).toMatch(/e\/b \S+, e\/c/);
    app.write({ "experiments/x.ts": under("good") });
    expect((await app.report()).report.reused).toBe(3);
    expect(await numbers(app)).toMatchObject({ passed: 3, missing: 0 });
  });

  test("after a file that the agent reads has changed", async () => {
    const agent = direct({ send: 'return reply(fs.readFileSync("answer", "utf8"));' });
    const app = suite(named(["a", "b"]), agent, { answer: "good" });
    await app.run("run");
    app.write({ answer: "bad" });
    await app.run("run x e/a", { exit: 1 });
    expect(await numbers(app)).toMatchObject({ passed: 0, failed: 1, outOfDate: 1 });
  });

  test("after a merge, in either direction", async () => {
    const [old, recent] = [three(), three()];
    await old.run("run");
    recent.write({ "experiments/x.ts": under("bad") });
    await recent.run("run x e/a", { exit: 1 });
    await recent.run(`merge ${old.dir}`);
    await old.run(`merge ${recent.dir}`);
    for (const app of [old, recent]) expect(await numbers(app)).toMatchObject({ passed: 0, failed: 1, outOfDate: 2 });
  });
});

test("an eval that is not selected keeps its result, and one that never ran is named", async () => {
  const app = three();
  await app.run("run x e/a");
  expect((await app.run("show")).stdout).toMatch(/2 of 3 evals have no result[^]*never run e\/b, e\/c/);
  await app.run("run x e/b");
  expect(await numbers(app)).toMatchObject({ passed: 2, missing: 0, evalsNotRun: 1 });
});

test("a forced run that is interrupted hides no attempt with the same inputs", async () => {
  const app = three();
  await app.run("run");
  await interrupted(app, "run --force", "b");
  expect(await numbers(app)).toMatchObject({ passed: 3, reused: 2, missing: 0 });
});

test("a run that is stopped after an edit of an eval can still be finished by replay", async () => {
  const app = three();
  await app.run("run");
  app.write({ "evals/e.eval.ts": evals(named(["a", "b", "c"])).replaceAll('"good"', '"best"') });
  await interrupted(app, "run", "a");
  expect(await numbers(app)).toMatchObject({ attempts: 0, outOfDate: 3 });
  await app.run("replay x", { exit: 1 });
  expect(await numbers(app)).toMatchObject({ failed: 3, missing: 0 });
  expect((await app.report("run", { exit: 1 })).report.reused).toBe(3);
});

test("the later run stands, whatever the clock said", async () => {
  const app = suite(named(["a"]), direct({ send: 'return reply(unseen("ANSWER"));' }), {
    "ahead.cjs": `const Real = Date, day = 86_400_000;
      globalThis.Date = class extends Real {
        constructor(...args) { super(...(args.length ? args : [Real.now() + day])); }
        static now() { return Real.now() + day; }
      };`,
  });
  const ahead = await app.report("run", { ANSWER: "good", NODE_OPTIONS: "--require ./ahead.cjs" });
  expect(Date.parse(ahead.report.startedAt)).toBeGreaterThan(Date.now());
  await app.run("run --force", { ANSWER: "bad", exit: 1 });
  expect(await numbers(app)).toMatchObject({ passed: 0, failed: 1 });
  expect((await app.report("run", { exit: 1 })).report).toMatchObject({ reused: 1, exitCode: 1 });
});

describe("a baseline", () => {
  test.each([true, false])("that is in the run has this run's attempts (stored before: %s)", async (isStored) => {
    const app = suite(named(["a"]), undefined, {
      "experiments/old.ts": under("good"),
      "experiments/new.ts": under("bad"),
    });
    if (isStored) await app.run("run old");
    const { report } = await app.report("run old,new --runs 10 --baseline old", { exit: 1 });
    expect(report.comparisons[0]).toMatchObject({
      outcome: "worse",
      baseline: { attempts: 10 },
      candidate: { experimentId: "new", attempts: 10 },
    });
  });

  test("whose attempts are all reused shows that nothing changed, and claims no interval", async () => {
    const app = suite(many(20), under("good"));
    await app.run("run --runs 5");
    const { report, stdout } = await app.report("run --runs 5 --baseline x --require no-worse");
    expect([report.comparisons[0].interval, report.comparisons[0].unchanged]).toEqual([undefined, true]);
    expect(stdout).toMatch(/Nothing changed.*nothing was measured.*0 new, 100 reused, 0 missing, 0 out of date/);
    expect(stdout).not.toContain("ruled out");
    const more = await app.report("run --runs 6 --baseline x");
    expect(more.report.comparisons[0]).toMatchObject({ shared: 100, paired: 20 });
  });
});

test("no report outlives the run that should have replaced it", async () => {
  const config = 'import { JUnit } from "niceeval/reporters"; export default { reporters: [JUnit("own.xml")] };';
  const app = suite(named(["a"]), under("good"), { "niceeval.config.ts": config });
  const [run, files] = ["run --junit j.xml --json o.json --markdown m.md", ["j.xml", "o.json", "m.md", "own.xml"]];
  await app.run(run);
  await interrupted(app, `${run} --force`, "a", "SIGKILL");
  expect(files.slice(0, 3).filter(app.exists)).toEqual([]);

  await app.run(run);
  await app.run(`${run} --runs many`, { exit: 2 });
  expect(app.json("o.json")).toMatchObject({ exitCode: 2, passed: 0, reasons: [expect.stringContaining("--runs")] });

  await app.run(run);
  app.write({ "evals/e.eval.ts": "export default {" });
  await app.run(run, { exit: 2 });
  for (const file of files) expect(app.read(file)).toContain("evals/e.eval.ts does not load");
  expect(app.read("j.xml")).toContain('errors="1"');
});

test("clean refuses while a run is writing, and not after it was killed", async () => {
  const app = three();
  const { child, done } = app.start("run", { HANG: "c" });
  await vi.waitFor(() => expect(app.logged().at(-1)).toBe("hanging"), 30_000);
  const refused = await app.run("clean --yes", { exit: 2 });
  expect(refused.stderr).toContain("a run of x is writing");
  expect(app.find(".niceeval/**/result.json")).toHaveLength(2);
  child.kill("SIGKILL");
  await done;
  await vi.waitFor(() => app.run("clean --yes"), 30_000);
  expect(app.exists(".niceeval")).toBe(false);
});

test("a locator that names two attempts lists both, and opens neither", async () => {
  const app = suite(named(["a"]));
  const root = join(app.dir, ".niceeval");
  const writer = openSnapshot(root, { experimentId: "x", agent: "bot", startedAt: "2026-01-01T00:00:00.000Z" });
  const stored = [result("e/row192569", 0, "F"), result("e/row78880", 0, "P")].map((each) =>
    writer.write(each, noEvidence),
  );
  expect(stored.map(({ locator }) => locator)).toEqual(["@1ovhjwq8", "@1ovhjwq8"]);
  for (const command of ["show", "replay", "export --format atif", "view", "sandbox diff", "sandbox restore"]) {
    const { stderr } = await app.run(`${command} @1ovhjwq8`, { exit: 2 });
    expect(stderr, command).toMatch(/e\/row192569.*\n.*e\/row78880/);
  }
  const results = await openResults(root);
  expect(() => resolveLocator(results, "@1ovhjwq8")).toThrow(LocatorCollisionError);
});
