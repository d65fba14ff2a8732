import { PASS } from "../core/metric-names.ts";
import { plural } from "../core/text.ts";
import type { Group, GroupComparison, GroupNumbers } from "../results/groups.ts";
import type { Ranking } from "../results/ranking.ts";
import { COLOURS, passChangeText } from "./comparison.ts";
import { line, listed, percent } from "./format.ts";
import { code, inline, markdownTable, paragraphs } from "./markdown-text.ts";
import { changeText, metricsTable, valueText } from "./metrics.ts";
import { NUMBER_HEADINGS, numberCells, ungradedText } from "./numbers.ts";
import { type Style, table } from "./style.ts";

const MAX_GROUPS = 100;

const keyText = ({ key }: Group): string => line(key ?? "(none)", 60);

const moreOf = (groups: Group[]): string[] =>
  groups.length > MAX_GROUPS ? [`And ${plural(groups.length - MAX_GROUPS, "more group")}, which --json lists.`] : [];

/** Empty where all groups are of the same experiment. */
function experimentsText(groups: Group[]): (group: Group) => string {
  const isOne = new Set(groups.flatMap(({ experiments }) => experiments)).size === 1;
  return ({ experiments }) => (isOne ? "" : listed(experiments, 3));
}

export function groupLines(groups: GroupNumbers[], by: string, style: Style): string[] {
  const [shown, whose] = [groups.slice(0, MAX_GROUPS), experimentsText(groups)];
  const [heading = "", ...rows] = table(
    shown.map((group) => [style.bold(keyText(group)), whose(group), String(group.evals), ...numberCells(group)]),
    [line(by), "Experiment", "Evals", ...NUMBER_HEADINGS.slice(1)],
  );
  const hasRepeatedKeys = new Set(shown.map(({ key }) => key)).size < shown.length;
  const measured = shown.map((group) => ({
    id: hasRepeatedKeys ? `${keyText(group)} [${whose(group)}]` : keyText(group),
    metrics: group.metrics,
  }));
  const metrics = metricsTable(measured, style, line(by));
  return [
    style.dim(heading),
    ...rows,
    ...moreOf(groups).map(style.dim),
    ...(metrics.length > 0 ? ["", ...metrics] : []),
  ];
}

export function rankingLines(ranking: Ranking | undefined): string[] {
  if (!ranking) return [];
  const { evals, best, tiedWithBest, frontier, unpriced, unranked } = ranking;
  const all = (ids: string[]): string => listed(ids, 20);
  const leftOut = (ids: string[], why: string): string => (ids.length > 0 ? ` (left out, ${why}: ${all(ids)})` : "");
  return [
    `Highest pass rate, over the ${plural(evals, "eval")} that all graded: ${line(best)}${leftOut(unranked, "with no rate")}`,
    `Cannot be told from it: ${all(tiedWithBest) || "none"}`,
    ...(frontier.length > 0
      ? [`No other beats on both rate and cost: ${all(frontier)}${leftOut(unpriced, "with no known cost")}`]
      : []),
  ];
}

const comparisonHeadings = (by: string): string[] => [
  line(by),
  "Experiment",
  "Outcome",
  "Metric",
  "Evals",
  "Baseline",
  "Candidate",
  "Change (95% interval)",
];

const correctionText = ({ length }: Group[]): string =>
  `Worse and better allow for there being ${plural(length, "group")}. The intervals do not, and no group sets the exit code.`;

export function groupComparisonLines(groups: GroupComparison[], by: string, style: Style): string[] {
  const rows = comparisonRows(groups, { key: style.bold, cell: line, outcome: (text, of) => style[COLOURS[of]](text) });
  const [heading = "", ...lines] = table(rows, comparisonHeadings(by));
  return [style.dim(heading), ...lines, ...[...moreOf(groups), correctionText(groups)].map(style.dim)];
}

export function groupComparisonMarkdown(groups: GroupComparison[], by: string): string {
  const rows = comparisonRows(groups, { key: code, cell: inline, outcome: (text) => text });
  return paragraphs([
    [`## By ${code(by)}`],
    markdownTable(comparisonHeadings(by).map(inline), rows),
    [...moreOf(groups), correctionText(groups)],
  ]);
}

interface Markup {
  key(text: string): string;
  cell(text: string): string;
  outcome(text: string, of: GroupComparison["outcome"]): string;
}

/** A row for each group and each thing that its outcome is about. Those that are worse come first. */
function comparisonRows(groups: GroupComparison[], markup: Markup): string[][] {
  const whose = experimentsText(groups);
  const worseFirst = groups.toSorted((a, b) => Number(b.outcome === "worse") - Number(a.outcome === "worse"));
  return worseFirst
    .slice(0, MAX_GROUPS)
    .flatMap((group) =>
      Object.entries(group.outcomes ?? { [PASS]: group.outcome }).map(([name, outcome], at) => [
        at === 0 ? markup.key(keyText(group)) : "",
        at === 0 ? markup.cell(whose(group)) : "",
        markup.outcome((group.metrics[name] ?? group).unchanged ? "unchanged" : outcome, outcome),
        ...[group.outcomes ? name : "", ...measureCells(group, name)].map((text) => markup.cell(text)),
      ]),
    );
}

function measureCells(group: GroupComparison, name: string): string[] {
  const metric = group.metrics[name];
  if (metric) {
    const means = [metric.baseline, metric.candidate].map((value) =>
      value === undefined ? "" : valueText(name, value),
    );
    return [String(metric.paired), ...means, changeText(name, metric)];
  }
  const rates = [group.baseline, group.candidate].map((side) =>
    side.passRate === undefined ? "no rate" : `${percent(side.passRate)}${ungradedText(side)}`,
  );
  return [String(group.paired), ...rates, passChangeText(group)];
}
