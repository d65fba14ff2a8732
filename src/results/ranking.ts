import { exactTest } from "../scoring/statistics/exact-test.ts";
import { mean, rateOf, type Trials } from "../scoring/statistics/interval.ts";
import { readingsOf } from "./readings.ts";
import { inWholeRounds } from "./savings.ts";
import type { Side } from "./side.ts";
import { type EvalTrials, isCutShort, trialsByEval } from "./tally.ts";

const FALSE_ALARMS = 0.05;
const FEWEST_EXPERIMENTS = 3;

/** Means of the same amounts in another order differ by less. */
const DIGITS = 12;

/** Plain JSON, with experiments by id and the highest rate first. */
export interface Ranking {
  /** Those that every ranked experiment graded. All else is over these alone, so that like is set against like. */
  evals: number;
  best: string;
  /** The others whose rates are not below the best's by more than chance explains. */
  tiedWithBest: string[];
  /** Those that no other beats on both rate and the agent's cost, as measured. */
  frontier: string[];
  /** Left out of the frontier, since the cost of some eval is not known. */
  unpriced: string[];
  /** Left out altogether, since they have no rate. */
  unranked: string[];
}

interface Entry {
  id: string;
  trials: Trials[];
  rate: number;
  cost: number;
}

/** Undefined unless at least `fewest` experiments have a rate, and an eval in common. */
export function rank(sides: Side[], fewest = FEWEST_EXPERIMENTS): Ranking | undefined {
  if (sides.length < fewest) return undefined;
  const graded = sides.map((side) => ({ id: side.experimentId, evals: gradedEvalsOf(side) }));
  const rated = graded.filter(({ evals }) => evals.size > 0);
  const common = [...(rated[0]?.evals.keys() ?? [])].filter((id) => rated.every(({ evals }) => evals.has(id)));
  if (rated.length < fewest || common.length === 0) return undefined;
  const entries = rated
    .map(({ id, evals }) =>
      toEntry(
        id,
        common.flatMap((each) => evals.get(each) ?? []),
      ),
    )
    .sort((a, b) => b.rate - a.rate || a.cost - b.cost || 0);
  const [best, ...others] = entries;
  if (!best) return undefined;
  // The data chose the best, so any of them might have been set against any other.
  const level = FALSE_ALARMS / (entries.length * others.length);
  const priced = entries.filter(({ cost }) => !Number.isNaN(cost));
  return {
    evals: common.length,
    best: best.id,
    tiedWithBest: idsOf(others.filter((other) => other.rate === best.rate || chanceOfGap(best, other) > level)),
    frontier: idsOf(priced.filter((entry) => !priced.some((other) => beats(other, entry)))),
    unpriced: idsOf(entries.filter((entry) => !priced.includes(entry))),
    unranked: idsOf(graded.filter(({ evals }) => evals.size === 0)),
  };
}

const idsOf = (entries: { id: string }[]): string[] => entries.map(({ id }) => id);

function gradedEvalsOf(side: Side): Map<string, EvalTrials> {
  const evals = isCutShort(side.results, side) ? [] : [...trialsByEval(inWholeRounds(side.results, side))];
  return new Map(evals.filter(([, { attempts }]) => attempts > 0));
}

/** Its cost is NaN if an eval has none. */
function toEntry(id: string, trials: EvalTrials[]): Entry {
  const costOf = ({ results }: EvalTrials): number =>
    mean(results.flatMap((result) => readingsOf(result).get("cost")?.value ?? []));
  const over = (measure: (each: EvalTrials) => number): number => Number(mean(trials.map(measure)).toPrecision(DIGITS));
  return { id, trials, rate: over(rateOf), cost: over(costOf) };
}

function chanceOfGap(best: Entry, other: Entry): number {
  const pairs = best.trials.flatMap((baseline, at) => {
    const candidate = other.trials[at];
    return candidate ? { baseline, candidate } : [];
  });
  return exactTest(pairs).worse;
}

function beats(a: Entry, b: Entry): boolean {
  return a.rate >= b.rate && a.cost <= b.cost && (a.rate > b.rate || a.cost < b.cost);
}
