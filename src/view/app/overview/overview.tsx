import type { JSX } from "preact";
import { groupBy } from "../../../core/collections.ts";
import { plural } from "../../../core/text.ts";
import { duration, quantity } from "../../../reporters/format.ts";
import { costText, errorsText } from "../../../reporters/numbers.ts";
import { tokensOf } from "../../../core/usage.ts";
import { sum } from "../../../scoring/statistics/interval.ts";
import type { Experiment, HistoryPoint, Overview } from "../../documents/types.ts";
import { useValue } from "../data.ts";
import { breakable, Card, Choice, Headings, Table } from "../parts/controls.tsx";
import { CauseList, Icon } from "../parts/marks.tsx";
import { Empty } from "../parts/notices.tsx";
import { boundsOf, gapsOf, Rate } from "../parts/rate.tsx";
import { linkTo, type Params } from "../route.ts";
import { CostPlot, HistoryLine } from "./charts.tsx";
import { GroupsCard } from "./groups.tsx";
import { Matrices } from "./matrix.tsx";
import { Metrics } from "./metrics.tsx";

const HEADINGS = [
  "Experiment",
  "Pass rate (95% interval)",
  "Passed",
  "Failed",
  "Errored",
  "Cost",
  "Tokens",
  "Time",
  "History",
];
const VERDICTS = ["passed", "failed", "errored", "skipped"] as const;

export function OverviewPage({ overview, params }: { overview: Overview; params: Params }): JSX.Element {
  const { causes, causeCount } = overview;
  const ranked = overview.experiments.toSorted((a, b) => worstCaseRate(b) - worstCaseRate(a));
  const all = <a href={linkTo("evals", { verdict: "problem", causes: "all" })}>All {plural(causeCount, "cause")}</a>;
  return (
    <>
      <div class="page-head">
        <h1>Overview</h1>
        <Totals experiments={ranked} />
      </div>
      <Experiments ranked={ranked} params={params} />
      <div class="columns">
        <Card title="Why attempts fail" aside={causeCount > causes.length && all}>
          {causes.length === 0 && <Empty>No attempt failed or errored.</Empty>}
          <CauseList causes={causes} linkOf={({ key }) => linkTo("evals", { cause: key })} />
        </Card>
        <Card title="Pass rate against cost">
          <CostPlot ranked={ranked} />
        </Card>
      </div>
      <Matrices experiments={ranked} params={params} />
      {overview.metrics.length > 0 && <Metrics overview={overview} ranked={ranked} />}
      <GroupsCard overview={overview} ranked={ranked} params={params} />
    </>
  );
}

/** What is left out of a rate counts as failed here, so that no experiment gets ahead by erroring or stopping. */
function worstCaseRate({ numbers }: Experiment): number {
  return boundsOf(numbers)?.[0] ?? -1;
}

function Totals({ experiments }: { experiments: Experiment[] }): JSX.Element {
  return (
    <div class="totals">
      {VERDICTS.map((verdict) => {
        const count = sum(
          experiments.map(({ numbers, waiting }) => numbers[verdict] - (verdict === "errored" ? waiting : 0)),
        );
        return (
          count > 0 && (
            <a class="button" href={linkTo("evals", { verdict })}>
              <Icon verdict={verdict} label="attempts:" /> <b>{count.toLocaleString("en")}</b> {verdict}
            </a>
          )
        );
      })}
    </div>
  );
}

function Experiments({ ranked, params }: { ranked: Experiment[]; params: Params }): JSX.Element {
  const points = new Map(Object.entries(useValue("history") ?? {}));
  const labels = [...new Set(ranked.flatMap((experiment) => Object.keys(experiment.labels)))];
  const options = labels.map((label): [string, string] => [`label:${label}`, `Label: ${label}`]);
  const groups = groupBy(ranked, (experiment) => groupOf(experiment, params.group));
  const choice = (
    <Choice
      label="Group by"
      name="group"
      params={params}
      options={[["", "Nothing"], ["folder", "Folder"], ...options]}
    />
  );
  return (
    <Card title="Experiments" aside={choice}>
      <Table kind="experiments">
        <Headings names={HEADINGS} />
        {[...groups].map(([group, members]) => (
          <tbody key={group}>
            {group && (
              <tr class="group">
                <th scope="rowgroup" colSpan={HEADINGS.length}>
                  {group}
                </th>
              </tr>
            )}
            {members.map((each) => (
              <Row key={each.id} experiment={each} rank={ranked.indexOf(each) + 1} history={points.get(each.id)} />
            ))}
          </tbody>
        ))}
      </Table>
      {ranked.length > 1 && ranked.some(({ numbers }) => gapsOf(numbers).length > 0) && (
        <p class="footnote">Ranked as if all that a rate leaves out had failed.</p>
      )}
    </Card>
  );
}

function groupOf({ id, labels }: Experiment, group = ""): string {
  if (group === "folder") return id.slice(0, id.lastIndexOf("/") + 1) || "No folder";
  const label = /^label:(.*)/.exec(group)?.[1];
  return label === undefined ? "" : `${label}: ${labels[label] ?? "(unset)"}`;
}

function Row({
  experiment,
  rank,
  history,
}: {
  experiment: Experiment;
  rank: number;
  history?: HistoryPoint[];
}): JSX.Element {
  const { id, agent, model, description, numbers, notes, state, waiting } = experiment;
  const tokens = tokensOf(numbers);
  const counted = (count: number, filter: Params, text = String(count)): JSX.Element =>
    count > 0 ? <a href={linkTo("evals", { experiment: id, ...filter })}>{text}</a> : <span class="muted">0</span>;
  const blames = Object.keys(numbers.errors).join(", ");
  return (
    <tr>
      <th scope="row">
        <div class="named">
          <span class="rank">{rank}</span>
          <div>
            <a href={linkTo("evals", { experiment: id })} title={description}>
              {breakable(id)}
            </a>{" "}
            {state !== "finished" && <span class={state === "running" ? "tag running" : "tag warns"}>{state}</span>}
            {state === "finished" && numbers.missing + numbers.evalsNotRun > 0 && (
              <span class="tag warns">partial</span>
            )}
            <div class="muted">{[agent, model].filter(Boolean).join(" · ")}</div>
          </div>
        </div>
      </th>
      <td title={notes.join("\n")}>
        <Rate numbers={numbers} waiting={waiting} hasBar />
      </td>
      <td>{counted(numbers.passed, { verdict: "passed" })}</td>
      <td>
        {counted(numbers.failed, { verdict: "failed" })}
        {numbers.flakyCount > 0 && (
          <div class="muted">
            {counted(numbers.flakyCount, { flaky: "yes" }, plural(numbers.flakyCount, "flaky eval"))}
          </div>
        )}
      </td>
      <td title={errorsText(numbers)}>
        {counted(numbers.errored - waiting, { verdict: "errored" })}
        <div class="muted blames">{numbers.errored > waiting && blames}</div>
      </td>
      <td title="~ marks an estimate, and ≥ a sum that lacks attempts with no known price">
        {costText(numbers) || "–"}
      </td>
      <td>{tokens ? quantity(tokens) : "–"}</td>
      <td title="The sum over attempts">{duration(numbers.durationMs)}</td>
      <td>{history && <HistoryLine experimentId={id} points={history} />}</td>
    </tr>
  );
}
