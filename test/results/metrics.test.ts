import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { describe, expect, test } from "vitest";
import { examplesIn } from "../../scripts/examples.js";
import { project, repository } from "../support/project.ts";
import { direct, evals, suite } from "../support/suites.ts";
import { sample } from "./support.ts";

const own = (name, value) => `t.check(${value}, makeAssertion({ name: "${name}", severity: "soft", score: (v) => v }))`;
const many = (count, body) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`n${n}`, body]));
const shown = async (app, args = "") => JSON.parse((await app.run(`show --json ${args}`.trim())).stdout);
const scoring = (score, costUSD = 1) =>
  direct({
    send: `log("called"); return reply("hi", { data: ${score}, usage: { inputTokens: 7, outputTokens: 3, costUSD: ${costUSD} } });`,
  });
const SCORED = `${own("quality", '(await t.send("go")).data')};`;

describe("metrics", () => {
  test("come from names, own matchers, similarity and t.metric, and are averaged within an eval first", async () => {
    const app = suite(
      {
        a: `await t.send("go"); ${own("quality", 1)}; ${own("quality", 0.5)}; t.succeeded().named("ends");
          t.check("ab", similarity("ab")); t.check("ax", similarity("ab")); t.check(1, equals(1));
          t.eventsSatisfy("has events", () => true); t.metric("words", 10, { better: "lower" }); ${own("cost", 4)};`,
        b: `await t.send("go"); ${own("quality", 0.25)}.atLeast(0.5); t.metric("words", 30, { better: "lower" });`,
        skips: `${own("quality", 0)}; t.skip("not today");`,
      },
      scoring(1, 0.5),
    );
    const { report, stdout } = await app.report("run --runs 2 --markdown out.md");
    const [{ metrics, softFailures }] = report.experiments;
    expect(Object.entries(metrics).map(([name, { mean, n }]) => [name, mean, n])).toEqual([
      ["assertion:cost", 4, 2],
      ["ends", 1, 2],
      ["quality", 0.5, 4],
      ["similarity", 0.75, 2],
      ["words", 20, 4],
      ["cost", 0.5, 4],
      ["duration", expect.any(Number), 4],
      ["tokens", 10, 4],
    ]);
    expect(metrics).toMatchObject({ words: { better: "lower" }, "assertion:cost": { scale: "number" } });
    expect([softFailures, metrics.ends.interval[0] < 0.5, metrics.cost.interval[1] > 0.5]).toEqual([4, true, true]);
    expect((await shown(app)).experiments[0].metrics).toEqual(metrics);

    // With no report file, the worker sends its results abridged.
    const brief = await app.run("run --runs 2 --output human");
    for (const text of [stdout, brief.stdout, (await app.run("show")).stdout, app.read("out.md")]) {
      expect(text).toMatch(/quality\W+0\.5 \(0\.\d+ to 0\.\d+\)\W+4/);
      expect(text).toMatch(/assertion:cost[^]*duration/);
      expect(text).toContain("4 soft assertions fell short");
    }
    expect((await app.run(`show ${report.results[0].locator}`)).stdout).toMatch(/Metrics +words 10/);
    const { data } = Papa.parse((await app.run("export --format csv")).stdout.trim(), { header: true });
    expect(data.map((row) => [row["metric:quality"], row["metric:ends"]]).join(" ")).toBe(
      "0.75,1 0.75,1 0.25, 0.25, , ,",
    );
  });

  test("what is unknown is counted as unavailable, and a wrong value is the eval's error", async () => {
    const { report, byName } = await suite({
      good: `await t.send("go"); ${own("quality", 1)};`,
      scorerBroke: `await t.send("go"); ${own("quality", NaN)}; t.metric("words", 3);`,
      stopped: `await t.send("go"); await t.require(1, equals(2)); ${own("quality", 1)};`,
      other: 'await t.send("go"); t.check(1, equals(2));',
      notFinite: 't.metric("words", 1 / 0);',
      reserved: 't.metric("cost", 1);',
      option: 't.metric("words", 1, { better: "less" });',
    }).report("run", { exit: 1 });
    const { quality, words, cost } = report.experiments[0].metrics;
    expect(quality).toMatchObject({ mean: 1, n: 1, unavailable: 5 });
    expect(words).toMatchObject({ mean: 3, n: 1, unavailable: 4 });
    expect(cost).toEqual({ n: 0, evals: 0, unavailable: 7, scale: "number", better: "lower" });
    for (const name of ["notFinite", "reserved", "option"])
      expect(byName[name].error).toMatchObject({ blame: "eval", message: expect.stringContaining("t.metric()") });
  });

  test("results that were stored without them have them too, and get their metadata when reused", async () => {
    const old = await shown(project(), `--run ${sample}`);
    const names = new Set(old.experiments.flatMap(({ metrics }) => Object.keys(metrics)));
    expect(names).toEqual(new Set(["cost", "duration", "judge:autoevals:closedQA", "tokens"]));

    const app = suite(
      { a: [`${SCORED} t.succeeded(); t.check(1, equals(1));`, 'metadata: { team: "red" }'] },
      scoring(0.4),
    );
    await app.run("run");
    const file = join(app.dir, app.find("**/result.json")[0]);
    const without = (key, value) => (["metrics", "custom", "metadata"].includes(key) ? undefined : value);
    writeFileSync(file, JSON.stringify(JSON.parse(readFileSync(file, "utf8")), without));
    const { metrics } = (await shown(app)).experiments[0];
    expect([Object.keys(metrics), metrics.quality.mean]).toEqual([["quality", "cost", "duration", "tokens"], 0.4]);
    await app.run("show --by metadata.team", { exit: 2 });
    await app.run("run --min-score quality=0.4");
    expect([(await shown(app, "--by metadata.team")).groups[0].key, app.logged()]).toEqual(["red", ["called"]]);
  });

  test("maxDuration counts the agent's turns alone, and a replay gives the recorded answer", async () => {
    const app = suite(
      {
        slow: '(await t.send("400")).maxDuration(300);',
        sum: '(await t.send("200")).maxDuration(60000); await t.send("200"); t.maxDuration(350);',
        waits: 'await t.send("0"); await sleep(1500); t.maxDuration(1400);',
        crashes: '(await t.send("crash")).maxDuration(60000);',
      },
      direct({
        send: 'if (input.text === "crash") return { status: "failed", events: [] }; await sleep(+input.text); return reply("hi");',
      }),
    );
    const first = await app.report("run", { exit: 1 });
    expect(first.verdicts).toEqual({ slow: "failed", sum: "failed", waits: "passed", crashes: "errored" });
    for (const _ of [1, 2]) {
      const again = await app.report("replay x", { exit: 1 });
      expect([again.verdicts, again.byName.sum.assertions]).toEqual([first.verdicts, first.byName.sum.assertions]);
      expect(again.report.experiments[0].metrics.duration).toEqual(first.report.experiments[0].metrics.duration);
    }
  });
});

describe("gates", () => {
  test("--min-score has no answer only when the unavailable values could change it", async () => {
    const app = suite(
      {
        ...many(3, `${SCORED} t.metric("words", 5); t.metric("steps", 5, { better: "lower" });`),
        lost: 'throw new Error("no");',
      },
      scoring(0.8),
    );
    await app.run("run --min-score quality=0.6");
    await app.run("run --min-score quality=0.7", { exit: 3 });
    await app.run("run --min-score quality=0.86", { exit: 1 });
    await app.run("run --min-score words=6 --min-score quality=0.6", { exit: 1 });
    for (const wrong of ["steps=1", "cost=1", "quality", "quality=high"])
      await app.run(`run --min-score ${wrong}`, { exit: 2 });
    const { output } = await app.run("run --min-score qualty=0.5", { exit: 2 });
    expect(output).toContain("Its metrics are: quality, steps, words, cost");
    expect(app.logged()).toHaveLength(3);
  });

  test("--metric decides on a score or a cost, where the pass rate shows nothing", async () => {
    const app = suite(many(12, SCORED), scoring(0.95), {
      "experiments/poor.ts": scoring(0.55),
      "experiments/cheap.ts": scoring(0.95, 0.7),
    });
    await app.run("run --runs 8");
    const compared = async (args, env) => JSON.parse((await app.run(`compare ${args} --json`, env)).stdout);
    const plain = await compared("x poor");
    expect(plain).toMatchObject({
      outcome: "no-worse",
      metrics: { quality: { difference: expect.closeTo(-0.4) } },
    });
    expect(plain.metrics.quality.interval).toEqual([expect.closeTo(-0.44), expect.closeTo(-0.36)]);
    expect(await compared("x poor --metric pass --metric quality", { exit: 1 })).toMatchObject({
      outcome: "worse",
      outcomes: { pass: "no-worse", quality: "worse" },
    });
    expect(await compared("x cheap --metric quality,cost --require no-worse")).toMatchObject({
      outcome: "better",
      outcomes: { quality: "no-worse", cost: "better" },
      metrics: { cost: { ratio: expect.closeTo(0.7) } },
    });
    expect(await compared("x poor --metric cost --margin 2 --require no-worse", { exit: 3 })).toMatchObject({
      outcome: "inconclusive",
    });
    const run = await app.run("run x --runs 8 --baseline cheap --metric cost", { exit: 1 });
    expect(run.stdout).toContain("cost moved by +42.9%");

    for (const args of ["compare x poor", "run x --force --baseline x", "run x --force --baseline poor"]) {
      const { stderr } = await app.run(`${args} --metric qualty`, { exit: 2 });
      expect(stderr).toContain("Its metrics are: quality, cost, duration, tokens.");
    }
    expect(app.logged()).toHaveLength(3 * 96);
    await app.run("run x,poor --runs 8 --baseline x --metric qualty", { exit: 2 });
  });

  test("reused attempts are no evidence for a metric, and a replay that moves a score is", async () => {
    const app = suite(many(8, SCORED), scoring(0.9));
    await app.run("run");
    const same = await app.run("run --baseline x --metric quality --require no-worse");
    expect(same.stdout).toContain("UNCHANGED");
    app.write({ "evals/e.eval.ts": evals(many(8, `${own("quality", '(await t.send("go")).data / 2')};`)) });
    const { report } = await app.report("replay x --baseline x --metric quality,cost", { exit: 1 });
    expect(report.comparisons[0].metrics).toMatchObject({ quality: { paired: 8 }, cost: { unchanged: true } });
  });

  test("the CI guide's gate on a score works as written", async () => {
    const section = /## Gate on a score\n(.*?)\n## /s.exec(readFileSync(join(repository, "docs/ci.md"), "utf8"))[1];
    const [onPush, onPullRequest] = [...section.matchAll(/^npx niceeval (.*)$/gm)].map(([, args]) => args);
    const files = examplesIn(repository).filter(({ page, path }) => page === "docs/ci.md" && path);
    const app = project(Object.fromEntries(files.map(({ path, code }) => [path, code])));
    const answering = async (text, args, env) => {
      app.write({ "experiments/mine.ts": direct({ send: `return reply("${text}");` }) });
      return app.report(args, env);
    };
    await answering("Order 1182 has shipped, and comes on Friday.", onPush);
    await answering("Order 1182 shipped. Expect it on Friday.", onPullRequest);
    const { report } = await answering("Order 1182 is on its way.", onPullRequest, { exit: 1 });
    expect([report.failed, report.comparisons[0].outcomes.facts]).toEqual([0, "worse"]);
    await app.run(onPush, { exit: 1 });
  });
});
