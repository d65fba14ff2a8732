import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { UsageError } from "../../../core/errors.ts";
import type { Verdict } from "../../../core/result.ts";
import { plural } from "../../../core/text.ts";
import { caveatsOf, differenceOf, findingsOf, measuresOf } from "../../../reporters/comparison.ts";
import { signedPoints } from "../../../reporters/format.ts";
import { metricDifferenceText, metricFindings } from "../../../reporters/metrics.ts";
import { compare, type Comparison, type MovedEval } from "../../../results/comparison.ts";
import type { Both, Side } from "../../../results/side.ts";
import type { Experiment, Overview, SideRef } from "../../documents/types.ts";
import { useDocument } from "../data.ts";
import { Card, Choice, Headings, named, pageOf, Table } from "../parts/controls.tsx";
import { Badge } from "../parts/marks.tsx";
import { Empty, Loaded, Notice } from "../parts/notices.tsx";
import { timeText } from "../parts/time.ts";
import { linkTo, linkWith, type Params, pinParams } from "../route.ts";
import { PairedMetric } from "./paired-metric.tsx";
import { SideBySide } from "./side-by-side.tsx";

const ROWS = 50;
const ROLES = ["baseline", "candidate"] as const;
const LOOKS: Record<Comparison["outcome"], Verdict> = {
  better: "passed",
  "no-worse": "passed",
  worse: "failed",
  inconclusive: "skipped",
};

export function ComparePage({ overview, params: given }: { overview: Overview; params: Params }): JSX.Element {
  const { experiments, snapshotLimit } = overview;
  const refs = experiments.flatMap((experiment) => [
    { ...experiment, text: experiment.id },
    ...experiment.snapshots.map((each) => ({ ...each, text: `${experiment.id} at ${timeText(each.startedAt)}` })),
  ]);
  const params = { ...defaultPair(experiments), ...given };
  useEffect(() => pinParams("compare", params), [given, experiments]);
  const [baseline, candidate] = ROLES.map((role) => refs.find(({ id }) => id === params[role]));
  const options = refs.map(({ id, text }): [string, string] => [id, text]);
  const clears = ["page", "eval", "left", "right"];
  return (
    <>
      <div class="page-head">
        <h1>Compare</h1>
      </div>
      <div class="filters">
        <Choice label="Baseline" name="baseline" params={params} options={options} clears={clears} />
        <Choice label="Candidate" name="candidate" params={params} options={options} clears={clears} />
        <a
          class="button"
          href={linkTo("compare", { baseline: params.candidate, candidate: params.baseline, metric: params.metric })}
        >
          Swap
        </a>
      </div>
      {snapshotLimit && <Notice>This export has only the last {snapshotLimit} snapshots of each experiment.</Notice>}
      {baseline && candidate ? (
        <Pair refs={{ baseline, candidate }} params={params} />
      ) : (
        <Empty>Choose two experiments or snapshots. To have a second, run another experiment, or this one again.</Empty>
      )}
    </>
  );
}

/** The first two experiments that have a rate, or the only one against its past. */
function defaultPair(experiments: Experiment[]): Params {
  const [first = experiments[0], second] = experiments.filter(({ numbers }) => numbers.passRate !== undefined);
  return second
    ? { baseline: first?.id, candidate: second.id }
    : { baseline: first?.snapshots[1]?.id, candidate: first?.id };
}

function Pair({ refs, params }: { refs: Both<SideRef>; params: Params }): JSX.Element {
  const [before, after] = [useDocument(refs.baseline.document), useDocument(refs.candidate.document)];
  const View = params.eval ? SideBySide : Outcome;
  return (
    <Loaded from={before}>
      {(baseline) => (
        <Loaded from={after}>{(candidate) => <View sides={{ baseline, candidate }} params={params} />}</Loaded>
      )}
    </Loaded>
  );
}

function tryComparing({ baseline, candidate }: Both<Side>, metric: string | undefined): Comparison | UsageError {
  try {
    return compare(baseline, candidate, { metrics: metric === undefined ? undefined : [metric] });
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}

function Outcome({ sides, params }: { sides: Both<Side>; params: Params }): JSX.Element {
  const comparison = useMemo(
    () => tryComparing(sides, params.metric),
    [sides.baseline, sides.candidate, params.metric],
  );
  const evalIds = useMemo(() => [...new Set(sides.candidate.results.map(({ id }) => id))], [sides.candidate]);
  if (comparison instanceof UsageError) return <Notice>{`${comparison.message}. ${comparison.remedy}`}</Notice>;
  const { outcome, moved, metrics, margin } = comparison;
  const { metric: name = "" } = params;
  const metric = metrics[name];
  const { shown, pager } = pageOf(moved, ROWS, params);
  const measured = Object.entries(metrics).flatMap(([each, { paired }]) => (paired > 0 ? each : []));
  const subject = (
    <Choice
      label="Outcome of"
      name="metric"
      params={params}
      options={[["", "pass rate"], ...named(measured)]}
      clears={["page"]}
    />
  );
  const picker = (
    <Choice label="Side by side" name="eval" params={params} options={[["", "any eval"], ...named(evalIds)]} />
  );
  return (
    <>
      <section class="card outcome">
        <h2>
          <Badge verdict={LOOKS[outcome]} text={outcome} />{" "}
          {metric ? metricDifferenceText(name, metric) : differenceOf(comparison)}
        </h2>
        {[...(metric ? metricFindings(metric, margin) : findingsOf(comparison)), ...caveatsOf(comparison)].map(
          (sentence) => (
            <p>{sentence}</p>
          ),
        )}
      </section>
      <Card title="Measures" aside={subject}>
        <Table kind="measures">
          <Headings names={["", "Baseline", "Candidate", "Change (95% interval)"]} />
          <tbody>
            {measuresOf(comparison).map(([title, ...cells]) => (
              <tr>
                <th scope="row">{title}</th>
                {cells.map((cell) => (
                  <td>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </Table>
      </Card>
      {metric ? (
        <PairedMetric sides={sides} name={name} better={metric.better} params={params} picker={picker} />
      ) : (
        <Card title={`${plural(moved.length, "eval")} moved`} aside={[picker, pager]}>
          {moved.length > 0 && (
            <Table kind="measures">
              <Headings names={["Eval", "Baseline", "Candidate", "Change"]} />
              <tbody>{shown.map(movedRow)}</tbody>
            </Table>
          )}
        </Card>
      )}
    </>
  );
}

function movedRow({ id, baseline, candidate, change, significant }: MovedEval): JSX.Element {
  return (
    <tr>
      <th scope="row">
        <a href={linkWith({ eval: id, left: baseline.locator, right: candidate.locator })}>{id}</a>
      </th>
      {[baseline, candidate].map(({ passes, attempts }) => (
        <td>{`${passes} of ${attempts} passed`}</td>
      ))}
      <td>
        <span class={change < 0 ? "fell" : "rose"}>{signedPoints(change)} points</span>{" "}
        {significant && <span class="tag">beyond chance</span>}
      </td>
    </tr>
  );
}
