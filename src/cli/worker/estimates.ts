import { groupBy } from "../../core/collections.ts";
import { plural } from "../../core/text.ts";
import { dollars, duration, line, listed, points } from "../../reporters/format.ts";
import { concurrencyOf } from "../../runner/experiment.ts";
import { estimate, wallTimeMs, type Estimate } from "../../runner/plan/estimate.ts";
import type { ExperimentPlan, RunPlan } from "../../runner/plan/plan.ts";
import { sum } from "../../scoring/statistics/interval.ts";

type Estimated = Estimate & Pick<ExperimentPlan, "experiment">;

/** What `--dry` says of cost, time and power. */
export function estimateLines({ experiments, config, options }: RunPlan): string[] {
  const all = experiments.map((own) => ({ experiment: own.experiment, ...estimate(own) }));
  const slots = concurrencyOf(
    all.map(({ experiment }) => experiment),
    config,
    options,
  );
  const paid = all.filter(({ attempts }) => attempts > 0);
  const mayStop = options.stopWhenSure || paid.some(({ experiment }) => experiment.earlyExit && experiment.runs > 1);
  const about = mayStop ? "up to about" : "about";
  return [...(paid.length > 0 ? [costLine(paid, about), timeLine(paid, slots, about)] : []), ...powerLines(all)];
}

function costLine(paid: Estimated[], about: string): string {
  const unknown = paid.filter(({ costUSD }) => costUSD === undefined);
  if (unknown.length === paid.length) return "Estimated cost: unknown, since no earlier attempt has a cost.";
  const total = sum(paid.map(({ costUSD = 0 }) => costUSD));
  const budgets = paid.flatMap(({ experiment: { id, budget = Infinity }, costUSD = 0 }) =>
    costUSD > budget
      ? [` ${line(id)} would stop at its budget of ${dollars(budget)}, short of ${dollars(costUSD)}.`]
      : [],
  );
  return `Estimated cost: ${about} ${dollars(total)}, from earlier attempts${without(unknown)}.${budgets.join("")}`;
}

function timeLine(paid: Estimated[], slots: number, about: string): string {
  const unknown = paid.filter(({ durationsMs }) => !durationsMs?.length);
  if (unknown.length === paid.length) return "Estimated time: unknown, since no earlier attempt is like these.";
  const ofEach = paid.map(({ durationsMs = [], experiment }) =>
    wallTimeMs(durationsMs, experiment.definition.maxConcurrency ?? slots),
  );
  const together = wallTimeMs(
    paid.flatMap(({ durationsMs = [] }) => durationsMs),
    slots,
  );
  return `Estimated time: ${about} ${duration(Math.max(together, ...ofEach))}${without(unknown)}.`;
}

const without = (unknown: Estimated[]): string =>
  unknown.length > 0
    ? `, without ${listed(unknown.map(({ experiment }) => experiment.id))}, for which it is unknown`
    : "";

/** The cells of a sweep are often alike, and then share a line. */
function powerLines(all: Estimated[]): string[] {
  const rated = all.filter(({ experiment: { earlyExit, runs } }) => !earlyExit || runs === 1);
  return Array.from(
    groupBy(rated, powerText),
    ([text, alike]) => `${listed(alike.map(({ experiment }) => experiment.id))}: ${text}`,
  );
}

function powerText({ experiment: { evals, runs }, smallestChange, isNoiseAssumed }: Estimated): string {
  const planned = `${plural(evals.length * runs, "attempt")}, against as many of a baseline,`;
  if (smallestChange > 1) return `${planned} could not reliably detect any change in the pass rate. Raise --runs.`;
  const caveat = isNoiseAssumed ? " That assumes the noisiest evals, since none has been repeated yet." : "";
  return `${planned} could detect a change in the pass rate of about ${points(smallestChange)} points.${caveat}`;
}
