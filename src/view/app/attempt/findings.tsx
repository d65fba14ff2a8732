import type { JSX } from "preact";
import type { SourceLocation } from "../../../core/events.ts";
import {
  type AssertionResult,
  blameOf,
  type JudgeRecord,
  type SourceText,
  type StoredResult,
  type Verdict,
} from "../../../core/result.ts";
import { qualifiersOf, placeOf } from "../../../reporters/failure.ts";
import { dollars } from "../../../reporters/format.ts";
import { highlight, languageOf } from "../parts/highlight.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Icon } from "../parts/marks.tsx";
import { linkWith } from "../route.ts";

export function verdictOf({ outcome }: AssertionResult): Verdict {
  return outcome === "unavailable" ? "errored" : outcome;
}

export function AssertionTitle({ assertion }: { assertion: AssertionResult }): JSX.Element {
  const notes = [...qualifiersOf(assertion), ...(assertion.optional ? ["optional"] : [])];
  return (
    <span class="finding-title">
      <Icon verdict={verdictOf(assertion)} label={assertion.outcome} />
      <code>{[...(assertion.groupPath ?? []), assertion.name].join(" › ")}</code>
      {notes.map((note) => (
        <span class="tag">{note}</span>
      ))}
    </span>
  );
}

export function Field({ name, text }: { name: string; text: string | undefined }): JSX.Element | null {
  if (text === undefined) return null;
  return (
    <div class={`field ${name.toLowerCase()}`}>
      <span class="muted">{name}</span>
      <pre tabIndex={0}>{text}</pre>
    </div>
  );
}

export function AssertionDetail({
  assertion,
  sources,
}: {
  assertion: AssertionResult;
  sources?: SourceText[];
}): JSX.Element {
  const { detail, judge, loc } = assertion;
  return (
    <>
      {assertion.outcome === "unavailable" ? (
        <Field name="Reason" text={assertion.reason} />
      ) : (
        <>
          <Field name="Expected" text={assertion.expected} />
          <Field name={assertion.outcome === "failed" ? "Received" : "Value"} text={assertion.received} />
          <Field name="Evidence" text={assertion.evidence} />
        </>
      )}
      <Field name="Detail" text={detail === judge?.reasoning ? undefined : detail} />
      {judge && <Judge judge={judge} />}
      {loc && sources && <Place loc={loc} sources={sources} />}
    </>
  );
}

export function ErrorDetail({ result, sources }: { result: StoredResult; sources?: SourceText[] }): JSX.Element | null {
  const error = result.error ?? result.laterError;
  if (!error) return null;
  return (
    <>
      <span class="finding-title">
        <Icon verdict="errored" />
        <code>{error.code}</code>
        <span class="tag">phase: {error.phase}</span>
        <span class="tag">{result.error ? `blame: ${blameOf(result) ?? error.blame}` : "after a gate had failed"}</span>
      </span>
      <Field name="Message" text={error.message} />
      <Field name="Cause" text={error.cause?.message} />
      {error.loc && sources && <Place loc={error.loc} sources={sources} />}
      {error.stack && (
        <details>
          <summary class="muted">Stack</summary>
          <pre tabIndex={0}>{error.stack}</pre>
        </details>
      )}
    </>
  );
}

function Judge({ judge: { model, reasoning, choice, criteria = [], costUSD } }: { judge: JudgeRecord }): JSX.Element {
  return (
    <div class="field">
      <span class="muted">Judge</span>
      <div>
        <Markdown text={reasoning} />
        {criteria.map(({ criterion, score, reasoning: why }) => (
          <p>
            <span class="tag">score {score}</span> <b>{criterion}</b> {why}
          </p>
        ))}
        <p class="muted">
          {[model, choice && `chose ${choice}`, costUSD !== undefined && dollars(costUSD)].filter(Boolean).join(" · ")}
        </p>
      </div>
    </div>
  );
}

function Place({ loc, sources }: { loc: SourceLocation; sources: SourceText[] }): JSX.Element {
  const text = sources.find(({ path }) => path === loc.file)?.content.split("\n")[loc.line - 1];
  return (
    <div class="field">
      <span class="muted">At</span>
      <div>
        <a href={linkWith({ tab: "source" })}>{placeOf(loc)}</a>
        {text && <pre tabIndex={0}>{highlight([text.trim()], languageOf(loc.file))}</pre>}
      </div>
    </div>
  );
}
