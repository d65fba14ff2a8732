import type { JSX } from "preact";
import { plural } from "../../../core/text.ts";
import { dollars, percent } from "../../../reporters/format.ts";
import type { Interval } from "../../../scoring/statistics/interval.ts";
import type { Experiment, HistoryPoint } from "../../documents/types.ts";
import { Empty } from "../parts/notices.tsx";
import { boundsOf, gapsText } from "../parts/rate.tsx";
import { timeText } from "../parts/time.ts";
import { linkTo } from "../route.ts";

const PLOT = { width: 560, height: 372, left: 56, right: 530, top: 16, bottom: 324 };
const LINE = { width: 120, height: 36, margin: 4 };
const RADIUS = 10;
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

const rateText = (rate: number, interval: Interval): string =>
  `${percent(rate)} (${interval.map(percent).join(" to ")})`;

/** The rate in each snapshot. The line joins only those that ran the whole suite. It links to a comparison of the last two. */
export function HistoryLine({ experimentId, points }: { experimentId: string; points: HistoryPoint[] }): JSX.Element {
  const known = points.flatMap(({ numbers, ...point }) => {
    const { passRate: rate, interval, evals, evalsNotRun = 0, missing } = numbers;
    if (rate === undefined || !interval) return [];
    const [isPartial, gaps] = [evalsNotRun + missing > 0, gapsText(numbers)];
    const scope = isPartial && `partial: ${evals} of ${plural(evals + evalsNotRun, "eval")} selected`;
    const notes = [scope, gaps].filter(Boolean);
    return { ...point, rate, interval, isPartial, notes };
  });
  if (known.length < 2) return <span class="muted">{points.length === 1 ? "one snapshot" : "–"}</span>;
  const step = (LINE.width - 2 * LINE.margin) / (known.length - 1);
  const rated = known.map((point, at) => ({ ...point, x: LINE.margin + at * step }));
  const whole = rated.filter(({ isPartial }) => !isPartial);
  const y = (rate: number): number => LINE.margin + (1 - rate) * (LINE.height - 2 * LINE.margin);
  const edge = (side: 0 | 1): string[] => whole.map(({ x, interval }) => `${x},${y(interval[side])}`);
  const spoken = rated.map(({ rate, notes }) => percent(rate) + (notes.length > 0 ? ` (${notes.join("; ")})` : ""));
  return (
    <>
      <a
        href={linkTo("compare", { baseline: rated.at(-2)?.snapshot, candidate: rated.at(-1)?.snapshot })}
        aria-label={`History of ${experimentId}: ${spoken.join(", ")}. Compare the last two`}
      >
        <svg class="chart" width={LINE.width} height={LINE.height}>
          <polygon class="band" points={[...edge(0), ...edge(1).reverse()].join(" ")} />
          <polyline class="line" points={whole.map(({ x, rate }) => `${x},${y(rate)}`).join(" ")} />
          {rated.map(({ x, rate, interval, startedAt, notes }) => (
            <circle class={notes.length > 0 ? "point partial" : "point"} cx={x} cy={y(rate)} r="2">
              <title>{[`${timeText(startedAt)}: ${rateText(rate, interval)}`, ...notes].join("; ")}</title>
            </circle>
          ))}
        </svg>
      </a>
      {whole.length < rated.length && <div class="caveat">{plural(rated.length - whole.length, "partial run")}</div>}
    </>
  );
}

/** Points carry the table's numbers, since long ids would cover one another. */
export function CostPlot({ ranked }: { ranked: Experiment[] }): JSX.Element {
  const points = ranked.flatMap(({ id, numbers, waiting }, at) => {
    const { passRate, interval, metrics } = numbers;
    const cost = metrics.cost?.mean;
    if (passRate === undefined || !interval || cost === undefined) return [];
    // Graded attempts with no cost, as after a timeout. They may have been the most expensive.
    const unpriced = (metrics.cost?.unavailable ?? 0) - numbers.ungraded;
    const gaps = [
      gapsText(numbers, waiting),
      unpriced > 0 && `the cost leaves out ${plural(unpriced, "graded attempt")}`,
    ];
    return {
      id,
      rank: at + 1,
      passRate,
      interval,
      cost,
      gaps: gaps.filter(Boolean).join("; "),
      bounds: boundsOf(numbers),
    };
  });
  if (points.length === 0) return <Empty>No experiment has both a pass rate and a known cost.</Empty>;
  const most = 4 * roundUp(Math.max(...points.map(({ cost }) => cost), 0.0004) / 4);
  const x = (cost: number): number => PLOT.left + (cost / most) * (PLOT.right - PLOT.left);
  const y = (rate: number): number => PLOT.bottom - rate * (PLOT.bottom - PLOT.top);
  const covered = points.filter((point, at) =>
    points
      .slice(0, at)
      .some(({ cost, passRate }) => Math.hypot(x(cost) - x(point.cost), y(passRate) - y(point.passRate)) < RADIUS),
  );
  const notes = [
    "Numbers are rows of the table, and bars are 95% intervals.",
    points.some(({ gaps }) => gaps) &&
      "A hollow point leaves attempts out. If they could move it far, a dotted line shows how far.",
    covered.length > 0 && `Hidden behind another point: ${covered.map(({ rank }) => rank).join(", ")}.`,
    points.length < ranked.length &&
      `Not drawn, with no rate or no known cost: ${plural(ranked.length - points.length, "experiment")}.`,
  ];
  return (
    <>
      <svg
        class="chart plot"
        viewBox={`0 0 ${PLOT.width} ${PLOT.height}`}
        role="group"
        aria-label="Pass rate against cost"
      >
        {QUARTERS.map((quarter) => (
          <>
            <path class="rule" d={`M${PLOT.left} ${y(quarter)}H${PLOT.right}`} />
            <text x={PLOT.left - 12} y={y(quarter) + 4} text-anchor="end">
              {percent(quarter)}
            </text>
            <text x={x(most * quarter)} y={PLOT.bottom + 22}>
              {dollars(most * quarter)}
            </text>
          </>
        ))}
        <text x={x(most / 2)} y={PLOT.height - 5}>
          The agent's mean cost per attempt
        </text>
        {points.map(({ cost, interval: [low, high], gaps, bounds }) => (
          <>
            <path class="whisker" d={`M${x(cost) - 4} ${y(low)}h8m-4 0V${y(high)}m-4 0h8`} />
            {gaps && bounds && <path class="bounds" d={`M${x(cost) + 5} ${y(bounds[0])}V${y(bounds[1])}`} />}
          </>
        ))}
        {points.toReversed().map(({ id, rank, passRate, interval, cost, gaps }) => (
          <a href={linkTo("evals", { experiment: id })}>
            <title>{`${id}: ${rateText(passRate, interval)}, ${dollars(cost)} per attempt${gaps && `; ${gaps}`}`}</title>
            <circle class={gaps ? "partial" : undefined} cx={x(cost)} cy={y(passRate)} r={RADIUS} />
            <text class="numeral" x={x(cost)} y={y(passRate) + 4}>
              {rank}
            </text>
          </a>
        ))}
      </svg>
      <p class="footnote">{notes.filter(Boolean).join(" ")}</p>
    </>
  );
}

/** Rounds up to a number that reads well on an axis. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.5, 2, 2.5, 3, 4, 5, 7.5].find((step) => step * unit >= value) ?? 10);
}
