import type { JSX } from "preact";
import { dollars, percent } from "../../../reporters/format.ts";
import { rateText, ungradedText } from "../../../reporters/numbers.ts";
import type { Interval } from "../../../scoring/statistics/interval.ts";
import type { Experiment, HistoryPoint } from "../../documents/types.ts";
import { Empty } from "../parts/notices.tsx";
import { timeText } from "../parts/time.ts";
import { linkTo } from "../route.ts";

const PLOT = { width: 560, height: 372, left: 48, right: 536, top: 16, bottom: 324 };
const LINE = { width: 120, height: 36, margin: 4 };
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

export function RateBar({ rate, interval: [low, high] }: { rate: number; interval: Interval }): JSX.Element {
  const x = (fraction: number): number => 5 + fraction * 130;
  return (
    <svg class="chart" width="140" height="12" aria-hidden="true">
      <path class="track" d={`M${x(0)} 6H${x(1)}`} />
      <path class="range" d={`M${x(low)} 6H${x(high)}`} />
      <circle cx={x(rate)} cy="6" r="4.5" />
    </svg>
  );
}

/** The rate and its interval in each snapshot. It links to a comparison of the last two. */
export function HistoryLine({ experimentId, points }: { experimentId: string; points: HistoryPoint[] }): JSX.Element {
  const rated = points.flatMap(({ numbers, ...point }) =>
    numbers.passRate === undefined || !numbers.interval
      ? []
      : { ...point, numbers, rate: numbers.passRate, interval: numbers.interval },
  );
  if (rated.length < 2) return <span class="muted">{points.length === 1 ? "one snapshot" : "–"}</span>;
  const x = (at: number): number => LINE.margin + (at * (LINE.width - 2 * LINE.margin)) / (rated.length - 1);
  const y = (rate: number): number => LINE.margin + (1 - rate) * (LINE.height - 2 * LINE.margin);
  const edge = (side: 0 | 1): string[] => rated.map(({ interval }, at) => `${x(at)},${y(interval[side])}`);
  return (
    <a
      href={linkTo("compare", { baseline: rated.at(-2)?.snapshot, candidate: rated.at(-1)?.snapshot })}
      aria-label={`History of ${experimentId}: ${rated.map(({ rate, numbers }) => percent(rate) + ungradedText(numbers)).join(", ")}. Compare the last two`}
    >
      <svg class="chart" width={LINE.width} height={LINE.height}>
        <polygon class="band" points={[...edge(0), ...edge(1).reverse()].join(" ")} />
        <polyline class="line" points={rated.map(({ rate }, at) => `${x(at)},${y(rate)}`).join(" ")} />
        {rated.map(({ rate, startedAt, numbers }, at) => (
          <circle class="point" cx={x(at)} cy={y(rate)} r="2">
            <title>{`${timeText(startedAt)}: ${rateText(numbers)}, ${numbers.errored} errored`}</title>
          </circle>
        ))}
      </svg>
    </a>
  );
}

/** Points carry the table's numbers, since long ids would cover one another. */
export function CostPlot({ ranked }: { ranked: Experiment[] }): JSX.Element {
  const points = ranked.flatMap(({ id, numbers }, at) => {
    const { passRate, interval, costUSD, attempts, skipped, unpriced = 0 } = numbers;
    if (passRate === undefined || !interval || costUSD === undefined) return [];
    return {
      id,
      rank: at + 1,
      numbers,
      passRate,
      interval,
      cost: costUSD / Math.max(1, attempts - skipped - unpriced),
    };
  });
  if (points.length === 0) return <Empty>No experiment has both a pass rate and a known cost.</Empty>;
  const most = 4 * roundUp(Math.max(...points.map(({ cost }) => cost), 0.0004) / 4);
  const x = (fraction: number): number => PLOT.left + fraction * (PLOT.right - PLOT.left);
  const y = (rate: number): number => PLOT.bottom - rate * (PLOT.bottom - PLOT.top);
  return (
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
          <text x={x(quarter)} y={PLOT.bottom + 20}>
            {dollars(most * quarter)}
          </text>
        </>
      ))}
      <text x={x(0.5)} y={PLOT.height - 6}>
        Mean cost per attempt. Bars are 95% intervals; numbers are rows of the table.
      </text>
      {points.map(({ cost, interval: [low, high] }) => (
        <path class="whisker" d={`M${x(cost / most) - 4} ${y(low)}h8m-4 0V${y(high)}m-4 0h8`} />
      ))}
      {points.toReversed().map(({ id, rank, numbers, passRate, cost }) => (
        <a href={linkTo("evals", { experiment: id })}>
          <title>{`${id}: ${rateText(numbers)}, ${dollars(cost)} per attempt`}</title>
          <circle cx={x(cost / most)} cy={y(passRate)} r="10" />
          <text class="numeral" x={x(cost / most)} y={y(passRate) + 4}>
            {rank}
          </text>
        </a>
      ))}
    </svg>
  );
}

/** To a number that reads well on an axis. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.5, 2, 2.5, 3, 4, 5, 7.5].find((step) => step * unit >= value) ?? 10);
}
