// Which evals and experiments a command takes.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { direct, evals, sends, source, suite } from "../support/suites.ts";

const ids = ({ results }) => results.map(({ id }) => id.replace(/^e\//, "")).join(" ");
const listed = async (app, flags) =>
  JSON.parse((await app.run(["list", "--json", ...flags])).stdout).evals.map(({ id }) => id.slice(2));
const shown = async (app) => JSON.parse((await app.run("show --json")).stdout).experiments;
const one = (body, keys = "") => source(`export default { async test(t) { ${body} }, ${keys} };`);

describe("filters", () => {
  const tagged = () =>
    suite({
      a: [sends("a"), 'tags: ["fast", "qa"], description: "Refunds an order"'],
      b: [sends("b"), 'tags: ["slow", "qa"]'],
      c: [sends("c"), 'tags: ["code"]'],
      d: sends("d"),
    });

  test.each([
    ["--grep ^Refund|/d$", "a d"],
    ["--tags qa,code", "a b c"],
    ["--tags qa,code,!slow", "a c"],
    ["--tags !slow", "a c d"],
    ["--tag qa --tags !fast", "b"],
    ["--tags !fast --limit 2", "b c"],
  ])("%s", async (flags, expected) => {
    const app = tagged();
    const outcome = await app.report(`run ${flags}`);
    expect([ids(outcome), (await listed(app, flags.split(" "))).join(" ")]).toEqual([expected, expected]);
    expect([outcome.report.partial, outcome.stdout]).toEqual([
      true,
      expect.stringMatching(/a partial run: \d of 4 evals of x/),
    ]);
    expect((await app.run(`check ${flags}`, { exit: 1 })).stdout).toMatch(
      new RegExp(`^${expected.split(" ").length} evals?:`, "m"),
    );
  });

  test("a sample depends only on the seed and the ids, and a larger one holds a smaller", async () => {
    const names = Array.from({ length: 30 }, (_, n) => `n${n}`);
    const app = suite(Object.fromEntries(names.map((name) => [name, ""])));
    const [three, ten] = [
      await listed(app, ["--sample", "3", "--seed", "7"]),
      await listed(app, ["--sample", "10", "--seed", "7"]),
    ];
    expect([three, ten.length]).toEqual([["n0", "n11", "n6"], 10]);
    expect(ten).toEqual(expect.arrayContaining(three));
    expect(await listed(app, ["--sample", "10", "--seed", "8"])).not.toEqual(ten);
  });

  test.each([
    ["--grep (", "backslash"],
    ["--grep zzz", "no selected eval fits --grep zzz"],
    ["--tags qa,cod", "Did you mean code"],
    ["--tags qa,,code", "empty tag"],
    ["--limit 0", "a whole number from 1"],
    ["--sample 1.5", "a whole number from 1"],
    ["--seed 1", "needs --sample"],
    ["--failed", "Run without --failed first"],
    ["--failed --min-pass-rate 0.5", "no fair rate"],
    ["--flag retrieval", "such as --flag retrieval=off"],
    ["--model=", "is empty"],
    ["--config nothing.ts", "is not a file"],
    ["--inspect=abc", "must be a port"],
    ["--watch --dry", "Leave out one"],
    ["--watch-budget 1", "Add --watch"],
    ["--watch --watch-budget x", "US dollars"],
  ])("%s is refused with the remedy", async (flags, remedy) => {
    const app = tagged();
    const { stderr } = await app.run(`run ${flags}`, { exit: 2 });
    expect([stderr, app.logged()]).toEqual([expect.stringContaining(remedy), []]);
  });
});

describe("--failed", () => {
  const flaky = () =>
    suite({
      good: sends("good"),
      bad: `${sends("bad")} t.check(unseen("LUCK"), isDefined());`,
      broken: 'throw new Error("x");',
      off: 't.skip("no");',
    });

  test("takes what failed or errored, also when that is out of date, and reuses as usual", async () => {
    const app = flaky();
    await app.run("run", { exit: 1 });
    const again = await app.report("run --failed", { exit: 1 });
    expect([ids(again), again.report.reused, app.logged().length]).toEqual(["bad broken", 1, 2]);
    app.write({ "experiments/x.ts": direct({ keys: 'model: "other"' }) });
    await app.run("run x e/good");
    expect(await listed(app, ["--failed"])).toEqual(["bad", "broken"]);
  });

  test("with --force is a retry that can be read, and that nothing counts or reuses", async () => {
    const app = flaky();
    await app.run("run", { exit: 1 });
    const retry = await app.report("run x e/bad --failed --force", { LUCK: "1" });
    expect([retry.verdicts, retry.report.experiments[0].noRate]).toEqual([{ bad: "passed" }, "retry"]);
    expect((await app.run(`show ${retry.byName.bad.locator}`)).stdout).toContain("passed");
    await app.run(`replay ${retry.byName.bad.locator}`, { LUCK: "1" });
    expect(await shown(app)).toMatchObject([{ passed: 1, failed: 1, passRate: 0.5 }]);
    expect((await app.report("run", { exit: 1 })).verdicts.bad).toBe("failed");
    expect((await app.run("run x e/bad --failed --force", { exit: 1 })).stdout).toMatch(/x +no rate/);
  });

  test("with nothing failed runs nothing, and says so", async () => {
    const app = suite({ good: sends("good") });
    await app.run("run");
    const { stdout, results } = await app.report("run --failed");
    expect([results, stdout]).toEqual([[], expect.stringContaining("nothing to run")]);
    await app.run("run --failed --model new", { exit: 2 });
  });
});

describe("paths", () => {
  const files = { "evals/qa.eval.ts": one(""), "evals/qa/sum.eval.ts": one(""), "experiments/y.ts": direct() };
  const places = ({ results }) => results.map(({ experimentId, id }) => `${experimentId}:${id}`).join(" ");

  test.each([
    ["evals/qa.eval.ts", "x:qa y:qa"],
    ["./evals/qa/sum.eval.ts:3:1", "x:qa/sum y:qa/sum"],
    ["experiments/y.ts evals/e.eval.ts", "y:e/a"],
    ["evals/e.eval.ts experiments/y.ts", "y:e/a"],
    ["y evals/qa/", "y:qa y:qa/sum"],
  ])("run %s", async (words, expected) => {
    expect(places(await suite({ a: "" }, direct(), files).report(`run ${words}`))).toBe(expected);
  });

  test("in a subfolder, paths start there", async () => {
    const app = suite({ a: "" }, direct(), files);
    const there = (args) => app.runIn("evals/qa", args);
    await there("run x sum.eval.ts --json out.json");
    expect(places(app.json("evals/qa/out.json"))).toBe("x:qa/sum");
    expect((await there("show sum.eval.ts")).stdout).toContain("qa/sum");
    await there("export --format csv --out out.csv");
    expect([app.exists("evals/qa/out.csv"), app.exists("evals/qa/.niceeval")]).toEqual([true, false]);
  });

  test("--config names another config, from anywhere", async () => {
    const app = suite({ a: "" }, direct(), { "ci/niceeval.ts": 'export default { name: "in CI" };' });
    mkdirSync(join(app.dir, "elsewhere/.niceeval"), { recursive: true });
    await app.runIn("elsewhere", "run --config ../ci/niceeval.ts --json out.json");
    expect([app.json("elsewhere/out.json").name, (await shown(app))[0].passed]).toEqual(["in CI", 1]);
  });
});

describe("files that are not needed", () => {
  const broken = "export default {";

  test("are not loaded", async () => {
    const files = {
      "evals/bad.eval.ts": broken,
      "experiments/bad.ts": broken,
      "experiments/y.ts": direct({ keys: 'evals: ["e"]' }),
    };
    const app = suite({ a: "" }, direct(), files);
    for (const args of ["run x e", "run y", "replay x e"]) await app.run(args);
    // It loads, and finds that an eval which asserts nothing is broken.
    await app.run("check e --experiment x", { exit: 1 });
    for (const args of ["run x", "run"]) await app.run(args, { exit: 2 });
  });

  test("keep their results, whatever judge they name, until the experiment changes", async () => {
    const server = await model([{ text: '{"reasons":"","choice":"Y"}' }]);
    const judged = one('t.judge.autoevals.closedQA("Right?");', `judge: { model: "own", baseUrl: "${server.url}" }`);
    const app = suite({ a: "" }, direct(), {
      "evals/rows.eval.ts": evals({ p: "", q: "" }),
      "evals/judged.eval.ts": judged,
    });
    await app.run("run", { NICEEVAL_JUDGE_KEY: "made-up-key" });
    for (const _ of [1, 2]) await app.run("run x e");
    expect(await shown(app)).toMatchObject([{ passed: 4, missing: 0, evalsNotRun: 0 }]);
    app.write({ "experiments/x.ts": direct({ keys: 'model: "other"' }) });
    await app.run("run x e");
    expect(await shown(app)).toMatchObject([{ passed: 1, missing: 3, outOfDate: 3 }]);
  });

  test("count as not run, and their results can be merged in", async () => {
    const [ours, theirs] = [1, 2].map(() =>
      suite({ a: "" }, direct(), { "evals/rows.eval.ts": evals({ p: "", q: "" }) }),
    );
    await theirs.run("run x rows");
    expect((await ours.run("run x e")).stdout).toContain("1 of at least 2 evals");
    expect(await shown(ours)).toMatchObject([{ passed: 1, evalsNotRun: 1 }]);
    await ours.run(`merge ${theirs.dir}`);
    expect(await shown(ours)).toMatchObject([{ passed: 3, evalsNotRun: 0 }]);
  });
});

test("a variant has an id of its own, by which every command knows it", async () => {
  const send = "log(JSON.stringify([ctx.model, ctx.flags])); return reply('a');";
  const app = suite({ a: sends("a") }, direct({ send, keys: 'model: "base", flags: { k: 1, kept: true }' }));
  await app.run("run");
  const { results } = await app.report(
    ["run", "x", "--model", "openai/gpt-5", "--flag", "k=2", "--flag", "model=a,b"].join(" "),
  );
  const id = "x@model=openai%2Fgpt-5@k=2@%6Dodel=a%2Cb";
  expect([results[0].experimentId, app.logged()[1]]).toEqual([
    id,
    '["openai/gpt-5",{"k":2,"kept":true,"model":"a,b"}]',
  ]);
  expect((await shown(app)).map((each) => [each.id, each.model, each.passed])).toEqual([
    ["x", "base", 1],
    [id, "openai/gpt-5", 1],
  ]);
  for (const args of ["run x", `run ${id}`, `replay ${id}`, `compare x ${id}`]) await app.run(args);
  expect(app.logged()).toHaveLength(2);
});
