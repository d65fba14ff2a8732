import type { JSX } from "preact";
import type { SourceLocation } from "../../../core/events.ts";
import { changedPieces } from "../../../core/line-changes.ts";
import {
  type AssertionResult,
  blameOf,
  type Difference,
  type JudgeRecord,
  type SourceText,
  type StoredResult,
  type Verdict,
} from "../../../core/result.ts";
import { NOTHING, placeOf, qualifiersOf } from "../../../reporters/failure.ts";
import { dollars } from "../../../reporters/format.ts";
import { Pieces } from "../parts/agent-text.tsx";
import { highlight, languageOf } from "../parts/highlight.tsx";
import { Icon } from "../parts/marks.tsx";
import { linkWith } from "../route.ts";

const TINTED = ["Expected", "Received"];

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
    <div class={`field ${TINTED.includes(name) ? name.toLowerCase() : ""}`}>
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
        <Values assertion={assertion} />
      )}
      <Field name="Detail" text={detail === judge?.reasoning ? undefined : detail} />
      {judge && <Judge judge={judge} />}
      {loc && sources && <Place loc={loc} sources={sources} />}
    </>
  );
}

/** Where the differences are known they come first, and the long values that hold them are folded away. */
function Values({ assertion }: { assertion: AssertionResult & { outcome: "passed" | "failed" } }): JSX.Element {
  const { outcome, expected, received, evidence, differences } = assertion;
  const values = (
    <>
      <Field name="Expected" text={expected} />
      <Field name={outcome === "failed" ? "Received" : "Value"} text={received} />
      <Field name="Evidence" text={evidence} />
    </>
  );
  if (!differences) return values;
  return (
    <>
      {differences.map(toDifference)}
      <details>
        <summary class="muted">Both values, from their start</summary>
        {values}
      </details>
    </>
  );
}

function toDifference({ at, expected = NOTHING, received = NOTHING }: Difference): JSX.Element {
  const [wanted, got] = changedPieces(expected, received);
  return (
    <div class="field difference">
      <span class="muted">Differs</span>
      <div>
        <code>at {at}</code>
        <pre class="expected">
          <span class="muted">expected </span>
          <Pieces pieces={wanted} />
        </pre>
        <pre class="received">
          <span class="muted">received </span>
          <Pieces pieces={got} />
        </pre>
      </div>
    </div>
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
        <p class="plain">{reasoning}</p>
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

/** With the calls that led there, where it is in a helper. */
function Place({ loc, sources }: { loc: SourceLocation; sources: SourceText[] }): JSX.Element {
  const toField = (each: SourceLocation): JSX.Element => {
    const text = sources.find(({ path }) => path === each.file)?.content.split("\n")[each.line - 1];
    return (
      <div class="field">
        <span class="muted">{each === loc ? "At" : "Called at"}</span>
        <div>
          <a href={linkWith({ tab: "source", line: placeOf(each) })}>{placeOf(each)}</a>
          {text && <pre tabIndex={0}>{highlight([text.trim()], languageOf(each.file))}</pre>}
        </div>
      </div>
    );
  };
  return <>{[loc, ...(loc.callers ?? [])].map(toField)}</>;
}
