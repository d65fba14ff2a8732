import type { ComponentChildren, JSX } from "preact";
import { plural } from "../../../core/text.ts";
import { valueText } from "../../../reporters/metrics.ts";
import type { MetricSummary } from "../../../results/metrics.ts";
import type { Distribution, Experiment, Overview } from "../../documents/types.ts";
import { useValue } from "../data.ts";
import { breakable, Card, Table } from "../parts/controls.tsx";
import { linkTo } from "../route.ts";

const BARS = { width: 96, height: 22 };

export function Metrics({ overview, ranked }: { overview: Overview; ranked: Experiment[] }): JSX.Element {
  const distributions = new Map(useValue("distributions")?.map((each) => [each.name, each]));
  const range = (name: string): string | undefined => {
    const spread = distributions.get(name);
    return spread && `${valueText(name, spread.low)} to ${valueText(name, spread.high)}`;
  };
  const cell = (experiment: Experiment, name: string): JSX.Element => {
    const [summary, spread] = [experiment.numbers.metrics[name], distributions.get(name)];
    const sort = summary?.better === "lower" ? "highest" : "lowest";
    return (
      <td>
        <Mean name={name} summary={summary}>
          {spread && summary?.n ? (
            <a
              href={linkTo("evals", { experiment: experiment.id, metric: name, sort })}
              aria-label={`Evals of ${experiment.id} by ${name}, the worst first`}
            >
              <Histogram spread={spread} counts={spread.counts[overview.experiments.indexOf(experiment)] ?? []} />
            </a>
          ) : null}
        </Mean>
      </td>
    );
  };
  return (
    <Card title="Scores and metrics">
      <Table kind="breakdown metrics">
        <thead>
          <tr>
            <th scope="col">Experiment</th>
            {overview.metrics.map((name) => (
              <th scope="col">
                {name}
                <div class="muted">{range(name)}</div>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {ranked.map((experiment) => (
            <tr key={experiment.id}>
              <th scope="row">{breakable(experiment.id)}</th>
              {overview.metrics.map((name) => cell(experiment, name))}
            </tr>
          ))}
        </tbody>
      </Table>
      <p class="footnote">
        Each cell has the mean per attempt and its 95% interval. The bars count attempts, across the range in the
        heading.
      </p>
    </Card>
  );
}

export function Mean({
  name,
  summary,
  children,
}: {
  name: string;
  summary: MetricSummary | undefined;
  children?: ComponentChildren;
}): JSX.Element {
  if (!summary) return <span class="muted">–</span>;
  const { mean, interval, unavailable } = summary;
  return (
    <div>
      {mean === undefined ? "No mean" : <b>{valueText(name, mean)}</b>}{" "}
      <span class="muted">{interval?.map((end) => valueText(name, end)).join(" to ")}</span>
      {children}
      {unavailable > 0 && <div class="caveat">{unavailable} unavailable</div>}
    </div>
  );
}

function Histogram({ spread: { name, low, high }, counts }: { spread: Distribution; counts: number[] }): JSX.Element {
  const [most, width] = [Math.max(...counts, 1), BARS.width / counts.length];
  const edge = (bin: number): string => valueText(name, low + ((high - low) * bin) / counts.length);
  return (
    <svg class="chart histogram" width={BARS.width} height={BARS.height + 1}>
      <path class="rule" d={`M0 ${BARS.height + 0.5}H${BARS.width}`} />
      {counts.map((count, bin) => {
        const height = Math.max(2, (BARS.height * count) / most);
        return (
          count > 0 && (
            <rect x={bin * width} y={BARS.height - height} width={width - 1} height={height}>
              <title>{`${edge(bin)} to ${edge(bin + 1)}: ${plural(count, "attempt")}`}</title>
            </rect>
          )
        );
      })}
    </svg>
  );
}
