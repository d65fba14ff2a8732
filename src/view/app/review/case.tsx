import type { JSX } from "preact";
import type { JudgeQuestion } from "../../../core/result.ts";
import type { Grade } from "../../../project/labels/label.ts";
import type { ReviewCase } from "../../documents/types.ts";
import { Field } from "../attempt/findings.tsx";
import { useDocument } from "../data.ts";
import { Loaded } from "../parts/notices.tsx";
import { attemptLink } from "../route.ts";

/** The judge's answer is hidden until the reader has given theirs, since seeing it first would sway them. */
export function Case({ judged, label }: { judged: ReviewCase; label: Grade | undefined }): JSX.Element {
  const [locator = "", number] = judged.id.split(":");
  return (
    <Loaded from={useDocument(`attempts/${locator}`)}>
      {({ result }) => {
        const { question, judge } = result.assertions[Number(number) - 1] ?? {};
        const verdict = judged.judge && `${judged.judge}. ${judge?.reasoning ?? ""}`;
        return (
          <div class="finding case">
            <span class="finding-title">
              <code>{judged.name}</code>
            </span>
            <div class="muted">
              {judged.eval} under {judged.experiment}, <a href={attemptLink(locator)}>{locator}</a>
            </div>
            {question && <Question question={question} />}
            {label ? (
              <Field name="Judge" text={verdict ?? "It gave no answer."} />
            ) : (
              <p class="muted">The judge's answer is shown once you have given yours.</p>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function Question({ question }: { question: JudgeQuestion }): JSX.Element {
  const criteria = "criteria" in question ? question.criteria.map(({ criterion }) => `- ${criterion}`) : undefined;
  return (
    <>
      <Field name="Question" text={question.instructions} />
      <Field name="Criteria" text={criteria?.join("\n")} />
      {Object.entries(question.data).map(([name, text]) => (
        <Field name={name.charAt(0).toUpperCase() + name.slice(1)} text={text} />
      ))}
    </>
  );
}
