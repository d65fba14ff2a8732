import type { JSX } from "preact";
import { plural } from "../../../core/text.ts";
import { dollars, listed } from "../../../reporters/format.ts";
import type { Ranking } from "../../../results/ranking.ts";
import type { Experiment, Matrix } from "../../documents/types.ts";
import { useValue } from "../data.ts";
import { breakable, Card, Choice, Headings, named, Table } from "../parts/controls.tsx";
import { Rate } from "../parts/rate.tsx";
import { linkTo, type Params } from "../route.ts";

interface Props {
  experiments: Experiment[];
  params: Params;
}

export function Matrices(props: Props): JSX.Element {
  return (
    <>
      {useValue("matrices")?.map((matrix) => (
        <MatrixCard matrix={matrix} {...props} />
      ))}
    </>
  );
}

/** With more than two axes, a cell holds several experiments. */
function MatrixCard({
  matrix: { axes, cells, ranking },
  experiments,
  params,
}: Props & { matrix: Matrix }): JSX.Element {
  const down = Math.max(0, axes.indexOf(params.rows ?? ""));
  const others = axes.filter((_, at) => at !== down);
  const across = axes.indexOf(others.find((axis) => axis === params.columns) ?? others[0] ?? "");
  const valuesOn = (axis: number): (string | undefined)[] =>
    [...new Set(cells.map(({ values }) => values[axis]))].sort((a = "", b = "") =>
      a.localeCompare(b, "en", { numeric: true }),
    );
  const [rows, columns] = [valuesOn(down), valuesOn(across)];
  const at = (row?: string, column?: string): Experiment[] =>
    cells
      .filter(({ values }) => values[down] === row && values[across] === column)
      .flatMap(({ id }) => experiments.find((each) => each.id === id) ?? []);
  const choices = others.length > 0 && (
    <div class="choices">
      <Choice label="Rows" name="rows" params={{ rows: axes[down] }} options={named(axes)} />
      <Choice label="Columns" name="columns" params={{ columns: axes[across] }} options={named(others)} />
    </div>
  );
  return (
    <Card title={`Matrix of ${axes.join(" × ")}`} aside={choices}>
      <Table kind="breakdown matrix">
        <Headings
          names={[
            axes[down] ?? "",
            ...columns.map((value) => (value === undefined ? "" : `${axes[across]}: ${value}`)),
          ]}
        />
        <tbody>
          {rows.map((row) => (
            <tr>
              <th scope="row">{row}</th>
              {columns.map((column) => (
                <td>
                  {at(row, column).map((experiment) => (
                    <Cell experiment={experiment} isUnbeaten={ranking?.frontier.includes(experiment.id)} />
                  ))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </Table>
      <p class="footnote">{frontierText(ranking)}</p>
    </Card>
  );
}

function Cell({ experiment, isUnbeaten }: { experiment: Experiment; isUnbeaten?: boolean }): JSX.Element {
  const { id, numbers, waiting } = experiment;
  const cost = numbers.metrics.cost?.mean;
  return (
    <div class={isUnbeaten ? "cell unbeaten" : "cell"}>
      <a href={linkTo("evals", { experiment: id })}>{breakable(id)}</a>{" "}
      {isUnbeaten && <span class="tag">★ unbeaten</span>}
      <Rate numbers={numbers} waiting={waiting} />
      <div class="muted">{cost === undefined ? "no known cost" : `${dollars(cost)} per attempt`}</div>
    </div>
  );
}

function frontierText(ranking: Ranking | undefined): string {
  if (!ranking) return "None is marked as unbeaten, since no eval has a rate under all of them.";
  const { evals, frontier, unpriced, unranked } = ranking;
  if (frontier.length === 0) return "None is marked as unbeaten, since each has an eval whose cost is not known.";
  const leftOut = [...unpriced, ...unranked];
  const rest = leftOut.length > 0 ? ` Left out, with no rate or an eval of unknown cost: ${listed(leftOut)}.` : "";
  return `★ No other beats it on both pass rate and the agent's cost, over the ${plural(evals, "eval")} that all graded.${rest}`;
}
