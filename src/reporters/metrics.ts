import { AGENT_METRICS } from "../core/metric-names.ts";
import { plural } from "../core/text.ts";
import type { MetricComparison } from "../results/metric-comparison.ts";
import { byName, type MetricSummary } from "../results/metrics.ts";
import { dollars, duration, line, listed, points, quantity, signedPoints } from "./format.ts";
import { code, inline, markdownTable } from "./markdown-text.ts";
import { type Style, table } from "./style.ts";

/** Of the user's own. A dataset may name an assertion after each of its rows. */
const MAX_METRICS = 20;

const FORMATS = new Map([
  ["cost", dollars],
  ["duration", duration],
  ["tokens", quantity],
]);

export interface Measured {
  id: string;
  metrics: Record<string, MetricSummary>;
}

/** Only a score of exactly 1 shows as 1. */
export function valueText(name: string, value: number): string {
  const digits = Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3));
  return FORMATS.get(name)?.(value) ?? (digits === 1 && value < 1 ? ">0.999" : String(digits));
}

export function meanText(name: string, { mean, interval }: MetricSummary): string {
  if (mean === undefined) return "no mean";
  return `${valueText(name, mean)}${interval ? ` (${interval.map((end) => valueText(name, end)).join(" to ")})` : ""}`;
}

/** The names to show, which are those with the most values, and a sentence about the rest. */
export function metricsToShow(weights: ReadonlyMap<string, number>): { names: string[]; more: string[] } {
  const own = [...weights].filter(([name]) => !AGENT_METRICS.includes(name)).sort((a, b) => b[1] - a[1]);
  const hidden = new Set(own.slice(MAX_METRICS).map(([name]) => name));
  return {
    names: [...weights.keys()].filter((name) => !hidden.has(name)).sort(byName),
    more: hidden.size > 0 ? [`And ${plural(hidden.size, "more metric")}, which --json lists.`] : [],
  };
}

/** A row for each metric of each. Of an agent that reports no usage, `cost` and `tokens` would only be noise. */
export function metricRows<Each extends Measured>(
  all: readonly Each[],
): { rows: [string, Each, MetricSummary][]; more: string[] } {
  const rows = all.flatMap((each) =>
    Object.entries(each.metrics)
      .filter(([name, { n }]) => n > 0 || !AGENT_METRICS.includes(name))
      .map(([name, summary]): [string, Each, MetricSummary] => [name, each, summary]),
  );
  const weights = new Map<string, number>();
  for (const [name, , { n }] of rows) weights.set(name, (weights.get(name) ?? 0) + n);
  const { names, more } = metricsToShow(weights);
  return { rows: names.flatMap((name) => rows.filter((row) => row[0] === name)), more };
}

const headingsFor = (whose: string): string[] => ["Metric", whose, "Mean (95% interval)", "Attempts", "Unavailable"];

function cellsOf(name: string, summary: MetricSummary): string[] {
  return [meanText(name, summary), String(summary.n), String(summary.unavailable || "")];
}

export function metricsTable(all: readonly Measured[], style: Style, whose = "Experiment"): string[] {
  const { rows, more } = metricRows(all);
  const [heading = "", ...lines] = table(
    rows.map(([name, { id }, summary], at) => [
      name === rows[at - 1]?.[0] ? "" : line(name, 60),
      all.length > 1 ? line(id) : "",
      ...cellsOf(name, summary),
    ]),
    headingsFor(whose),
  );
  return rows.length > 0 ? [style.dim(heading), ...lines, ...more.map(style.dim)] : [];
}

export function metricsMarkdown(all: readonly Measured[]): string[][] {
  const { rows, more } = metricRows(all);
  const cells = rows.map(([name, { id }, summary]) => [
    code(name),
    all.length > 1 ? code(id) : "",
    ...cellsOf(name, summary).map(inline),
  ]);
  return [markdownTable(headingsFor("Experiment"), cells), more];
}

/** In points for a score, in percent for an amount, and otherwise in the metric's own unit. */
export function changeText(name: string, metric: MetricComparison, label = ""): string {
  const { scale, difference, interval, ratio, ratioInterval } = metric;
  if (difference === undefined || !interval) return "";
  const range = (ends: string[]): string => `(${label}${ends.join(" to ")})`;
  const inPercent = (value: number): string => `${signedPoints(value - 1)}%`;
  const inUnits = (value: number): string =>
    `${value > 0 ? "+" : value < 0 ? "-" : ""}${valueText(name, Math.abs(value))}`;
  if (scale === "score") return `${signedPoints(difference)} points ${range(interval.map(signedPoints))}`;
  if (ratio !== undefined && ratioInterval) return `${inPercent(ratio)} ${range(ratioInterval.map(inPercent))}`;
  return `${inUnits(difference)} ${range(interval.map(inUnits))}`;
}

export function metricDifferenceText(name: string, metric: MetricComparison): string {
  if (metric.unchanged) return `Both sides have the same attempts for ${line(name)}, so it was not measured.`;
  if (metric.paired === 0) return `No eval has a value of ${line(name)} on both sides.`;
  return `${line(name)} moved by ${changeText(name, metric, "95% interval ")} over ${plural(metric.paired, "eval")}.`;
}

export function metricFindings(metric: MetricComparison, margin: number): string[] {
  const { outcome, shift, beyondChance, scale, better, paired, errorsCouldHideRegression, oneSided = [] } = metric;
  const loss = `${better === "higher" ? "drop" : "rise"} of ${points(margin)}${scale === "score" ? " points" : "%"}`;
  const moved = (side: "worse" | "better"): string | false => {
    const ids = beyondChance?.[side] ?? [];
    return ids.length > 0 && `Got ${side} by more than chance explains: ${listed(ids)}.`;
  };
  const doubt = errorsCouldHideRegression
    ? "So many values are unavailable that they could hide a regression."
    : `This data does not rule out a ${loss}.`;
  return [
    shift !== undefined && `The suite as a whole got ${shift}.`,
    moved("worse"),
    moved("better"),
    outcome === "no-worse" && `A ${loss} or more is ruled out.`,
    outcome === "inconclusive" && paired > 0 && doubt,
    oneSided.length > 0 && `Left out, since only one side recorded it: ${listed(oneSided)}.`,
  ].filter((finding) => finding !== false);
}
