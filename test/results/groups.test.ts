import { join } from "node:path";
import { expect, test } from "vitest";
import { rank } from "../../src/results/ranking.ts";
import { project } from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { direct, suite as running } from "../support/suites.ts";
import { begin, noEvidence, results, store, suite } from "./support.ts";

/** `evals` maps an id to its marks and what else its results have. */
function stored(app, id, evals, experiment = {}) {
  const runs = Object.values(evals)[0][0].length;
  const writer = begin(join(app.dir, ".niceeval"), id, { runs, selectedEvalIds: Object.keys(evals), ...experiment });
  for (const [name, [marks, more]] of Object.entries(evals))
    for (const each of results({ [name]: marks }, more)) writer.write(each, noEvidence);
  writer.finish();
}

const json = async (app, args, env) => JSON.parse((await app.run(`${args} --json`, env)).stdout);
const tagged = (tag, count, marks) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${tag}/${n}`, [marks, { tags: [tag] }]]));

test("show --by gives a row for each tag, folder, value of metadata and label", async () => {
  const app = project();
  const evals = (last) => ({
    "qa/a": ["PP", { tags: ["fast", "money"], metadata: { level: 10 } }],
    "qa/b": ["PF", { tags: ["money"], metadata: { level: 2 } }],
    top: [last],
  });
  stored(app, "x", evals("F."), { labels: { prompt: "short" } });
  stored(app, "y", evals("PP"), { labels: { prompt: "short" } });
  stored(app, "z", evals("FF"), { labels: { prompt: "long" } });
  const rows = async (args) =>
    (await json(app, `show --by ${args}`)).groups.map(({ key, evals: count, passRate, missing }) => [
      key,
      count,
      passRate,
      missing,
    ]);
  expect(await rows("tag --experiment x")).toEqual([
    ["fast", 1, 1, 0],
    ["money", 2, 0.75, 0],
    [null, 1, 0, 1],
  ]);
  expect(await rows("folder --experiment y")).toEqual([
    [".", 1, 1, 0],
    ["qa", 2, 0.75, 0],
  ]);
  expect(await rows("metadata.level qa --experiment x")).toEqual([
    ["2", 1, 0.5, 0],
    ["10", 1, 1, 0],
  ]);
  expect(await rows("label.prompt")).toEqual([
    ["long", 3, 0.5, 0],
    ["short", 3, expect.closeTo(13 / 18), 1],
  ]);
  expect((await app.run("show --by tag")).stdout).toMatch(/money +y +2 +75% \(\d/);

  for (const args of ["show --by metadata.levle", "show --by model", "show --by tags", "compare x y --by label.no"]) {
    const { stderr } = await app.run(args, { exit: 2 });
    expect(stderr).toContain("have: folder, label.prompt, metadata.level, tag.");
  }
});

test("a group that early exit cut short has no rate", async () => {
  const app = project();
  stored(app, "x", { a: ["P.."], b: ["FFF"] }, { earlyExit: true, labels: { team: "red" } });
  stored(app, "y", { a: ["PPP"], b: ["FFF"] }, { labels: { team: "red" } });
  expect((await json(app, "show --by label.team")).groups).toMatchObject([{ noRate: "early-exit" }]);
});

test("compare --by calls a group worse only after correcting for the number of groups", async () => {
  const app = project();
  const others = { ...tagged("login", 5, "P"), ...tagged("search", 5, "P") };
  stored(app, "old", { ...tagged("refunds", 10, "P"), ...tagged("shipping", 6, "P"), ...others }, { labels: { v: 1 } });
  stored(app, "new", { ...tagged("refunds", 10, "F"), ...tagged("shipping", 6, "F"), ...others }, { labels: { v: 2 } });
  const { groups } = await json(app, "compare old new --by tag", { exit: 1 });
  expect(groups.map(({ key, outcome, difference }) => [key, outcome, difference])).toEqual([
    ["login", "inconclusive", 0],
    ["refunds", "worse", -1],
    ["search", "inconclusive", 0],
    ["shipping", "inconclusive", -1],
  ]);
  // By itself, that p-value would have been enough.
  expect(groups[3].p.worse).toBeCloseTo(1 / 64);
  expect((await app.run("compare old new --by tag", { exit: 1 })).stdout).toMatch(
    /refunds +worse +10 +100% +0% +-100 points \(/,
  );
  expect((await app.run("compare old new --by tag --markdown", { exit: 1 })).stdout).toContain(
    "| `refunds` | worse | 10 |",
  );

  stored(app, "newer", { ...tagged("refunds", 10, "F"), ...others }, { labels: { v: 2 } });
  const pooled = (await json(app, "compare old .niceeval --by label.v", { exit: 1 })).groups.at(-1);
  expect(pooled).toMatchObject({
    key: "2",
    experiments: ["new", "newer"],
    baseline: { attempts: 26 },
    outcome: "worse",
  });
});

test("a run that stopped when sure has groups to show, and none to compare", async () => {
  const tests = Object.fromEntries(
    Array.from({ length: 12 }, (_, n) => [
      `n${n}`,
      ['t.check((await t.send("go")).message, includes("go"));', `tags: ["t${n % 2}"]`],
    ]),
  );
  const app = running(tests, direct(), { "experiments/y.ts": direct({ send: 'return reply("no");' }) });
  await app.run("run x --runs 6");
  await app.run("run y --runs 6 --baseline x --stop-when-sure", { exit: 1 });
  const { groups } = await json(app, "show --by tag --experiment y");
  expect(groups.map(({ attempts, notNeeded, missing }) => [attempts + notNeeded, notNeeded > 0, missing])).toEqual([
    [36, true, 0],
    [36, true, 0],
  ]);
  const { stderr } = await app.run("compare x y --by tag", { exit: 2 });
  expect(stderr).toContain("says nothing of a group");
});

test("show says which experiments cannot be told from the best, and which no other beats", async () => {
  const app = project();
  const ran = (id, passes, estimatedCostUSD, count = 40) =>
    store(
      join(app.dir, ".niceeval"),
      id,
      suite(count, (n) => (n < passes ? "P" : "F")),
      { each: { estimatedCostUSD } },
    );
  ran("best", 38, 3);
  ran("close", 36, 1, 45);
  expect((await json(app, "show")).ranking).toBeUndefined();
  ran("dear", 35, 2);
  ran("cheap", 10, 0.1);
  ran("unknown", 20, undefined);
  expect((await json(app, "show")).ranking).toEqual({
    evals: 40,
    best: "best",
    tiedWithBest: ["close", "dear"],
    frontier: ["best", "close", "cheap"],
    unpriced: ["unknown"],
    unranked: [],
  });
  expect((await app.run("show")).stdout).toContain(
    "Cannot be told from it: close, dear\nNo other beats on both rate and cost: best, close, cheap (left out, with no known cost: unknown)",
  );
});

test("of eight equal experiments, one is seldom told from the best", () => {
  const random = seeded(3);
  const sides = () =>
    Array.from({ length: 8 }, (_, id) => ({
      experimentId: String(id),
      results: results(suite(40, () => (random.next() < 0.6 ? "P" : "F"))),
    }));
  const told = Array.from({ length: 200 }, () => rank(sides())).filter(({ tiedWithBest }) => tiedWithBest.length < 7);
  expect(told.length).toBeLessThanOrEqual(10);
});
