import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { UsageError } from "../../../core/errors.ts";
import type { Verdict } from "../../../core/result.ts";
import { plural } from "../../../core/text.ts";
import { caveatsOf, differenceOf, findingsOf, measuresOf } from "../../../reporters/comparison.ts";
import { signedPoints } from "../../../reporters/format.ts";
import { compare, type Comparison, type MovedEval } from "../../../results/comparison.ts";
import type { Both, Side } from "../../../results/side.ts";
import type { Experiment, Mark, SideRef } from "../../documents/types.ts";
import { AttemptView } from "../attempt/attempt.tsx";
import { useDocument } from "../data.ts";
import { Card, Choice, Headings, pageOf, Table } from "../parts/controls.tsx";
import { Badge, MarkLink } from "../parts/marks.tsx";
import { Empty, Loaded, Notice } from "../parts/notices.tsx";
import { timeText } from "../parts/time.ts";
import { linkTo, linkWith, type Params } from "../route.ts";

const ROWS = 50;
const ROLES = ["baseline", "candidate"] as const;
const LOOKS: Record<Comparison["outcome"], Verdict> = {
  better: "passed",
  "no-worse": "passed",
  worse: "failed",
  inconclusive: "skipped",
};

export function ComparePage({
  experiments,
  params: given,
}: {
  experiments: Experiment[];
  params: Params;
}): JSX.Element {
  const refs = experiments.flatMap((experiment) => [
    { ...experiment, text: experiment.id },
    ...experiment.snapshots.map((each) => ({ ...each, text: `${experiment.id} at ${timeText(each.startedAt)}` })),
  ]);
  const params = { ...defaultPair(experiments), ...given };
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
        <a class="button" href={linkTo("compare", { baseline: params.candidate, candidate: params.baseline })}>
          Swap
        </a>
      </div>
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

function tryComparing({ baseline, candidate }: Both<Side>): Comparison | UsageError {
  try {
    return compare(baseline, candidate);
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}

function Outcome({ sides, params }: { sides: Both<Side>; params: Params }): JSX.Element {
  const comparison = useMemo(() => tryComparing(sides), [sides.baseline, sides.candidate]);
  const evalIds = useMemo(() => [...new Set(sides.candidate.results.map(({ id }) => id))], [sides.candidate]);
  if (comparison instanceof UsageError) return <Notice>{`${comparison.message}. ${comparison.remedy}`}</Notice>;
  const { outcome, moved } = comparison;
  const { shown, pager } = pageOf(moved, ROWS, params);
  const picker = (
    <Choice
      label="Side by side"
      name="eval"
      params={params}
      options={[["", "any eval"], ...evalIds.map((id): [string, string] => [id, id])]}
    />
  );
  return (
    <>
      <section class="card outcome">
        <h2>
          <Badge verdict={LOOKS[outcome]} text={outcome} /> {differenceOf(comparison)}
        </h2>
        {[...findingsOf(comparison), ...caveatsOf(comparison)].map((sentence) => (
          <p>{sentence}</p>
        ))}
      </section>
      <Card title="Measures">
        <Table kind="measures">
          <Headings names={["", "Baseline", "Candidate", "Change"]} />
          <tbody>
            {measuresOf(comparison).map(([name, ...cells]) => (
              <tr>
                <th scope="row">{name}</th>
                {cells.map((cell) => (
                  <td>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </Table>
      </Card>
      <Card title={`${plural(moved.length, "eval")} moved`} aside={[picker, pager]}>
        {moved.length > 0 && (
          <Table kind="measures">
            <Headings names={["Eval", "Baseline", "Candidate", "Change"]} />
            <tbody>{shown.map(movedRow)}</tbody>
          </Table>
        )}
      </Card>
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

function SideBySide({ sides, params }: { sides: Both<Side>; params: Params }): JSX.Element {
  return (
    <>
      <p>
        <a href={linkWith({ eval: undefined, left: undefined, right: undefined, tab: undefined })}>
          ← All evals of this comparison
        </a>
      </p>
      <div class="columns side-by-side">
        {ROLES.map((role) => {
          const name = role === "baseline" ? "left" : "right";
          const marks = marksOf(sides[role], params.eval);
          const chosen = marks.find(({ locator }) => locator === params[name]) ?? marks[0];
          return (
            <section aria-label={role}>
              <div class="role">
                {role}
                <span class="marks">
                  {marks.map((mark) => (
                    <MarkLink mark={mark} href={linkWith({ [name]: mark.locator })} isCurrent={mark === chosen} />
                  ))}
                </span>
              </div>
              {chosen ? (
                <AttemptView key={chosen.locator} locator={chosen.locator} params={params} isPane />
              ) : (
                <Empty>It has no attempt of this eval.</Empty>
              )}
            </section>
          );
        })}
      </div>
    </>
  );
}

function marksOf({ results }: Side, evalId: string | undefined): Mark[] {
  return results.flatMap(({ id, locator, attempt, verdict }) =>
    id === evalId && locator ? { locator, attempt, verdict } : [],
  );
}
