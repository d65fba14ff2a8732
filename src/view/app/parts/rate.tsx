import type { JSX } from "preact";
import { plural } from "../../../core/text.ts";
import { percent } from "../../../reporters/format.ts";
import type { Tally } from "../../../results/tally.ts";
import type { Interval } from "../../../scoring/statistics/interval.ts";
import type { Gaps, RateNumbers } from "../../documents/types.ts";

/** What a rate leaves out, such as `8 errors` and `2 missing`. It goes beside every rate, and marks every plot. */
export function gapsOf({ ungraded, missing, outOfDate = 0, evalsNotRun = 0 }: Gaps, waiting = 0): string[] {
  const errors = ungraded - missing - waiting;
  return [
    errors > 0 && plural(errors, "error"),
    waiting > 0 && `${waiting} waiting for a judge`,
    missing > outOfDate && `${missing - outOfDate} missing`,
    outOfDate > 0 && `${outOfDate} out of date`,
    evalsNotRun > 0 && `${plural(evalsNotRun, "eval")} not run`,
  ].filter((gap) => gap !== false);
}

export function gapsText(numbers: Gaps, waiting?: number): string {
  const gaps = gapsOf(numbers, waiting);
  return gaps.length > 0 ? `leaves out ${gaps.join(", ")}` : "";
}

/** The rate if all that it leaves out had failed, and if all had passed. */
export function boundsOf({ bounds, evals, evalsNotRun }: Tally): Interval | undefined {
  const all = evals + evalsNotRun;
  return bounds && [(bounds[0] * evals) / all, (bounds[1] * evals + evalsNotRun) / all];
}

export function Rate(props: { numbers: RateNumbers; waiting?: number; hasBar?: boolean }): JSX.Element {
  const { numbers, waiting, hasBar } = props;
  const { passRate, interval, noRate, evalsWithPass, evals } = numbers;
  const gaps = gapsText(numbers, waiting);
  const why =
    noRate === "early-exit"
      ? `early exit; ${evalsWithPass} of ${plural(evals, "eval")} passed`
      : noRate === "retry"
        ? "these are retries"
        : "nothing was graded";
  return (
    <>
      {passRate === undefined || !interval ? (
        <div>
          No rate <span class="muted">{why}</span>
        </div>
      ) : (
        <div class="rate">
          <div>
            <b>{percent(passRate)}</b>
            <div class="muted">{interval.map(percent).join(" to ")}</div>
          </div>
          {hasBar && <RateBar rate={passRate} interval={interval} hasGaps={gaps !== ""} />}
        </div>
      )}
      {gaps && <div class="caveat">{gaps}</div>}
    </>
  );
}

function RateBar(props: { rate: number; interval: Interval; hasGaps: boolean }): JSX.Element {
  const x = (fraction: number): number => 6 + fraction * 128;
  return (
    <svg class="chart" width="140" height="12" aria-hidden="true">
      <path class="track" d={`M${x(0)} 6H${x(1)}`} />
      <path class="range" d={`M${x(props.interval[0])} 6H${x(props.interval[1])}`} />
      <circle class={props.hasGaps ? "partial" : undefined} cx={x(props.rate)} cy="6" r="4.5" />
    </svg>
  );
}
