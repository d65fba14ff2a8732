import type { JSX } from "preact";
import { plural } from "../../../core/text.ts";
import type { Experiment, GroupCell, GroupingRef, Overview } from "../../documents/types.ts";
import { useDocument } from "../data.ts";
import { Card, Choice, Headings, named, Table } from "../parts/controls.tsx";
import { Empty, Loaded } from "../parts/notices.tsx";
import { Rate } from "../parts/rate.tsx";
import { linkTo, type Params } from "../route.ts";
import { Mean } from "./metrics.tsx";

interface Props {
  ranked: Experiment[];
  params: Params;
}

export function GroupsCard({ overview, ranked, params }: Props & { overview: Overview }): JSX.Element | null {
  const { groupings, metrics } = overview;
  const by = params.by ?? groupings[0]?.by;
  if (by === undefined) return null;
  const grouping = groupings.find((each) => each.by === by);
  const choices = (
    <div class="choices">
      <Choice label="Split by" name="by" params={{ by }} options={named(groupings.map((each) => each.by))} />
      <Choice label="Show" name="measure" params={params} options={[["", "pass rate"], ...named(metrics)]} />
    </div>
  );
  return (
    <Card title={`By ${by}`} aside={choices}>
      {grouping ? (
        <GroupsTable grouping={grouping} ranked={ranked} params={params} />
      ) : (
        <Empty>These results have no such groups.</Empty>
      )}
    </Card>
  );
}

function GroupsTable({
  grouping: { by, document, withMetrics },
  ranked,
  params,
}: Props & { grouping: GroupingRef }): JSX.Element {
  const { measure } = params;
  const cell = (group: GroupCell | undefined): JSX.Element => (
    <td>
      {!group ? "–" : measure ? <Mean name={measure} summary={group.metrics?.[measure]} /> : <Rate numbers={group} />}
    </td>
  );
  return (
    <Loaded from={useDocument(measure ? withMetrics : document)}>
      {({ rows, count }) => (
        <>
          <Table kind="breakdown groups">
            <Headings names={[by, ...ranked.map(({ id }) => id)]} />
            <tbody>
              {rows.map(({ key, cells }) => (
                <tr>
                  <th scope="row">
                    {key !== null && (by === "tag" || by === "folder") ? (
                      <a href={linkTo("evals", { [by]: key })}>{key}</a>
                    ) : (
                      (key ?? "(none)")
                    )}
                    <div class="muted">{plural(Math.max(...cells.map(({ evals }) => evals)), "eval")}</div>
                  </th>
                  {ranked.map(({ id }) => cell(cells.find(({ experiment }) => experiment === id)))}
                </tr>
              ))}
            </tbody>
          </Table>
          {count > rows.length && (
            <p class="footnote">{`These are the first ${rows.length} of ${count} groups. For all: niceeval show --by ${by} --json`}</p>
          )}
        </>
      )}
    </Loaded>
  );
}
