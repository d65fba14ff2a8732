import { decideMetric } from "../../src/scoring/statistics/metric-decision.ts";
import { metricMean } from "../../src/scoring/statistics/metric-mean.ts";
import { seeded } from "../support/random.ts";

const MARGIN = 0.05;
const SCORE = { scale: "score", better: "higher" };
const COST = { scale: "number", better: "lower" };

const list = (length, make) => Array.from({ length }, (_, index) => make(index));
const average = (values) => values.reduce((a, b) => a + b) / values.length;
const normal = (random) => Math.sqrt(-2 * Math.log(1 - random.next())) * Math.cos(2 * Math.PI * random.next());
/** With a mean of 1. */
const logNormal = (random, sigma) => Math.exp(sigma * normal(random) - sigma ** 2 / 2);
/** As far either way as the range from 0 to 1 allows, and at most 0.2. */
const around = (random, centre) => centre + (2 * random.next() - 1) * Math.min(0.2, centre, 1 - centre);
const coin = (random, chance) => Number(random.next() < chance);

/** Each has the true `mean` over all tasks, draws an eval's own mean, and draws an attempt's value from that. */
export const LAWS = {
  "Judged scores": { kind: SCORE, mean: 0.75, ofEval: (random) => around(random, 0.75), ofAttempt: around },
  "Scores nearly all 1, else 0": { kind: SCORE, mean: 0.98, ofEval: (random) => around(random, 0.98), ofAttempt: coin },
  "Scores nearly all 1, else 0.5": {
    kind: SCORE,
    mean: 0.99,
    ofEval: (random) => around(random, 0.99),
    ofAttempt: (random, own) => (own < 0.5 ? coin(random, 2 * own) : 1 + coin(random, 2 * own - 1)) / 2,
  },
  "Log-normal costs, evals alike": {
    kind: COST,
    mean: 1,
    ofEval: () => 1,
    ofAttempt: (random, own) => own * logNormal(random, 1),
  },
  "Log-normal costs, evals log-normal too": {
    kind: COST,
    mean: 1,
    ofEval: (random) => logNormal(random, 1),
    ofAttempt: (random, own) => own * logNormal(random, 1),
  },
  "Costs that seldom jump threefold": {
    kind: COST,
    mean: 1,
    ofEval: (random) => logNormal(random, 0.5),
    ofAttempt: (random, own) => (own * (1 + 2 * coin(random, 0.05))) / 1.1,
  },
};

const spreadOut = (loss) => (means, kind) =>
  means.map((own) => own * (kind === COST ? 1 + loss : 1 - loss / average(means)));

/** The whole loss falls on as few evals as can bear it. */
const concentrated = (loss) => (means, kind) => {
  let left = loss * means.length * (kind === COST ? average(means) : 1);
  return means.map((own) => {
    const taken = kind === COST ? left : Math.min(own, left);
    left -= taken;
    return kind === COST ? own + taken : own - taken;
  });
};

/** Each measure is the share of `repeats` seeded experiments. */
export function simulateMetric({ kind, mean, ofEval, ofAttempt }, { evals, attempts, repeats }) {
  const random = seeded(evals * 1000 + attempts);
  const share = (happens) => list(repeats, happens).filter(Boolean).length / repeats;
  const suite = () => list(evals, () => ofEval(random));
  const run = (own) => list(attempts, () => ofAttempt(random, own));
  const chanceOf = (wanted, change) =>
    share(() => {
      const before = suite();
      const after = change(before, kind);
      const pairs = before.map((own, at) => ({ baseline: run(own), candidate: run(after[at]) }));
      return wanted.includes(decideMetric(pairs, kind, MARGIN).outcome);
    });
  return {
    coverage: share(() => {
      const [low, high] = metricMean(suite().map(run), kind.scale).interval;
      return low <= mean && mean <= high;
    }),
    falseWorse: chanceOf(["worse"], (same) => same),
    // `better` passes `--require no-worse` too.
    falseNoWorse: Math.max(...[spreadOut, concentrated].map((how) => chanceOf(["no-worse", "better"], how(MARGIN)))),
    power: chanceOf(["worse"], spreadOut(kind === COST ? 0.5 : 0.1)),
  };
}
