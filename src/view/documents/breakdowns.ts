import { groupBy } from "../../core/collections.ts";
import { shortHash } from "../../core/hash.ts";
import { isRecord } from "../../core/json.ts";
import { metricRows } from "../../reporters/metrics.ts";
import type { GroupNumbers } from "../../results/groups.ts";
import { readMetrics } from "../../results/metrics.ts";
import { rank } from "../../results/ranking.ts";
import type { Side } from "../../results/side.ts";
import { extremesOf } from "../../scoring/statistics/interval.ts";
import type { Distribution, Experiment, GroupingRef, Groups, Matrix } from "./types.ts";

const BINS = 12;
const MAX_METADATA_KEYS = 20;
const MAX_GROUPS = 100;

/** The metrics that `show` would list. */
export function metricNamesOf(experiments: Experiment[]): string[] {
  const { rows } = metricRows(experiments.map(({ id, numbers }) => ({ id, metrics: numbers.metrics })));
  return [...new Set(rows.map(([name]) => name))];
}

/** All experiments share a metric's bins, so that their shapes can be compared. */
export function toDistributions(sides: Side[], names: string[]): Distribution[] {
  const read = sides.map((side) => readMetrics(side));
  return names.flatMap((name) => {
    const metrics = read.map((each) => each.get(name));
    const values = metrics.map((metric) => metric?.evals.flatMap((each) => each.values) ?? []);
    if (values.every(({ length }) => length === 0)) return [];
    const [low, high] = metrics.some((metric) => metric?.scale === "number") ? extremesOf(values.flat()) : [0, 1];
    const binOf = (value: number): number => Math.min(BINS - 1, Math.floor((BINS * (value - low)) / (high - low || 1)));
    const counts = values
      .map((own) => groupBy(own, binOf))
      .map((bins) => Array.from({ length: BINS }, (_, bin) => bins.get(bin)?.length ?? 0));
    return { name, low, high, counts };
  });
}

/** What these results can be grouped by, as `show --by` names it. */
export function groupingsOf(sides: Side[]): GroupingRef[] {
  const results = sides.flatMap((side) => side.results);
  const keys = new Set<string>();
  for (const { metadata } of results)
    for (const [key, value] of Object.entries(isRecord(metadata) ? metadata : {}))
      if ([value].flat().some((each) => each !== null && each !== "")) keys.add(`metadata.${key}`);
  const folders = new Set(results.map(({ id }) => id.slice(0, id.lastIndexOf("/") + 1)));
  return [
    ...(folders.size > 1 ? ["folder"] : []),
    ...(results.some(({ tags }) => tags?.some(Boolean)) ? ["tag"] : []),
    ...[...keys].slice(0, MAX_METADATA_KEYS),
  ].map((by) => ({ by, document: `groups/${shortHash(by)}`, withMetrics: `groups/${shortHash(by)}-metrics` }));
}

export function toGroups(all: GroupNumbers[], hasMetrics: boolean): Groups {
  const byKey = [...groupBy(all, ({ key }) => key)];
  const rows = byKey.slice(0, MAX_GROUPS).map(([key, groups]) => ({
    key,
    cells: groups.map(({ experiments: [experiment], metrics, ...numbers }) => {
      const { passRate, interval, noRate, evals, evalsWithPass, ungraded, missing } = numbers;
      return {
        experiment,
        passRate,
        interval,
        noRate,
        evals,
        evalsWithPass,
        ungraded,
        missing,
        ...(hasMetrics && { metrics }),
      };
    }),
  }));
  return { rows, count: byKey.length };
}

/** Experiments that have the same labels, and differ in the value of some, as `defineExperiments` makes them. */
export function toMatrices(experiments: Experiment[], sides: Side[]): Matrix[] {
  const alike = groupBy(experiments, ({ labels }) => JSON.stringify(Object.keys(labels).sort()));
  return [...alike.values()].flatMap((members) => {
    const varies = (valueOf: (experiment: Experiment) => unknown): boolean => new Set(members.map(valueOf)).size > 1;
    const labelled = Object.keys(members[0]?.labels ?? {}).filter((name) => varies(({ labels }) => labels[name]));
    if (labelled.length === 0) return [];
    const hasModelAxis = !labelled.includes("model") && varies(({ model }) => model);
    const cells = members.map(({ id, labels, model = "(unset)" }) => ({
      id,
      values: [...(hasModelAxis ? [model] : []), ...labelled.map((name) => String(labels[name]))],
    }));
    const ids = new Set(members.map(({ id }) => id));
    const own = sides.filter(({ experimentId }) => ids.has(experimentId));
    return { axes: [...(hasModelAxis ? ["model"] : []), ...labelled], cells, ranking: rank(own, 2) };
  });
}
