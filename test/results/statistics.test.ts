import { expect, test } from "vitest";
import { tally } from "../../src/results/tally.ts";
import { smallestChange } from "../../src/scoring/statistics/difference.ts";
import { exactTest, holm } from "../../src/scoring/statistics/exact-test.ts";
import { passAtK, passPowerK } from "../../src/scoring/statistics/pass-at-k.ts";
import { simulate } from "./simulation.ts";
import { result, results, suite } from "./support.ts";

const pair = (before, after, attempts) => ({
  baseline: { passes: before, attempts },
  candidate: { passes: after, attempts },
});

test.each([
  [17, 20, 0.6396, 0.9476],
  [5, 5, 0.5655, 1],
  [0, 10, 0, 0.2775],
])("%i of %i single attempts gives Wilson's interval", (passes, evals, low, high) => {
  const { interval } = tally(results(suite(evals, (index) => (index < passes ? "P" : "F"))));
  expect(interval).toEqual([expect.closeTo(low, 4), expect.closeTo(high, 4)]);
});

test("repeats that all agree add no certainty, and repeats of alike evals do", () => {
  const width = (marksOf) => tally(results(suite(20, marksOf))).interval.reduce((low, high) => high - low);
  const single = width((index) => (index % 2 ? "P" : "F"));
  expect(width((index) => (index % 2 ? "PPPP" : "FFFF"))).toBeCloseTo(single, 10);
  expect(width(() => "PPFF")).toBeLessThan(single * 0.6);
});

test("pass@k and pass^k draw without replacement", () => {
  expect(passAtK({ passes: 7, attempts: 10 }, 3)).toBeCloseTo(0.9917, 4);
  expect(passPowerK({ passes: 7, attempts: 10 }, 3)).toBeCloseTo(0.2917, 4);
});

test("the exact test is Fisher's for one eval, and McNemar's for single attempts", () => {
  expect(exactTest([pair(10, 0, 10)]).worse).toBeCloseTo(1 / 184_756, 12);
  expect(exactTest([pair(3, 1, 4)]).worse).toBeCloseTo(17 / 70, 12);
  const flips = [...Array(8).fill(pair(1, 0, 1)), pair(0, 1, 1), pair(1, 1, 1), pair(0, 0, 1)];
  expect(exactTest(flips)).toEqual({ worse: expect.closeTo(10 / 512, 12), better: expect.closeTo(511 / 512, 12) });
  expect(exactTest([pair(2500, 2500, 5000)]).worse).toBeCloseTo(0.508, 3);
});

test("Holm's correction stops at the first p-value that does not stand", () => {
  expect(holm([0.04, 0.01, 0.03, 0.005], 0.05)).toEqual(new Set([3, 1]));
});

test.each([
  [20, 0.21],
  [89, 0.1],
  [969, 0.03],
])("with a paired variance of 1/9, %i evals show a change of %d", (evals, change) => {
  expect(smallestChange({ variance: 1 / 9 / evals, size: Infinity })).toBeCloseTo(change, 2);
});

test("evals weigh the same, the agent's errors fail, and other errors count as neither", () => {
  const numbers = tally(results({ a: "PEE", b: "PFA", c: "EEE", d: "SSS" }), { runs: 3 });
  expect(numbers).toMatchObject({ errors: { agent: 1, infrastructure: 5 }, flaky: ["b"], repeats: { k: 3, evals: 1 } });
  expect(numbers.passRate).toBeCloseTo(2 / 3);
  expect(numbers.bounds).toEqual([expect.closeTo(2 / 9), expect.closeTo(7 / 9)]);
});

test("what is unknown is absent", () => {
  expect(tally(results({ a: "E" }))).toMatchObject({ noRate: "nothing-graded", bounds: [0, 1] });
  expect(tally(results({ a: "P" }))).not.toHaveProperty("costUSD");
  const cut = tally(results({ a: "FP", b: "FFF" }), { runs: 3, earlyExit: true });
  expect([cut.noRate, cut.passRate, cut.evalsWithPass]).toEqual(["early-exit", undefined, 1]);
  const usage = { inputTokens: 1, outputTokens: 1 };
  const partly = tally([result("a", 0, "P", { usage }), result("b", 0, "P", { usage, estimatedCostUSD: 1 })]);
  expect([partly.costUSD, partly.unpriced, partly.costPerPassUSD]).toEqual([1, 1, undefined]);
});

test("a pass costs what the failures, the judge and a replay's original cost too", () => {
  const replay = result("a", 0, "P", {
    replayOf: "@1aaaaaaa",
    original: { costUSD: 1, durationMs: 5 },
    judgeCostUSD: 0.5,
  });
  expect(tally([replay, result("b", 0, "F", { estimatedCostUSD: 2 })]).costPerPassUSD).toBe(3.5);
});

test.each([
  [5, 1],
  [5, 10],
  [30, 3],
])("simulation: %i evals with %i attempts keep their coverage and their false alarms", (evals, attempts) => {
  const repeats = 300;
  const slack = (share) => 3 * Math.sqrt((share * (1 - share)) / repeats);
  const { coverage, falseWorse, falseNoWorse } = simulate({ evals, attempts, repeats });
  expect(coverage.reduce((a, b) => a + b) / coverage.length).toBeGreaterThan(0.93);
  expect(Math.min(...coverage)).toBeGreaterThan(0.9 - slack(0.9));
  expect(Math.max(...falseWorse, ...falseNoWorse)).toBeLessThan(0.05);
});
