import { groupBy } from "../../../core/collections.ts";
import { mean } from "../../../scoring/statistics/interval.ts";
import type { Cause, Grid, GridGap, GridMark, GridRow } from "../../documents/types.ts";
import type { Params } from "../route.ts";

export const FILTERS = [
  "q",
  "verdict",
  "blame",
  "tag",
  "folder",
  "flaky",
  "experiment",
  "cause",
  "metric",
  "min",
  "max",
];

/** A row, and those of its marks and gaps that pass the filters. */
export interface Match {
  row: GridRow;
  marks: GridMark[];
  gaps: GridGap[];
}

export function filter(grid: Grid, params: Params): Match[] {
  const { verdict, blame, tag, folder, flaky, experiment, cause, min, max } = params;
  const q = params.q?.trim().toLowerCase() ?? "";
  const holds = (text = ""): boolean => text.toLowerCase().includes(q);
  const chosen = new Set(grid.causes.filter(({ aliases }) => aliases.includes(cause ?? "")));
  const hasRange = Boolean(params.metric && (min || max));
  const isInRange = (value: number | undefined): boolean =>
    value !== undefined && value >= Number(min || -Infinity) && value <= Number(max || Infinity);
  return grid.rows.flatMap((row) => {
    if (tag && !row.tags?.includes(tag)) return [];
    if (folder && folder !== (/^(.*)\//s.exec(row.id)?.[1] ?? ".")) return [];
    const isNamed = [row.id, row.description, ...(row.tags ?? [])].some((text) => holds(text));
    const isInColumn = ({ experiment: at }: { experiment: number }): boolean =>
      (!experiment || experiment === grid.experiments[at]) &&
      (!flaky || (flaky === "yes") === Boolean(row.flakyIn?.includes(at)));
    const marks = row.marks.filter((mark) => {
      const own = grid.causes[mark.cause ?? -1];
      return (
        isInColumn(mark) &&
        (!verdict || (verdict === mark.verdict && !mark.isWaiting) || (verdict === "problem" && own !== undefined)) &&
        (!blame || blame === own?.blame) &&
        (!cause || (own !== undefined && chosen.has(own))) &&
        (!hasRange || isInRange(valueOf(mark, grid, params))) &&
        (isNamed || mark.locator === q || holds(own?.title) || holds(grid.messages[mark.message ?? -1]))
      );
    });
    const wantsGaps = isNamed && (!verdict || verdict === "missing") && !blame && !cause && !hasRange;
    const gaps = wantsGaps ? (row.gaps ?? []).filter(isInColumn) : [];
    return marks.length + gaps.length > 0 ? { row, marks, gaps } : [];
  });
}

/** The attempt's value of the chosen metric. */
export function valueOf({ values }: GridMark, { metrics }: Grid, { metric = "" }: Params): number | undefined {
  return values[metrics.indexOf(metric)] ?? undefined;
}

/** Of the chosen metric, or else the share of passes. Undefined if no attempt has a value. */
export function meanOf(marks: GridMark[], grid: Grid, params: Params): number | undefined {
  const counts = ({ verdict, cause = -1 }: GridMark): boolean =>
    verdict === "passed" || verdict === "failed" || grid.causes[cause]?.blame === "agent";
  const values = params.metric
    ? marks.flatMap((mark) => valueOf(mark, grid, params) ?? [])
    : marks.filter(counts).map(({ verdict }) => Number(verdict === "passed"));
  return values.length > 0 ? mean(values) : undefined;
}

/** Evals with no value come last in either order. */
export function sorted(matches: Match[], grid: Grid, params: Params): Match[] {
  if (!params.sort) return matches;
  const sign = params.sort === "highest" ? -1 : 1;
  const keyed = matches.map((match) => ({ match, key: sign * (meanOf(match.marks, grid, params) ?? sign * Infinity) }));
  return keyed.sort((a, b) => a.key - b.key || 0).map(({ match }) => match);
}

/** Counted over what the filters leave. */
export function causesAmong(matches: Match[], { causes, messages }: Grid): Cause[] {
  const problems = matches.flatMap(({ row, marks }) =>
    marks.flatMap((mark) => (mark.cause === undefined ? [] : { row, mark })),
  );
  return [...groupBy(problems, ({ mark }) => causes[mark.cause ?? -1])]
    .flatMap(([cause, group]) => {
      const first = group[0]?.mark;
      if (!cause || !first) return [];
      const sample = { locator: first.locator, example: messages[first.message ?? -1] ?? "" };
      return { ...cause, ...sample, attempts: group.length, evals: new Set(group.map(({ row }) => row)).size };
    })
    .sort((a, b) => b.attempts - a.attempts);
}
