import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { groupBy } from "../../../core/collections.ts";
import type { SourceLocation } from "../../../core/events.ts";
import type { SourceText, Verdict } from "../../../core/result.ts";
import type { Attempt } from "../../documents/types.ts";
import { Card } from "../parts/controls.tsx";
import { highlight, languageOf } from "../parts/highlight.tsx";
import { Empty } from "../parts/notices.tsx";
import type { Params } from "../route.ts";
import { AssertionDetail, AssertionTitle, ErrorDetail, verdictOf } from "./findings.tsx";

interface Note {
  loc?: SourceLocation;
  kind: Verdict | "sent";
  content: JSX.Element;
}

export function Source({ attempt, params }: { attempt: Attempt; params: Params }): JSX.Element {
  const root = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const linked = root.current?.querySelector("[aria-current=true]");
    if (linked) linked.scrollIntoView({ block: "center" });
    else root.current?.querySelector(".note.failed, .note.errored")?.scrollIntoView({ block: "nearest" });
  }, [params.line]);
  if (attempt.sources.length === 0) return <Empty>No source was stored with this attempt.</Empty>;
  const notes = notesOf(attempt);
  return (
    <div ref={root}>
      {attempt.sources.map((source) => (
        <Listing source={source} notes={notes.filter(({ loc }) => loc?.file === source.path)} linked={params.line} />
      ))}
    </div>
  );
}

function Listing(props: { source: SourceText; notes: Note[]; linked?: string }): JSX.Element {
  const {
    source: { path, content },
    notes,
    linked,
  } = props;
  const lines = useMemo(() => highlight(content.trimEnd().split("\n"), languageOf(path)), [content, path]);
  const byLine = groupBy(notes, ({ loc }) => loc?.line);
  return (
    <Card title={path}>
      <div class="listing">
        {lines.map((line, at) => (
          <div class="source-line" aria-current={linked === `${path}:${at + 1}`}>
            <div class="code-line">
              <span class="number">{at + 1}</span>
              <code>{line}</code>
            </div>
            <div class="notes">
              {byLine.get(at + 1)?.map(({ kind, content: said }) => (
                <div class={`note ${kind}`}>{said}</div>
              ))}
            </div>
          </div>
        ))}
      </div>
    </Card>
  );
}

function notesOf({ result, sends }: Attempt): Note[] {
  const sent = sends.map(({ loc, text }): Note => {
    const content = (
      <>
        <span class="tag">sent</span> {text}
      </>
    );
    return { loc, kind: "sent", content };
  });
  const checked = result.assertions.map((assertion): Note => {
    const content = (
      <>
        <AssertionTitle assertion={assertion} />
        {assertion.outcome !== "passed" && <AssertionDetail assertion={assertion} />}
      </>
    );
    return { loc: assertion.loc, kind: verdictOf(assertion), content };
  });
  const called = result.assertions.flatMap((assertion) =>
    (assertion.loc?.callers ?? []).map((loc): Note => ({
      loc,
      kind: verdictOf(assertion),
      content: <AssertionTitle assertion={assertion} />,
    })),
  );
  return [
    ...sent,
    ...checked,
    ...called,
    { loc: result.error?.loc, kind: "errored", content: <ErrorDetail result={result} /> },
  ];
}
