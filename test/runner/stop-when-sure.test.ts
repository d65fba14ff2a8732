import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { copySnapshots, openResults } from "../../src/entries/results.ts";
import { repository } from "../support/project.ts";
import { direct, sends, suite } from "../support/suites.ts";

/** Each attempt costs a dollar. It fails when `fails` holds of its eval `n` and of `nth`, which counts that eval's calls. */
const agent = (name, fails = "false", { before = "", keys = "" } = {}) =>
  direct({
    send: `const n = Number(input.text), nth = (calls[n] = (calls[n] ?? -1) + 1);
      log("${name} " + n); ${before}
      return { status: ${fails} ? "failed" : "completed", events: [], usage: { inputTokens: 1, outputTokens: 1, costUSD: 1 } };`,
    keys: `runs: 10, ${keys}`,
  }) + "\nconst calls = {};";

const numbered = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [n, sends(String(n))]));

/** Eight evals, the baseline `x` and the candidate `y`. */
const pair = (candidate, baseline = agent("x")) => suite(numbered(8), baseline, { "experiments/y.ts": candidate });

async function stored(candidate) {
  const project = pair(candidate);
  await project.run("run x");
  return project;
}

const GATE = "run y --baseline x --stop-when-sure";
const callsOf = (project, name) => project.logged().filter((line) => line.startsWith(name));
const compared = async (project, sides, env) => JSON.parse((await project.run(`compare ${sides} --json`, env)).stdout);
const finding = ({ outcome, difference, interval, p, moved }) => ({ outcome, difference, interval, p, moved });

test("a plain drop ends the run after one round, and every reader agrees", async () => {
  const project = await stored(agent("y", "n < 4"));
  const { report, stdout } = await project.report(`${GATE} --junit junit.xml`, { exit: 1 });
  expect(callsOf(project, "y").length).toBe(8);
  expect(stdout).toContain("saved 72 of 80 attempts and about $72.00");
  expect(report.experiments).toMatchObject([{ attempts: 8, missing: 0, ungraded: 0, notNeeded: 72, savedUSD: 72 }]);
  expect(project.read("junit.xml")).toContain('tests="8"');
  expect(finding(await compared(project, "x y", { exit: 1 }))).toEqual(finding(report.comparisons[0]));

  const shown = await project.run("show --experiment y");
  expect(shown.output).toContain("stopped when sure");
  expect(shown.output).not.toMatch(/incomplete|[1-9]\d* missing/);
  const copy = join(project.dir, "published");
  await copySnapshots((await openResults(join(project.dir, ".niceeval"))).latest(), copy, { redact: false });
  expect(finding(await compared(project, "x published", { exit: 1 }))).toMatchObject({ outcome: "worse" });

  await project.run(GATE, { exit: 1 });
  expect(callsOf(project, "y").length).toBe(8);
});

test("any other question names the command that completes the run, which pays only for the rest", async () => {
  const project = await stored(agent("y", "n < 4"));
  await project.run("run y e --baseline x --stop-when-sure --runs 6 --strict", { exit: 1 });
  project.write({ "experiments/z.ts": agent("z") });
  await project.run("run z --runs 1");
  for (const args of [
    "compare z y",
    "compare y x",
    "compare x y --metric cost",
    "run z --baseline y",
    "run y --baseline y",
  ]) {
    const { stderr } = await project.run(args, { exit: 2 });
    expect([args, stderr]).toEqual([args, expect.stringContaining("`niceeval run y e --strict --runs 6`")]);
  }
  await project.run("run x e/0 --force");
  await project.run("compare x y", { exit: 2 });

  await project.run("run y e --strict --runs 6", { exit: 1 });
  expect(callsOf(project, "y")).toHaveLength(48);
  expect(await compared(project, "z y", { exit: 1 })).toMatchObject({ outcome: "worse", candidate: { attempts: 48 } });
});

test("giving up is not no-worse, which --require waits for", async () => {
  const project = await stored(agent("y"));
  const plain = await project.report(GATE);
  expect([plain.report.comparisons[0].outcome, callsOf(project, "y").length]).toEqual(["inconclusive", 32]);
  expect(plain.stdout).toContain("does not rule out a drop of 5 points");
  await project.run("compare x y --require no-worse", { exit: 3 });

  const required = await project.report(`${GATE} --require no-worse --margin 15`);
  expect([required.report.comparisons[0].outcome, callsOf(project, "y").length]).toEqual(["no-worse", 48]);
  expect(await compared(project, "x y")).toMatchObject({ outcome: "no-worse", margin: 0.15 });
  await project.run("compare x y --margin 10", { exit: 2 });
});

test("an eval that broke goes on alone, though the others rose, and stays out of the rate", async () => {
  const project = pair(agent("y", "n === 0"), agent("x", "n > 0 && nth % 2"));
  await project.run("run x", { exit: 1 });
  const { report } = await project.report(GATE, { exit: 1 });
  const [comparison] = report.comparisons;
  expect(comparison.shift).toBe(undefined);
  expect(comparison.moved[0]).toMatchObject({ id: "e/0", significant: true });
  expect(callsOf(project, "y 0").length).toBeGreaterThan(callsOf(project, "y 1").length + 4);
  expect(report.experiments[0]).toMatchObject({ passRate: 7 / 8 });
  expect(report.experiments[0].repeats).toBeUndefined();
});

test("a baseline that runs too takes turns with the candidate", async () => {
  const project = pair(agent("y", "true"));
  const { report, stdout } = await project.report("run --baseline x --stop-when-sure --max-concurrency 1", { exit: 1 });
  expect(project.logged()).toEqual([0, 1, 2, 3, 4, 5, 6, 7].flatMap((n) => [`x ${n}`, `y ${n}`]));
  expect(report.experiments).toMatchObject([{ notNeeded: 72 }, { notNeeded: 72 }]);
  expect(stdout).toContain("niceeval compare x y");
  expect(finding(await compared(project, "x y", { exit: 1 }))).toEqual(finding(report.comparisons[0]));
  await project.run("run --baseline x --stop-when-sure", { exit: 1 });
  expect(project.logged().length).toBe(16);
});

test("each of several candidates stops by itself, and their baseline goes as far as the last", async () => {
  const project = pair(agent("y", "true"));
  project.write({ "experiments/z.ts": agent("z") });
  const { report } = await project.report("run --baseline x --stop-when-sure", { exit: 1 });
  const [x, y, z] = ["x", "y", "z"].map((name) => callsOf(project, name).length);
  expect([y, x, z > y && z < 80]).toEqual([8, z, true]);
  expect([await compared(project, "x y", { exit: 1 }), await compared(project, "x z")].map(finding)).toEqual(
    report.comparisons.map(finding),
  );
});

test("attempts that are on both sides are no evidence, and reused ones are", async () => {
  const project = pair(agent("y"), agent("x", 'unseen("BROKEN")'));
  await project.run("run x --runs 5");
  cpSync(join(project.dir, ".niceeval"), join(project.dir, "main"), { recursive: true });
  const same = await project.report("run x --runs 5 --baseline main --stop-when-sure");
  expect([same.report.comparisons[0].unchanged, project.logged().length]).toEqual([true, 40]);
  const more = await project.report("run x --baseline main --stop-when-sure", { BROKEN: "1", exit: 1 });
  expect(project.logged().length).toBe(48);
  expect(more.report.comparisons[0]).toMatchObject({ shared: 40, difference: -1 });

  // Its first round alone would be worse, but the others are paid for, and say more.
  project.write({ "experiments/y.ts": agent("y", "nth === 0 && n < 4") });
  await project.run("run y --runs 9 --max-concurrency 1", { exit: 1 });
  const { report } = await project.report("run y --baseline main --stop-when-sure");
  expect(report.comparisons[0].difference).toBeGreaterThan(-0.06);
});

test("a spent budget or an outage is not a sure answer", async () => {
  const project = await stored(agent("y"));
  const poor = await project.report(`${GATE} --budget 12 --max-concurrency 1`, { exit: 3 });
  expect(poor.report.experiments[0].missing).toBe(68);
  await project.run("compare x y", { exit: 3 });

  project.write({ "experiments/y.ts": agent("y", "false", { before: 'if (n < 2) throw new Error("boom");' }) });
  const outage = await project.report(GATE, { exit: 3 });
  expect(outage.report.experiments[0].missing).toBe(16);
  expect(poor.output + outage.output).not.toContain("when sure");
});

test("after Ctrl+C the attempts are missing, and running again goes on to the same stop", async () => {
  const project = await stored(
    agent("y", "false", { before: 'if (nth === 2 && unseen("HANG")) await sleep(60_000);' }),
  );
  const { child, done } = project.start(GATE, { HANG: "1" });
  await vi.waitFor(() => expect(callsOf(project, "y")).toHaveLength(24), { timeout: 30_000 });
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
  expect((await compared(project, "x y", { exit: 3 })).candidate).toMatchObject({ attempts: 16, missing: 64 });
  const { report } = await project.report(GATE);
  expect(report.experiments[0]).toMatchObject({ attempts: 32, reused: 16, notNeeded: 48 });
});

test("a stop goes out of date with its attempts", async () => {
  const project = await stored(agent("y", "n < 4"));
  await project.run(GATE, { exit: 1 });
  project.write({ "experiments/y.ts": agent("y") });
  await project.run("run y e/0");
  const [numbers] = JSON.parse((await project.run("show --experiment y --json")).stdout).experiments;
  expect([numbers.attempts, numbers.missing, numbers.notNeeded]).toEqual([10, 70, undefined]);
});

test.each([
  ["", "needs a baseline"],
  ["--baseline x --shard 1/2", "a shard sees only its own"],
  ["--baseline x --metric cost", "only for the pass rate"],
  ["--baseline x --min-pass-rate 0.5", "says nothing of a floor"],
  ["--baseline x --early-exit", "--no-early-exit"],
])("it refuses %j before anything is paid for", async (flags, reason) => {
  const project = pair(agent("y"));
  const { stderr } = await project.run(`run --stop-when-sure ${flags}`.trim(), { exit: 2 });
  expect([stderr, project.logged()]).toEqual([expect.stringContaining(reason), []]);
});

test("the CI guide's gate, as written", async () => {
  const guide = readFileSync(join(repository, "docs/ci.md"), "utf8");
  const [, onPullRequest, onPush] = /run: npx niceeval (run .*--stop-when-sure.*)[^]*?run: npx niceeval (run .*)/.exec(
    guide,
  );
  const cheap = (fails) => agent("mine", fails).replace("costUSD: 1", "costUSD: 0.01");
  const main = suite(numbered(8), undefined, { "experiments/mine.ts": cheap() });
  await main.run(onPush);
  for (const [fails, exit, calls] of [
    [undefined, 0, 0],
    ["n > 99", 0, 32],
    ["n < 4", 1, 8],
  ]) {
    const branch = suite(numbered(8), undefined, { "experiments/mine.ts": cheap(fails) });
    cpSync(join(main.dir, ".niceeval"), join(branch.dir, ".niceeval"), { recursive: true });
    await branch.run(onPullRequest, { exit });
    expect(branch.logged()).toHaveLength(calls);
  }
});
