import { expect, test } from "vitest";
import { look } from "../../src/scoring/statistics/stopping.ts";
import { seeded } from "../support/random.ts";
import { decideOn, simulateStopping, stopWhenSure } from "./stopping-simulation.ts";

const question = { margin: 0.05 };
const list = (length, make) => Array.from({ length }, make);

test("it keeps the error rates and the power, for under half the attempts", () => {
  const { falseWorse, falseNoWorse, equal, drop20, oneBroke } = simulateStopping({
    evals: 20,
    attempts: 10,
    repeats: 80,
  });
  // With so few repeats, this is 5% and two standard errors. The bench has the precise figures.
  expect(Math.max(falseWorse, falseNoWorse)).toBeLessThanOrEqual(0.1);
  expect(equal.used).toBeLessThan(0.5);
  expect(drop20.used).toBeLessThan(0.33);
  expect(Math.min(drop20.worse.stopped, oneBroke.worse.stopped)).toBeGreaterThan(0.95);
});

test("an eval that the full run finds broken always makes it worse, and no other is ever named", () => {
  const random = seeded(7);
  let broken = 0;
  for (let trial = 0; trial < 300; trial++) {
    const [runs, baselineRuns] = [random.int(2, 25), random.int(2, 25)];
    const marks = (count, chance) => list(count, () => (random.next() < chance ? "pass" : "fail"));
    const full = random.list(1, 6, () => ({
      baseline: marks(baselineRuns, random.next()),
      candidate: marks(runs, random.next()),
    }));
    const hidden = random.pick([["candidate"], ["baseline", "candidate"]]);
    const { decision } = stopWhenSure(full, { ...question, require: random.pick([undefined, "no-worse"]) }, hidden);
    const named = decideOn(full, question).beyondChance.worse;
    expect([...decision.beyondChance.worse].filter((at) => !named.has(at))).toEqual([]);
    if (named.size === 0) continue;
    expect(decision.outcome).toBe("worse");
    broken++;
  }
  expect(broken).toBeGreaterThan(50);
});

test.each([undefined, "no-worse"])("errors keep it going where passes would let it stop (require: %s)", (require) => {
  const after = (mark) =>
    list(100, (_, at) => ({
      baseline: list(5, () => "pass"),
      candidate: list(5, (__, round) => (round >= 3 ? "open" : at < 10 ? mark : "pass")),
    }));
  expect(look(after("pass"), { ...question, require }).early?.outcome).toBe("no-worse");
  expect(look(after("unknown"), { ...question, require }).wanted).toHaveLength(100);
});
