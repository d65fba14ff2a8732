import { decide } from "../../src/scoring/statistics/decision.ts";
import { look } from "../../src/scoring/statistics/stopping.ts";
import { seeded } from "../support/random.ts";
import { beta, concentrated, MARGIN, SCENARIOS, shifted } from "./simulation.ts";

/** Lets the product's rule uncover the attempts of a full run. `hidden` names the sides that are run, and not stored. */
export function stopWhenSure(full, question, hidden = ["candidate"]) {
  const evals = full.map((marks) => ({
    ...marks,
    ...Object.fromEntries(hidden.map((arm) => [arm, marks[arm].map(() => "open")])),
  }));
  for (let used = 0; ;) {
    const { wanted, early } = look(evals, question);
    if (wanted.length === 0) return { decision: early ?? decideOn(evals, question), used, evals };
    for (const { arm, at, round } of wanted) evals[at][arm][round] = full[at][arm][round];
    used += wanted.length;
  }
}

export function decideOn(evals, { margin }) {
  const trials = (marks) => ({ attempts: marks.length, passes: marks.filter((mark) => mark === "pass").length });
  return decide(
    evals.map(({ baseline, candidate }) => ({ baseline: trials(baseline), candidate: trials(candidate) })),
    margin,
  );
}

/** One row of the simulation. The full run and the one that stops see the same attempts. */
export function simulateStopping({ evals, attempts, repeats, require, hidden = ["candidate"] }) {
  const random = seeded(evals * 1000 + attempts);
  const question = { margin: MARGIN, require };
  const list = (length, make) => Array.from({ length }, make);
  const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
  const run = (chance) => list(attempts, () => (random.next() < chance ? "pass" : "fail"));

  function scenario([rate, correlation], change, prepare = (chances) => chances) {
    const trials = list(repeats, () => {
      const before = prepare(list(evals, () => beta(random, rate, correlation)));
      const after = change(before);
      const full = before.map((chance, at) => ({ baseline: run(chance), candidate: run(after[at]) }));
      const { decision, used } = stopWhenSure(full, question, hidden);
      const [[low, high], truth] = [decision.difference.interval, mean(after) - mean(before)];
      return {
        stopped: decision.outcome,
        full: decideOn(full, question).outcome,
        used,
        covers: low <= truth && truth <= high,
      };
    });
    const share = (key, ...outcomes) => mean(trials.map((trial) => outcomes.includes(trial[key])));
    return {
      used: mean(trials.map(({ used }) => used)) / (evals * attempts * hidden.length),
      coverage: share("covers", true),
      worse: { stopped: share("stopped", "worse"), full: share("full", "worse") },
      noWorse: share("stopped", "no-worse"),
      cleared: { stopped: share("stopped", "no-worse", "better"), full: share("full", "no-worse", "better") },
    };
  }

  const usual = SCENARIOS[1];
  const equals = SCENARIOS.map((suite) => scenario(suite, (same) => same));
  const atMargin = SCENARIOS.flatMap((suite) => [shifted, concentrated].map((kind) => scenario(suite, kind(MARGIN))));
  const withFirst = (chance) => (chances) => chances.with(0, chance);
  const changes = {
    drop10: scenario(usual, shifted(0.1)),
    drop20: scenario(usual, shifted(0.2)),
    oneBroke: scenario(usual, withFirst(0), withFirst(1)),
  };
  return {
    falseWorse: Math.max(...equals.map(({ worse }) => worse.stopped)),
    falseNoWorse: Math.max(...atMargin.map(({ noWorse }) => noWorse)),
    coverage: Math.min(...[...equals, ...atMargin, ...Object.values(changes)].map(({ coverage }) => coverage)),
    equal: equals[1],
    ...changes,
  };
}
