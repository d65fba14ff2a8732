import type { JSX } from "preact";
import { totalCostOf } from "../../../core/result.ts";
import { dollars, duration } from "../../../reporters/format.ts";
import type { Attempt } from "../../documents/types.ts";
import { useDocument } from "../data.ts";
import { CopyButton } from "../parts/controls.tsx";
import { Badge, MarkLink } from "../parts/marks.tsx";
import { Boundary, Loaded, Notice } from "../parts/notices.tsx";
import { attemptLink, linkTo, linkWith, type Params } from "../route.ts";
import { Changes } from "./changes.tsx";
import { Conversation } from "./conversation.tsx";
import { Source } from "./source.tsx";
import { Summary } from "./summary.tsx";
import { Timeline } from "./timeline.tsx";

interface Tab {
  /** As the URL has it. */
  id?: string;
  name: string;
  View: (props: { attempt: Attempt; params: Params }) => JSX.Element;
  count?: (attempt: Attempt) => number;
}

const SUMMARY: Tab = { name: "Summary", View: Summary };
const TABS: Tab[] = [
  SUMMARY,
  { id: "source", name: "Source", View: Source },
  { id: "conversation", name: "Conversation", View: Conversation, count: ({ conversation }) => conversation.items },
  { id: "changes", name: "Changes", View: Changes, count: ({ changedFiles }) => changedFiles },
  { id: "timeline", name: "Timeline", View: Timeline },
];

/** `isPane` is for one of two attempts side by side, which share their tab. */
export function AttemptView({
  locator,
  params,
  isPane,
}: {
  locator: string;
  params: Params;
  isPane?: boolean;
}): JSX.Element {
  const tab = TABS.find(({ id }) => id === params.tab) ?? SUMMARY;
  return (
    <Loaded from={useDocument(`attempts/${locator}`)}>
      {(attempt) => (
        <article class="attempt">
          <Heading attempt={attempt} params={params} isPane={isPane} />
          {attempt.notices.map((notice) => (
            <Notice>{notice}</Notice>
          ))}
          <div class="tabs">
            {TABS.map(({ id, name, count }) => (
              <a
                href={linkWith({ tab: id, q: undefined, file: undefined, line: undefined })}
                aria-current={id === tab.id}
              >
                {name} {count && <span class="tag">{count(attempt).toLocaleString("en")}</span>}
              </a>
            ))}
          </div>
          <Boundary key={tab.name}>
            <tab.View attempt={attempt} params={params} />
          </Boundary>
        </article>
      )}
    </Loaded>
  );
}

function Heading({ attempt, params, isPane }: { attempt: Attempt; params: Params; isPane?: boolean }): JSX.Element {
  const { result, locator, siblings, fixPrompt, isWaiting } = attempt;
  const cost = totalCostOf(result);
  const Title = isPane ? "h2" : "h1";
  return (
    <div class="attempt-head">
      <div class="page-head">
        <Title>
          {isWaiting ? <Badge verdict="skipped" text="waiting" /> : <Badge verdict={result.verdict} />} {result.id}
        </Title>
        {!isPane && fixPrompt && (
          <CopyButton text={fixPrompt} label="Copy fix prompt" title="Hands this failure to a coding agent" />
        )}
      </div>
      {result.description && <p>{result.description}</p>}
      <div class="facts muted">
        <a href={linkTo("evals", { experiment: result.experimentId })}>{result.experimentId}</a>
        <span>attempt {result.attempt + 1}</span>
        <span>{duration(result.durationMs)}</span>
        {cost !== undefined && <span>{`${cost === result.usage?.costUSD ? "" : "~"}${dollars(cost)}`}</span>}
        <code>{isPane ? <a href={attemptLink(locator)}>{locator}</a> : locator}</code>
        {!isPane && siblings.length > 1 && (
          <span class="marks">
            {siblings.map((mark) => (
              <MarkLink
                mark={mark}
                href={linkTo(`attempt/${mark.locator}`, { tab: params.tab })}
                isCurrent={mark.locator === locator}
              />
            ))}
          </span>
        )}
      </div>
    </div>
  );
}
