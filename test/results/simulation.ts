import { decide } from "../../src/scoring/statistics/decision.ts";
import { passRate } from "../../src/scoring/statistics/pass-rate.ts";
import { seeded } from "../support/random.ts";

export const MARGIN = 0.05;
export const TRUE_RATES = [0.1, 0.3, 0.5, 0.7, 0.85, 0.95];

/** The correlation between two attempts of one eval: from evals that are all alike to nearly all-or-nothing ones. */
export const CORRELATIONS = [0.1, 0.4, 0.8];

/** Suites, each as its rate and its correlation. */
export const SCENARIOS = [
  [0.5, 0.1],
  [0.7, 0.4],
  [0.95, 0.8],
];

export const shifted = (drop) => (chances) => {
  const mean = chances.reduce((a, b) => a + b) / chances.length;
  return chances.map((chance) => chance * Math.max(0, 1 - drop / mean));
};

/** The whole drop falls on as few evals as can bear it. */
export const concentrated = (drop) => (chances) => {
  let left = drop * chances.length;
  return chances.map((chance) => {
    const taken = Math.min(chance, left);
    left -= taken;
    return chance - taken;
  });
};

/** One cell of the simulation. Each measure is the share of `repeats` seeded experiments, for every scenario in turn. */
export function simulate({ evals, attempts, repeats }) {
  const random = seeded(evals * 1000 + attempts);
  const list = (length, make) => Array.from({ length }, (_, index) => make(index));
  const share = (happens) => list(repeats, happens).filter(Boolean).length / repeats;
  const suite = (rate, correlation) => list(evals, () => beta(random, rate, correlation));
  const run = (chance) => ({ attempts, passes: list(attempts, random.next).filter((draw) => draw < chance).length });
  const outcome = (before, after) =>
    decide(
      before.map((chance, at) => ({ baseline: run(chance), candidate: run(after[at]) })),
      MARGIN,
    ).outcome;

  const chanceOf = (wanted, rate, correlation, change) =>
    share(() => {
      const before = suite(rate, correlation);
      return outcome(before, change(before)) === wanted;
    });

  return {
    coverage: TRUE_RATES.flatMap((rate) =>
      CORRELATIONS.map((correlation) =>
        share(() => {
          const [low, high] = passRate(suite(rate, correlation).map(run)).interval;
          return low <= rate && rate <= high;
        }),
      ),
    ),
    falseWorse: SCENARIOS.map(([rate, correlation]) => chanceOf("worse", rate, correlation, (same) => same)),
    falseNoWorse: SCENARIOS.flatMap(([rate, correlation]) =>
      [shifted, concentrated].map((kind) => chanceOf("no-worse", rate, correlation, kind(MARGIN))),
    ),
    power: {
      drop10: chanceOf("worse", 0.7, 0.4, shifted(0.1)),
      drop20: chanceOf("worse", 0.7, 0.4, shifted(0.2)),
      oneBroke: share(() => {
        const others = suite(0.7, 0.4).slice(1);
        return outcome([1, ...others], [0, ...others]) === "worse";
      }),
      noWorse: chanceOf("no-worse", 0.7, 0.4, (same) => same),
    },
  };
}

/** An eval's own chance of passing, from the beta law with this mean and correlation. */
export function beta(random, mean, correlation) {
  const size = 1 / correlation - 1;
  return 1 / (1 + Math.exp(logGamma(random, (1 - mean) * size) - logGamma(random, mean * size)));
}

/** The log of a gamma variate: Marsaglia and Tsang's method at shape + 1, scaled down. */
function logGamma(random, shape) {
  const d = shape + 2 / 3;
  const logUniform = () => Math.log(1 - random.next());
  for (;;) {
    const normal = Math.sqrt(-2 * logUniform()) * Math.cos(2 * Math.PI * random.next());
    const v = (1 + normal / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && logUniform() < normal ** 2 / 2 + d - d * v + d * Math.log(v))
      return Math.log(d * v) + logUniform() / shape;
  }
}
