import { expect, test } from "vitest";
import { compare, comparisonExitCode } from "../../src/results/comparison.ts";
import { summarizeMetrics } from "../../src/results/metrics.ts";
import { decide } from "../../src/scoring/statistics/decision.ts";
import { exactTest } from "../../src/scoring/statistics/exact-test.ts";
import { metricDifference } from "../../src/scoring/statistics/metric-difference.ts";
import { metricMean } from "../../src/scoring/statistics/metric-mean.ts";
import { passRate } from "../../src/scoring/statistics/pass-rate.ts";
import { risesBeyondChance } from "../../src/scoring/statistics/permutation-test.ts";
import { seeded } from "../support/random.ts";
import { LAWS, simulateMetric } from "./metric-simulation.ts";
import { result } from "./support.ts";

const list = (length, make) => Array.from({ length }, (_, index) => make(index));
const trials = (values) => ({ passes: values.filter(Boolean).length, attempts: values.length });
const near = (values) => values.map((value) => expect.closeTo(value, 9));

/** A side whose evals have these scores, one for each attempt. `null` is an attempt that its service broke off, and "A" one that the agent did. */
function side(evals) {
  const results = evals.flatMap((scores, at) =>
    scores.map((score, attempt) =>
      score === null || score === "A"
        ? result(`e${at}`, attempt, score ?? "E")
        : result(`e${at}`, attempt, "P", {
            assertions: [{ name: "q", named: true, severity: "soft", outcome: "passed", score }],
          }),
    ),
  );
  return { label: "x", experimentId: "x", results };
}

const onQ = (before, after, metrics = ["q"]) => compare(side(before), side(after), { metrics });

test("scores of 0 and 1 get the intervals and the test of a pass rate", () => {
  const random = seeded(7);
  for (let round = 0; round < 100; round++) {
    const run = (chance) => random.list(1, 5, () => Number(random.next() < chance));
    const pairs = random.list(1, 15, () => ({ baseline: run(0.4), candidate: run(0.7) }));
    const counted = pairs.map(({ baseline, candidate }) => ({
      baseline: trials(baseline),
      candidate: trials(candidate),
    }));
    const scores = pairs.map(({ baseline }) => baseline);
    expect(metricMean(scores, "score").interval).toEqual(near(passRate(scores.map(trials)).interval));
    expect(metricDifference(pairs, "score").interval).toEqual(near(decide(counted, 0.05).difference.interval));

    const even = random.list(2, 10, () => ({
      baseline: list(3, () => +(random.next() < 0.4)),
      candidate: list(3, () => +(random.next() < 0.7)),
    }));
    const p = exactTest(
      even.map((pair) => ({ baseline: trials(pair.baseline), candidate: trials(pair.candidate) })),
    ).better;
    if (Math.abs(p - 0.025) > 0.004) expect(risesBeyondChance(even, 0.025)).toBe(p < 0.025);
  }
});

test("metrics share the false alarms", () => {
  const [before, after] = [list(6, () => [0.9]), list(6, () => [0.5])];
  expect(onQ(before, after).outcome).toBe("worse");
  expect(onQ(before, after, ["q", "pass"]).outcome).toBe("inconclusive");
});

test("one eval whose score broke is worse, and one that rose does not hide a loss", () => {
  const random = seeded(1);
  const noisy = () => list(30, () => list(10, random.next));
  const broke = onQ([list(10, () => 0.9), ...noisy()], [list(10, () => 0.7), ...noisy()]);
  expect(broke.metrics.q).toMatchObject({ outcome: "worse", beyondChance: { worse: ["e0"] } });
  const rose = onQ([list(10, () => 0.5), [1], [1]], [list(10, () => 0.6), [0], [0]]);
  expect(rose.outcome).toBe("inconclusive");
});

test("values that are unavailable cannot make a side no worse", () => {
  const full = list(100, () => [0.9, 0.9]);
  const lacking = (count) => full.map((scores, at) => (at < count ? [null, null] : scores));
  expect(comparisonExitCode([onQ(full, lacking(1))], "no-worse")).toBe(0);
  expect(onQ(full, lacking(10)).metrics.q).toMatchObject({ outcome: "inconclusive", errorsCouldHideRegression: true });
  expect(comparisonExitCode([onQ(full, lacking(10))])).toBe(3);
  expect(comparisonExitCode([onQ(full, full, ["cost"])])).toBe(3);
});

test("an agent that crashes before it is scored gains nothing, and an eval that always crashes blocks nothing", () => {
  const crashing = (count) => list(30, (at) => list(10, () => (at < count ? "A" : 0.9)));
  expect(onQ(crashing(2), crashing(2)).outcome).toBe("no-worse");
  expect(onQ(crashing(2), crashing(3)).metrics.q).toMatchObject({
    outcome: "inconclusive",
    errorsCouldHideRegression: true,
  });
  const stored = side(crashing(2));
  for (const each of stored.results) each.locator = `@${each.id}${each.attempt}`;
  const reused = compare(stored, structuredClone(stored), { metrics: ["q"] });
  expect([reused.metrics.q.unchanged, comparisonExitCode([reused], "no-worse")]).toEqual([true, 0]);

  const outage = {
    ...stored,
    results: stored.results.map((each) => (each.id === "e9" ? result("e9", each.attempt, "E") : each)),
  };
  expect(comparisonExitCode([compare(stored, outage, { metrics: ["q"] })])).toBe(3);
});

test("numbers that are negative, or 0 in the baseline, are compared by their difference", () => {
  const each = (value) => list(20, () => [value, value, value, value, value]);
  expect(onQ(each(-10), each(-12)).metrics.q).toMatchObject({ outcome: "worse", difference: -2 });
  expect(onQ(each(-10), each(-10)).outcome).toBe("no-worse");
  const fromZero = onQ(each(0), each(3)).metrics.q;
  expect([fromZero.outcome, fromZero.ratio, fromZero.interval.every(Number.isFinite)]).toEqual([
    "better",
    undefined,
    true,
  ]);
});

test("an eval that no longer records the metric is named", () => {
  const after = side([[0.9]]);
  after.results.push(result("e1", 0, "P"));
  const { metrics } = compare(side([[0.9], [0.9], [0.9]]), after, { metrics: ["q"] });
  expect(metrics.q).toMatchObject({ paired: 1, oneSided: ["e1"] });
});

test("early exit leaves no mean", () => {
  expect(summarizeMetrics({ ...side([[0.9]]), runs: 3, earlyExit: true }).q).not.toHaveProperty("mean");
});

test.each(Object.keys(LAWS))("simulation: %s keep their false alarms", (name) => {
  for (const [evals, attempts] of [
    [5, 3],
    [20, 1],
  ]) {
    const { coverage, falseWorse, falseNoWorse } = simulateMetric(LAWS[name], { evals, attempts, repeats: 200 });
    expect(Math.max(falseWorse, falseNoWorse)).toBeLessThanOrEqual(0.05);
    expect(coverage).toBeGreaterThan(0.85);
  }
});
