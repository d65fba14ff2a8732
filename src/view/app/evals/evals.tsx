import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { groupBy } from "../../../core/collections.ts";
import { plural } from "../../../core/text.ts";
import { valueText } from "../../../reporters/metrics.ts";
import type { Cause, Grid, GridGap, GridMark } from "../../documents/types.ts";
import { useDocument } from "../data.ts";
import { Card, Choice, Headings, named, NumberInput, pageOf, Search, Table } from "../parts/controls.tsx";
import { CauseList, GapMark, MarkLink } from "../parts/marks.tsx";
import { Empty, Loaded } from "../parts/notices.tsx";
import { linkTo, linkWith, type Params } from "../route.ts";
import { causesAmong, filter, FILTERS, type Match, meanOf, sorted, valueOf } from "./filter.ts";

const MAX_ROWS = 100;
const MARKS_PER_PAGE = 3000;
const FEW_CAUSES = 3;
const MAX_CAUSES = 200;

export function EvalsPage({ params }: { params: Params }): JSX.Element {
  return <Loaded from={useDocument("grid")}>{(grid) => <Evals grid={grid} params={params} />}</Loaded>;
}

function Evals({ grid, params }: { grid: Grid; params: Params }): JSX.Element {
  const matches = useMemo(() => sorted(filter(grid, params), grid, params), [grid, params]);
  const widest = matches.reduce((most, { row }) => Math.max(most, row.marks.length + (row.gaps?.length ?? 0)), 1);
  const { shown, pager } = pageOf(matches, Math.min(MAX_ROWS, Math.ceil(MARKS_PER_PAGE / widest)), params);
  const columns = [...grid.experiments.entries()].filter(([, id]) => id === (params.experiment ?? id));
  const attempts = matches.reduce((sum, { marks }) => sum + marks.length, 0);
  const evals = matches.filter(({ marks }) => marks.length > 0).length;
  const missing = matches.reduce((sum, { gaps }) => sum + gaps.length, 0);
  return (
    <>
      <div class="page-head">
        <h1>Evals</h1>
        {FILTERS.some((name) => params[name]) && <a href={linkTo("evals")}>Clear filters</a>}
      </div>
      <Filters grid={grid} params={params} />
      <Causes causes={causesAmong(matches, grid)} params={params} />
      <Card
        title={`${plural(evals, "eval")}, ${plural(attempts, "attempt")}${missing > 0 ? `, and ${missing} more with no current result` : ""}`}
        aside={pager}
      >
        {matches.length === 0 ? (
          <Empty>No attempt matches these filters.</Empty>
        ) : (
          <Table kind="grid">
            <Headings names={["Eval", ...columns.map(([, id]) => id)]} />
            <tbody>
              {shown.map((match) => (
                <Row key={match.row.id} match={match} columns={columns.map(([at]) => at)} grid={grid} params={params} />
              ))}
            </tbody>
          </Table>
        )}
      </Card>
    </>
  );
}

function Filters({ grid, params }: { grid: Grid; params: Params }): JSX.Element {
  const tags = useMemo(() => [...new Set(grid.rows.flatMap((row) => row.tags ?? []))].sort(), [grid]);
  const choice = (label: string, options: [string, string][]): JSX.Element => (
    <Choice
      label={label}
      name={label.toLowerCase()}
      params={params}
      options={[["", "any"], ...options]}
      clears={["page"]}
    />
  );
  const [measure, unit] = [params.metric ?? "pass rate", params.metric === "duration" ? " (ms)" : ""];
  const orders: [string, string][] = [
    ["", "by name"],
    ["lowest", `lowest ${measure} first`],
    ["highest", `highest ${measure} first`],
  ];
  return (
    <div class="filters">
      <Search label="Search evals" name="q" params={params} />
      {choice("Verdict", [
        ["problem", "failed or errored"],
        ...named(["passed", "failed", "errored", "skipped", "missing"]),
      ])}
      {choice("Blame", named(["agent", "eval", "judge", "infrastructure"]))}
      {tags.length > 0 && choice("Tag", named(tags))}
      {choice("Flaky", named(["yes", "no"]))}
      {choice("Experiment", named(grid.experiments))}
      {params.folder && choice("Folder", named([params.folder]))}
      <Choice
        label="Metric"
        name="metric"
        params={params}
        options={[["", "none"], ...named(grid.metrics)]}
        clears={["page", "min", "max"]}
      />
      {params.metric && <NumberInput label={`At least${unit}`} name="min" params={params} />}
      {params.metric && <NumberInput label={`At most${unit}`} name="max" params={params} />}
      <Choice label="Sort" name="sort" params={params} options={orders} clears={["page"]} />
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
        isChosen={params.cause !== undefined}
      />
      {isWhole && causes.length > MAX_CAUSES && <Empty>Narrow the filters to see the rest.</Empty>}
    </Card>
  );
}

function Row(props: { match: Match; columns: number[]; grid: Grid; params: Params }): JSX.Element {
  const { match, columns, grid, params } = props;
  const { id, description, tags = [], flakyIn = [], marks, gaps = [] } = match.row;
  const [held, lacking] = [groupBy(marks, (mark) => mark.experiment), groupBy(gaps, (gap) => gap.experiment)];
  const matching = new Set(match.marks);
  const shown = (value: number | undefined): string | undefined =>
    params.metric && value !== undefined ? valueText(params.metric, value) : undefined;
  const toCell = (own: GridMark[] = [], missing: GridGap[] = []): JSX.Element => (
    <td>
      <div class="marks">
        {own.map((mark) => {
          const note = shown(valueOf(mark, grid, params)) ?? grid.causes[mark.cause ?? -1]?.title;
          return <MarkLink mark={mark} note={note} isFaint={!matching.has(mark)} />;
        })}
        {missing.map((gap) => (
          <GapMark gap={gap} />
        ))}
        {own.length + missing.length === 0 && <span class="muted">–</span>}
        {params.metric && (
          <span class="value">
            {shown(
              meanOf(
                own.filter((mark) => matching.has(mark)),
                grid,
                params,
              ),
            )}
          </span>
        )}
      </div>
    </td>
  );
  return (
    <tr>
      <th scope="row" title={description}>
        {id}{" "}
        {[...tags, ...(flakyIn.some((at) => columns.includes(at)) ? ["flaky"] : [])].map((tag) => [
          <span class="tag">{tag}</span>,
          " ",
        ])}
      </th>
      {columns.map((at) => toCell(held.get(at), lacking.get(at)))}
    </tr>
  );
}
