import type { JSX } from "preact";
import { percent } from "../../../reporters/format.ts";
import { wilson } from "../../../scoring/statistics/interval.ts";
import type { Labels, ReviewCase } from "../../documents/types.ts";
import { Card, Command } from "../parts/controls.tsx";
import { linkWith } from "../route.ts";

const MAX_LISTED = 10;

export function disagrees({ id, judge }: ReviewCase, labels: Labels): boolean {
  return judge !== undefined && judge !== (labels[id]?.label ?? judge);
}

/** Agreement with the judge's stored answers. `niceeval calibrate` asks the judge again, so its figure may differ. */
export function Agreement(props: { cases: ReviewCase[]; labels: Labels; last?: ReviewCase }): JSX.Element {
  const { cases, labels, last } = props;
  const labelled = cases.filter(({ id }) => labels[id]);
  const answered = labelled.filter(({ judge }) => judge);
  const wrong = answered.filter((each) => disagrees(each, labels));
  const mistakes = (label: string): string => {
    const isOf = ({ id }: ReviewCase): boolean => labels[id]?.label === label;
    return `${wrong.filter(isOf).length} of ${answered.filter(isOf).length} labelled ${label}`;
  };
  const facts = {
    Labelled: `${labelled.length} of ${cases.length}`,
    "False passes": mistakes("fail"),
    "False failures": mistakes("pass"),
    "Not answered by the judge": labelled.length - answered.length || undefined,
  };
  return (
    <Card title="Agreement with the judge">
      <div class="padded agreement" role="status">
        <Share count={answered.length - wrong.length} of={answered.length} />
        <progress max={cases.length} value={labelled.length} aria-label="Labelled" />
        {last && (
          <p class="muted">
            Saved <a href={linkWith({ at: last.id })}>{last.eval}</a> as {labels[last.id]?.label}. The judge{" "}
            {last.judge ? `said ${last.judge}` : "gave no answer"}.
          </p>
        )}
      </div>
      <dl>{Object.entries(facts).map(([name, value]) => value && [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>
      {wrong.length > 0 && (
        <div class="padded">
          <div class="muted">
            Disagreements. <kbd>d</kbd> goes to the next.
          </div>
          {wrong.slice(0, MAX_LISTED).map(({ id, eval: evalId, experiment, judge }) => (
            <div>
              <a href={linkWith({ at: id })}>{evalId}</a>{" "}
              <span class="muted">
                under {experiment}: the judge said {judge}
              </span>
            </div>
          ))}
        </div>
      )}
      <Command purpose="Commit niceeval.labels.jsonl. To ask the judge again:" command="niceeval calibrate" />
    </Card>
  );
}

function Share({ count, of }: { count: number; of: number }): JSX.Element {
  if (of === 0) return <div>Label a case to see how often the judge agrees with you.</div>;
  const interval = wilson(count / of, of).map(percent);
  return (
    <div>
      <b>{percent(count / of)}</b>{" "}
      <span class="muted">{`${count} of ${of} agree, 95% interval ${interval.join(" to ")}`}</span>
    </div>
  );
}
