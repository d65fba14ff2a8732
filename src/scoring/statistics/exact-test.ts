import { sum, type Trials } from "./interval.ts";

/** Tails below this are dropped, which keeps the work near n^1.5 and moves no p-value that matters. */
const NEGLIGIBLE = 1e-18;

export interface Pair {
  baseline: Trials;
  candidate: Trials;
}

/** One-sided p-values: how often equal agents would leave the candidate this few passes, or this many. */
export interface Tails {
  worse: number;
  better: number;
}

interface Distribution {
  first: number;
  chances: number[];
}

/** The exact test stratified by eval. For one pair it is Fisher's, and for single attempts McNemar's. */
export function exactTest(pairs: readonly Pair[]): Tails {
  const { first, chances } = pairs.map(candidatePasses).reduce(convolve, { first: 0, chances: [1] });
  const at = sum(pairs.map(({ candidate }) => candidate.passes)) - first;
  return {
    worse: Math.min(1, sum(chances.slice(0, Math.max(at + 1, 0)))),
    better: Math.min(1, sum(chances.slice(Math.max(at, 0)))),
  };
}

/** Holm's step-down correction: the positions of the p-values that stand at this family-wise level. */
export function holm(pValues: readonly number[], level: number): Set<number> {
  const ranked = pValues.map((p, index) => ({ p, index })).sort((a, b) => a.p - b.p);
  const stop = ranked.findIndex(({ p }, rank) => p > level / (ranked.length - rank));
  return new Set(ranked.slice(0, stop < 0 ? undefined : stop).map(({ index }) => index));
}

/** With no difference, an eval's passes fall among both sides' attempts at random: a hypergeometric law. */
function candidatePasses({ baseline, candidate }: Pair): Distribution {
  const passes = baseline.passes + candidate.passes;
  const first = Math.max(0, passes - baseline.attempts);
  const logs = [0];
  let [log, peak] = [0, 0];
  for (let k = first; k < Math.min(passes, candidate.attempts); k++) {
    log += Math.log(((candidate.attempts - k) * (passes - k)) / ((k + 1) * (baseline.attempts - passes + k + 1)));
    peak = Math.max(peak, log);
    logs.push(log);
  }
  const weights = logs.map((value) => Math.exp(value - peak));
  const total = sum(weights);
  return { first, chances: weights.map((weight) => weight / total) };
}

function convolve(a: Distribution, b: Distribution): Distribution {
  if (b.chances.length === 1) return { first: a.first + b.first, chances: a.chances };
  const chances = a.chances.concat(b.chances.slice(1)).fill(0);
  b.chances.forEach((q, j) => a.chances.forEach((p, i) => (chances[i + j] = (chances[i + j] ?? 0) + p * q)));
  const from = chances.findIndex((chance) => chance > NEGLIGIBLE);
  const to = chances.findLastIndex((chance) => chance > NEGLIGIBLE);
  return { first: a.first + b.first + from, chances: chances.slice(from, to + 1) };
}
