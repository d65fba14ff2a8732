import { ExitCode } from "../core/exit-codes.ts";
import { line } from "../reporters/format.ts";
import { valueText } from "../reporters/metrics.ts";
import { basisText } from "../reporters/numbers.ts";
import { assumingValue, evalsOf, type Metric, readMetrics, summarize } from "../results/metrics.ts";
import type { Side } from "../results/side.ts";
import { isCutShort, tally } from "../results/tally.ts";
import { extremesOf, type Interval, mean } from "../scoring/statistics/interval.ts";

export interface MinScore {
  name: string;
  minimum: number;
}

export interface Ruling {
  exitCode: ExitCode;
  reason?: string;
}

/** Means of fractions drift: 7 of 10 must reach 0.7. */
export const TOLERANCE = 1e-9;

export function scoresReach(minScores: readonly MinScore[], side: Side): Ruling[] {
  if (minScores.length === 0) return [];
  const [metrics, basis] = [readMetrics(side), basisText(tally(side.results, side))];
  return minScores.map((minScore) => {
    const { exitCode, reason } = scoreReaches(minScore, metrics.get(minScore.name), side);
    return { exitCode, reason: `${reason}. It rests on ${basis}` };
  });
}

function scoreReaches({ name, minimum }: MinScore, metric: Metric | undefined, side: Side): Ruling {
  const [id, wanted] = [side.experimentId, `--min-score ${line(name)}=${minimum}`];
  if (metric?.better === "lower") {
    const reason = `${wanted} sets a floor, and lower is better for that metric. Use --baseline with --metric`;
    return { exitCode: ExitCode.cannotStart, reason };
  }
  const isFair = !isCutShort(side.results, side);
  const summary = metric && summarize(metric, isFair);
  if (!metric || summary?.mean === undefined) {
    const cause = isFair ? "no attempt has a value" : "early exit cut it short; add --no-early-exit";
    return { exitCode: ExitCode.noAnswer, reason: `${id} has no mean to hold against ${wanted}: ${cause}` };
  }
  const { mean: centre, n, unavailable } = summary;
  // A mean just under the floor must not be rounded up to it.
  const shown = (value: number): string =>
    value < minimum - TOLERANCE && valueText(name, value) === valueText(name, minimum)
      ? String(Number(value.toPrecision(10)))
      : valueText(name, value);
  const seen = `the mean ${line(name)} of ${id}, ${shown(centre)}${unavailable > 0 ? `, ${unavailable} unavailable` : ""},`;
  if (metric.scale === "number" && unavailable >= n)
    return { exitCode: ExitCode.noAnswer, reason: `${seen} lacks too many values to be held against ${wanted}` };
  const [lowest, highest] = boundsOf(metric);
  if (highest < minimum - TOLERANCE) return { exitCode: ExitCode.fails, reason: `${seen} is below ${wanted}` };
  if (lowest >= minimum - TOLERANCE) return { exitCode: ExitCode.holds, reason: `${seen} meets ${wanted}` };
  const range = `${shown(lowest)} to ${shown(highest)}`;
  return { exitCode: ExitCode.noAnswer, reason: `${seen} could be anywhere from ${range}, on both sides of ${wanted}` };
}

/** The mean if every unknown value were at its lowest, and at its highest. For a number, those are the extremes seen. */
function boundsOf(metric: Metric): Interval {
  const evals = evalsOf(metric);
  const [low, high] = metric.scale === "score" ? [0, 1] : extremesOf(evals.flatMap(({ values }) => values));
  const assuming = (value: number): number => mean(evals.map((each) => mean(assumingValue(value, each))));
  return [assuming(low), assuming(high)];
}
