import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import type { Grade } from "../../../project/labels/label.ts";
import type { Labels, ReviewCase } from "../../documents/types.ts";
import { saveLabel, useDocument } from "../data.ts";
import { Card, Choice, named } from "../parts/controls.tsx";
import { Empty, Loaded, Notice } from "../parts/notices.tsx";
import { type Params, pinParams, setParams } from "../route.ts";
import { Agreement, disagrees } from "./agreement.tsx";
import { Case } from "./case.tsx";

export function ReviewPage({ params }: { params: Params }): JSX.Element {
  const [cases, labels] = [useDocument("review"), useDocument("labels")];
  return (
    <>
      <div class="page-head">
        <h1>Review</h1>
      </div>
      <Loaded from={cases}>
        {(all) =>
          all.length === 0 ? (
            <Empty>No judge was asked in these results. Assertions of t.judge appear here, for you to label.</Empty>
          ) : (
            <Loaded from={labels}>{(stored) => <Review all={all} stored={stored} params={params} />}</Loaded>
          )
        }
      </Loaded>
    </>
  );
}

function Review({ all, stored, params }: { all: ReviewCase[]; stored: Labels; params: Params }): JSX.Element {
  const [labels, setLabels] = useState(stored);
  useEffect(() => setLabels(stored), [stored]);
  const [last, setLast] = useState<ReviewCase>();
  const { experiment, assertion } = params;
  const cases = all.filter(
    (each) => each.experiment === (experiment ?? each.experiment) && each.name === (assertion ?? each.name),
  );
  const linked = cases.find(({ id }) => id === params.at);
  const current = linked ?? cases.find(({ id }) => !labels[id]) ?? cases[0];
  useEffect(() => pinParams("review", { at: current?.id }), [current?.id, params.at]);
  const onSaved = (done: ReviewCase, now: Labels): void => {
    const at = cases.indexOf(done);
    const next = [...cases.slice(at), ...cases.slice(0, at)].find(({ id }) => !now[id]);
    setLabels(now);
    setLast(done);
    setParams({ at: (next ?? done).id });
  };
  const choice = (label: string, values: string[]): JSX.Element => {
    const options = named([...new Set(values)]);
    return (
      <Choice
        label={label}
        name={label.toLowerCase()}
        params={params}
        options={[["", "any"], ...options]}
        clears={["at"]}
      />
    );
  };
  return (
    <>
      <div class="filters">
        {choice(
          "Experiment",
          all.map((each) => each.experiment),
        )}
        {choice(
          "Assertion",
          all.map(({ name }) => name),
        )}
      </div>
      {params.at && !linked && <Notice>The case {params.at} is not among these results, so another is shown.</Notice>}
      <div class="review">
        {current ? (
          <Card title={`Case ${cases.indexOf(current) + 1} of ${cases.length}`}>
            <Labelling key={current.id} current={current} cases={cases} labels={labels} onSaved={onSaved} />
            <Case judged={current} label={labels[current.id]?.label} />
          </Card>
        ) : (
          <Empty>No case matches these filters.</Empty>
        )}
        <Agreement cases={cases} labels={labels} last={last} />
      </div>
    </>
  );
}

interface LabellingProps {
  current: ReviewCase;
  cases: ReviewCase[];
  labels: Labels;
  onSaved: (done: ReviewCase, labels: Labels) => void;
}

function Labelling({ current, cases, labels, onSaved }: LabellingProps): JSX.Element {
  const [note, isSaving] = [useRef<HTMLInputElement>(null), useRef(false)];
  const [problem, setProblem] = useState<string>();
  const [at, given] = [cases.indexOf(current), labels[current.id]];
  const save = async (label: Grade): Promise<void> => {
    if (isSaving.current) return;
    isSaving.current = true;
    try {
      onSaved(current, await saveLabel({ id: current.id, label, note: note.current?.value }));
      setProblem(undefined);
    } catch (error) {
      setProblem(messageOf(error));
    }
    isSaving.current = false;
  };
  const goTo = (other: ReviewCase | undefined): void => other && setParams({ at: other.id });
  const keys = {
    p: () => void save("pass"),
    f: () => void save("fail"),
    k: () => goTo(cases[at - 1]),
    j: () => goTo(cases[at + 1]),
    d: () => goTo([...cases.slice(at + 1), ...cases].find((each) => disagrees(each, labels))),
    n: () => note.current?.focus(),
  };
  useKeys({ ...keys, ArrowLeft: keys.k, ArrowRight: keys.j });
  const button = (key: keyof typeof keys, text: string, state: JSX.IntrinsicElements["button"]): JSX.Element => (
    <button onClick={keys[key]} aria-keyshortcuts={key} {...state}>
      {text} <kbd aria-hidden="true">{key}</kbd>
    </button>
  );
  return (
    <div class="labelling">
      {button("p", "Pass", { class: "passed", "aria-pressed": given?.label === "pass" })}
      {button("f", "Fail", { class: "failed", "aria-pressed": given?.label === "fail" })}
      <input
        ref={note}
        aria-label="Note"
        placeholder="Note, saved with the label ( n )"
        defaultValue={given?.note}
        onKeyDown={({ key, currentTarget }) => (key === "Enter" || key === "Escape") && currentTarget.blur()}
      />
      {button("k", "Previous", { disabled: at === 0 })}
      {button("j", "Next", { disabled: at === cases.length - 1 })}
      {problem && <Notice>The label was not saved: {problem}</Notice>}
    </div>
  );
}

/** A key that is held down counts once, or it would label cases that nobody has read. */
function useKeys(actions: Record<string, (() => void) | undefined>): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const { key, target, ctrlKey, metaKey, altKey, repeat } = event;
      const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
      if (!actions[key] || isTyping || ctrlKey || metaKey || altKey || repeat) return;
      event.preventDefault();
      actions[key]();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
