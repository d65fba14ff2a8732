import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shareOf } from "../../src/runner/plan/plan.ts";
import { seeded } from "../support/random.ts";
import { direct, sends, suite } from "../support/suites.ts";

/** Eval n fails when n is below FAIL, and meets an outage when n is 9 and OUTAGE is set. */
const tunable = direct({
  send: `log(input.text); if (input.text === "9" && process.env.OUTAGE) throw new Error("503");
    return { status: Number(input.text) < Number(process.env.FAIL) ? "failed" : "completed", events: [] };`,
  agent: "version: [process.env.FAIL, process.env.OUTAGE].join()",
});
const numbered = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [n, sends(String(n))]));

test("--min-pass-rate has no answer only when the unknown attempts could change it", async () => {
  const project = suite(numbered(10), tunable);
  await project.run("run --min-pass-rate 0.7", { FAIL: "3" });
  await project.run("run --min-pass-rate 0.71", { FAIL: "3", exit: 1 });
  const outage = { FAIL: "3", OUTAGE: "1" };
  await project.run("run --min-pass-rate 0.6", outage);
  await project.run("run --min-pass-rate 0.7", { ...outage, exit: 3 });
  await project.run("run --min-pass-rate 0.8", { ...outage, exit: 1 });
  expect((await project.run("exp --runs 2 --min-pass-rate 0.5", { exit: 2 })).stderr).toContain("--no-early-exit");
});

test("--baseline gates on the comparison, and writes the job summary", async () => {
  const project = suite(numbered(20), tunable);
  await project.run("run", { FAIL: "1", exit: 1 });
  await project.run("run --baseline x --force", { FAIL: "1" });
  await project.run("run --baseline x --require no-worse", { FAIL: "2", exit: 3 });
  const worse = await project.report("run --baseline x", {
    FAIL: "11",
    GITHUB_STEP_SUMMARY: join(project.dir, "summary.md"),
    exit: 1,
  });
  expect([worse.report.comparisons[0].outcome, worse.report.comparisons[0].regressed.length]).toEqual(["worse", 9]);
  expect(project.read("summary.md")).toMatch(/worse/i);

  const calls = project.logged().length;
  await project.run("run --force --baseline nope", { exit: 2 });
  expect(project.logged()).toHaveLength(calls);
});

test("--baseline leaves no experiment of the run ungated without a word", async () => {
  const project = suite(numbered(10), tunable);
  await project.run("run", { FAIL: "0" });
  cpSync(join(project.dir, ".niceeval"), join(project.dir, "main"), { recursive: true });
  project.write({ "experiments/y.ts": direct({ send: 'return { status: "failed", events: [] };' }) });
  await project.run("run --baseline x", { FAIL: "0", exit: 1 });
  const { stdout } = await project.run("run --baseline main", { FAIL: "0" });
  expect(stdout).toContain("the baseline has no counterpart of y");
  await project.run("run --baseline main --margin 50 --require no-worse", { FAIL: "0", exit: 3 });
});

test("three shards, merged into a fourth copy, are one whole run", async () => {
  const copy = () => suite(numbered(5), tunable);
  const env = { FAIL: "2" };
  const shards = [copy(), copy(), copy()];
  for (const [at, shard] of shards.entries()) await shard.run(`run --runs 2 --shard ${at + 1}/3`, { ...env, exit: 1 });
  expect(shards.map((shard) => shard.logged().length)).toEqual([4, 3, 3]);

  const merged = copy();
  const merge = (from, more) => merged.run(["merge", ...from.map(({ dir }) => join(dir, ".niceeval"))], more);
  expect((await merge(shards.slice(0, 2), { exit: 3 })).output).toContain("3/3");
  await merge(shards);
  const files = merged.find(".niceeval/**/result.json");
  await merge(shards);
  expect(merged.find(".niceeval/**/result.json")).toEqual(files);

  const essence = ({ results }) => results.map(({ id, attempt, verdict }) => [id, attempt, verdict]);
  const after = await merged.report("run --runs 2", { ...env, exit: 1 });
  expect(essence(after)).toEqual(essence(await copy().report("run --runs 2", { ...env, exit: 1 })));
  expect([after.report.reused, merged.logged()]).toEqual([10, []]);
  expect((await merged.run(`show ${after.results[4].locator} --execution`)).stdout).toContain("user\n  2");
});

test("shards cover any plan exactly once, and evenly", () => {
  const random = seeded(7);
  for (let round = 0; round < 200; round++) {
    const places = random
      .list(1, 3, (id) => {
        const experiment = { id, earlyExit: round % 2 === 1 };
        const evals = random.list(1, 9, (name) => ({ id: name }));
        return random.list(1, 4, (attempt) => evals.map((evaluation) => ({ experiment, evaluation, attempt })));
      })
      .flat(2);
    const count = random.int(1, 7);
    const shares = Array.from({ length: count }, (_, at) => shareOf(places, { index: at + 1, count }));
    expect([shares.flat().length, new Set(shares.flat()).size]).toEqual([places.length, places.length]);
    const units = shares.map(
      (share) => share.filter(({ experiment, attempt }) => !experiment.earlyExit || attempt === 0).length,
    );
    expect(Math.max(...units) - Math.min(...units)).toBeLessThanOrEqual(1);
  }
});

test("undone attempts count against the evals that lack them", async () => {
  const send = 'return reply("", { usage: { inputTokens: 0, outputTokens: 0, costUSD: 1 } });';
  const { report } = await suite({ a: sends("a"), b: sends("b") }, direct({ send })).report("run --runs 4 --budget 3", {
    exit: 3,
  });
  expect(report.experiments).toMatchObject([{ missing: 5, ungraded: 5, bounds: [0.375, 1] }]);
});

test.each(["--max-concurrency 1 --budget 0.1", "--sample 1"])(
  "an experiment keeps its own baseline through a run with %s",
  async (flags) => {
    const send = "return reply(ctx.model, { usage: { inputTokens: 1, outputTokens: 1, costUSD: 0.05 } });";
    const answering = (model) => direct({ send, keys: `model: "${model}", runs: 4` });
    const body = 't.check((await t.send("a")).message, equals("good"));';
    const project = suite(Object.fromEntries("a b c d e f".split(" ").map((name) => [name, body])), answering("good"));
    await project.run("run");
    project.write({ "experiments/x.ts": answering("bad") });
    await project.run(`run ${flags}`, { exit: 1 });
    const { report } = await project.report("run --baseline x", { exit: 1 });
    expect(report.comparisons[0].outcome).toBe("worse");
  },
);

test("the metrics after a thrown assertion are unknown, and not left out", async () => {
  const scored = 't.check("a", similarity("a")).named("wording");';
  const project = suite({ whole: scored, cut: `(await import("node:assert")).ok(false); ${scored}` });
  await project.run("run --min-score wording=0.8", { exit: 3 });
});

test("a metric whose direction the evals dispute decides nothing", async () => {
  const project = suite({ a: 't.metric("x", 1);', b: 't.metric("x", 1, { better: "lower" });' });
  await project.run("run");
  const { stderr } = await project.run("run --baseline x --metric x", { exit: 2 });
  expect(stderr).toContain("the evals disagree");
});

test("a comparison says that an eval which was added is not in it", async () => {
  const project = suite({ a: sends("a") });
  await project.run("run");
  project.write({ "evals/new.eval.ts": "export default { test() {} };" });
  expect((await project.run("run --baseline x")).stdout).toContain(
    "Only the candidate has new, so that is not compared",
  );
});
