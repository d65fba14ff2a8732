import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { groupBy } from "../../../core/collections.ts";
import { plural } from "../../../core/text.ts";
import type { Cause, Grid, GridMark, GridRow } from "../../documents/types.ts";
import { useDocument } from "../data.ts";
import { Card, Choice, Headings, pageOf, Search, Table } from "../parts/controls.tsx";
import { CauseList, MarkLink } from "../parts/marks.tsx";
import { Empty, Loaded } from "../parts/notices.tsx";
import { linkTo, linkWith, type Params } from "../route.ts";

const MAX_ROWS = 100;
const MARKS_PER_PAGE = 3000;
const FEW_CAUSES = 3;
const MAX_CAUSES = 200;
const FILTERS = ["q", "verdict", "blame", "tag", "flaky", "experiment", "cause"];

/** A row, and those of its marks that pass the filters. */
interface Match {
  row: GridRow;
  marks: GridMark[];
}

export function EvalsPage({ params }: { params: Params }): JSX.Element {
  return <Loaded from={useDocument("grid")}>{(grid) => <Evals grid={grid} params={params} />}</Loaded>;
}

function Evals({ grid, params }: { grid: Grid; params: Params }): JSX.Element {
  const matches = useMemo(() => filter(grid, params), [grid, params]);
  const widest = matches.reduce((most, { row }) => Math.max(most, row.marks.length), 1);
  const { shown, pager } = pageOf(matches, Math.min(MAX_ROWS, Math.ceil(MARKS_PER_PAGE / widest)), params);
  const columns = [...grid.experiments.entries()].filter(([, id]) => id === (params.experiment ?? id));
  const attempts = matches.reduce((sum, { marks }) => sum + marks.length, 0);
  return (
    <>
      <div class="page-head">
        <h1>Evals</h1>
        {FILTERS.some((name) => params[name]) && <a href={linkTo("evals")}>Clear filters</a>}
      </div>
      <Filters grid={grid} params={params} />
      <Causes causes={causesAmong(matches, grid)} params={params} />
      <Card title={`${plural(matches.length, "eval")}, ${plural(attempts, "attempt")}`} aside={pager}>
        {matches.length === 0 ? (
          <Empty>No attempt matches these filters.</Empty>
        ) : (
          <Table kind="grid">
            <Headings names={["Eval", ...columns.map(([, id]) => id)]} />
            <tbody>
              {shown.map((match) => (
                <Row key={match.row.id} match={match} columns={columns.map(([at]) => at)} causes={grid.causes} />
              ))}
            </tbody>
          </Table>
        )}
      </Card>
    </>
  );
}

function filter({ rows, causes, experiments }: Grid, params: Params): Match[] {
  const { verdict, blame, tag, flaky, experiment, cause, q = "" } = params;
  const holds = (text = ""): boolean => text.toLowerCase().includes(q.toLowerCase());
  return rows.flatMap((row) => {
    if (tag && !row.tags?.includes(tag)) return [];
    const isNamed = holds(row.id) || holds(row.description);
    const marks = row.marks.filter((mark) => {
      const own = causes[mark.cause ?? -1];
      return (
        (!verdict || verdict === mark.verdict || (verdict === "problem" && own !== undefined)) &&
        (!blame || blame === own?.blame) &&
        (!cause || cause === own?.key) &&
        (!experiment || experiment === experiments[mark.experiment]) &&
        (!flaky || (flaky === "yes") === Boolean(row.flakyIn?.includes(mark.experiment))) &&
        (isNamed || mark.locator === q || holds(own?.title))
      );
    });
    return marks.length > 0 ? { row, marks } : [];
  });
}

/** Counted over what the filters leave. */
function causesAmong(matches: Match[], { causes }: Grid): Cause[] {
  const problems = matches.flatMap(({ row, marks }) =>
    marks.flatMap((mark) => (mark.cause === undefined ? [] : { row, mark })),
  );
  return [...groupBy(problems, ({ mark }) => causes[mark.cause ?? -1])]
    .flatMap(([cause, group]) => {
      const first = group[0]?.mark.locator;
      if (!cause || !first) return [];
      const sample = group.some(({ mark }) => mark.locator === cause.locator) ? {} : { locator: first, example: "" };
      return { ...cause, ...sample, attempts: group.length, evals: new Set(group.map(({ row }) => row)).size };
    })
    .sort((a, b) => b.attempts - a.attempts);
}

function Filters({ grid, params }: { grid: Grid; params: Params }): JSX.Element {
  const tags = useMemo(() => [...new Set(grid.rows.flatMap((row) => row.tags ?? []))].sort(), [grid]);
  const named = (values: string[]): [string, string][] => values.map((value) => [value, value]);
  const choice = (label: string, options: [string, string][]): JSX.Element => (
    <Choice
      label={label}
      name={label.toLowerCase()}
      params={params}
      options={[["", "any"], ...options]}
      clears={["page"]}
    />
  );
  return (
    <div class="filters">
      <Search label="Search evals" name="q" params={params} />
      {choice("Verdict", [["problem", "failed or errored"], ...named(["passed", "failed", "errored", "skipped"])])}
      {choice("Blame", named(["agent", "eval", "judge", "infrastructure"]))}
      {tags.length > 0 && choice("Tag", named(tags))}
      {choice("Flaky", named(["yes", "no"]))}
      {choice("Experiment", named(grid.experiments))}
    </div>
  );
}

function Causes({ causes, params }: { causes: Cause[]; params: Params }): JSX.Element | null {
  if (causes.length === 0) return null;
  const isWhole = params.causes === "all";
  const toggle = <a href={linkWith({ causes: isWhole ? undefined : "all" })}>{isWhole ? "Show fewer" : "Show more"}</a>;
  const aside = params.cause ? (
    <a href={linkWith({ cause: undefined })}>Show every cause</a>
  ) : (
    causes.length > FEW_CAUSES && toggle
  );
  return (
    <Card title={plural(causes.length, "cause") + " of failure"} aside={aside}>
      <CauseList
        causes={causes.slice(0, isWhole ? MAX_CAUSES : FEW_CAUSES)}
        linkOf={({ key }) => linkWith({ cause: key, page: undefined })}
        chosen={params.cause}
      />
      {isWhole && causes.length > MAX_CAUSES && <Empty>Narrow the filters to see the rest.</Empty>}
    </Card>
  );
}

function Row({ match, columns, causes }: { match: Match; columns: number[]; causes: Cause[] }): JSX.Element {
  const { id, description, tags = [], flakyIn = [], marks } = match.row;
  const byExperiment = groupBy(marks, ({ experiment }) => experiment);
  const matching = new Set(match.marks);
  return (
    <tr>
      <th scope="row" title={description}>
        {id}{" "}
        {[...tags, ...(flakyIn.some((at) => columns.includes(at)) ? ["flaky"] : [])].map((tag) => [
          <span class="tag">{tag}</span>,
          " ",
        ])}
      </th>
      {columns.map((at) => (
        <td>
          <div class="marks">
            {byExperiment
              .get(at)
              ?.map((mark) => (
                <MarkLink mark={mark} note={causes[mark.cause ?? -1]?.title} isFaint={!matching.has(mark)} />
              )) ?? <span class="muted">–</span>}
          </div>
        </td>
      ))}
    </tr>
  );
}
