import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { plural } from "../../../core/text.ts";
import { valueText } from "../../../reporters/metrics.ts";
import { readMetrics } from "../../../results/metrics.ts";
import type { Both, Side } from "../../../results/side.ts";
import { mean } from "../../../scoring/statistics/interval.ts";
import { Card, Headings, pageOf, Table } from "../parts/controls.tsx";
import { linkWith, type Params } from "../route.ts";

const ROWS = 50;

/** One eval's mean on each side. */
interface Pair extends Both<number> {
  id: string;
  change: number;
  unavailable: number;
}

interface Props {
  sides: Both<Side>;
  name: string;
  better: "higher" | "lower";
  params: Params;
  picker: JSX.Element;
}

/** A metric's difference in each eval, the worst first. */
export function PairedMetric({ sides, name, better, params, picker }: Props): JSX.Element {
  const sign = better === "higher" ? 1 : -1;
  const pairs = useMemo(() => pairsOf(sides, name), [sides.baseline, sides.candidate, name]);
  const moved = pairs.filter(({ change }) => change !== 0).sort((a, b) => sign * (a.change - b.change));
  const widest = moved.reduce((most, { change }) => Math.max(most, Math.abs(change)), 0);
  const { shown, pager } = pageOf(moved, ROWS, params);
  const toRow = ({ id, baseline, candidate, change, unavailable }: Pair): JSX.Element => (
    <tr>
      <th scope="row">
        <a href={linkWith({ eval: id })}>{id}</a>
        {unavailable > 0 && <div class="caveat">{unavailable} unavailable</div>}
      </th>
      <td>{valueText(name, baseline)}</td>
      <td>{valueText(name, candidate)}</td>
      <td class={sign * change < 0 ? "fell" : "rose"}>
        {`${change < 0 ? "-" : "+"}${valueText(name, Math.abs(change))}`}
        <span class="change" style={{ width: `${(100 * Math.abs(change)) / widest}%` }} />
      </td>
    </tr>
  );
  return (
    <Card title={`${name} moved in ${moved.length} of ${plural(pairs.length, "eval")}`} aside={[picker, pager]}>
      {moved.length > 0 && (
        <Table kind="measures">
          <Headings names={["Eval", "Baseline", "Candidate", `Change (${better} is better)`]} />
          <tbody>{shown.map(toRow)}</tbody>
        </Table>
      )}
    </Card>
  );
}

function pairsOf({ baseline, candidate }: Both<Side>, name: string): Pair[] {
  const [before = [], after = []] = [baseline, candidate].map((side) =>
    readMetrics(side)
      .get(name)
      ?.evals.filter(({ values }) => values.length > 0),
  );
  const earlier = new Map(before.map((each) => [each.id, each]));
  return after.flatMap(({ id, values, unknown }) => {
    const other = earlier.get(id);
    if (!other) return [];
    const [was, is] = [mean(other.values), mean(values)];
    // Means of the same values in another order differ in their last digits.
    const change = was.toPrecision(12) === is.toPrecision(12) ? 0 : is - was;
    return { id, baseline: was, candidate: is, change, unavailable: unknown + other.unknown };
  });
}
