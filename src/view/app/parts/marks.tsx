import type { JSX } from "preact";
import type { Verdict } from "../../../core/result.ts";
import { plural } from "../../../core/text.ts";
import type { Cause, GridGap, Mark } from "../../documents/types.ts";
import { attemptLink } from "../route.ts";

/** Each verdict has its own shape, so none is told by colour alone. */
const SHAPES: Record<Verdict, string> = {
  passed: "M4 8.5l2.7 2.7L12 5.5",
  failed: "M5 5l6 6M11 5l-6 6",
  errored: "M8 4v4.5M8 11.8v.2",
  skipped: "M5 8h6",
};

function Shape({ verdict }: { verdict: Verdict }): JSX.Element {
  return (
    <svg viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[verdict]} />
    </svg>
  );
}

export function Icon({ verdict, label = verdict }: { verdict: Verdict; label?: string }): JSX.Element {
  return (
    <span class={`mark ${verdict}`} role="img" aria-label={label}>
      <Shape verdict={verdict} />
    </span>
  );
}

export function Badge({ verdict, text = verdict }: { verdict: Verdict; text?: string }): JSX.Element {
  return (
    <span class={`badge ${verdict}`}>
      <Shape verdict={verdict} />
      {text}
    </span>
  );
}

interface MarkLinkProps {
  mark: Mark;
  href?: string;
  note?: string;
  isCurrent?: boolean;
  isFaint?: boolean;
}

export function MarkLink({
  mark,
  href = attemptLink(mark.locator),
  note,
  isCurrent,
  isFaint,
}: MarkLinkProps): JSX.Element {
  const label = `Attempt ${mark.attempt + 1} ${mark.isWaiting ? "waits for its judge" : mark.verdict}${note ? `: ${note}` : ""}`;
  return (
    <a
      class={`mark ${isFaint ? "faint" : mark.isWaiting ? "gap" : mark.verdict}`}
      href={href}
      aria-label={label}
      title={label}
      aria-current={isCurrent}
    >
      {mark.isWaiting ? "…" : <Shape verdict={mark.verdict} />}
    </a>
  );
}

export function GapMark({ gap: { attempt, outOfDate } }: { gap: GridGap }): JSX.Element {
  const label = `Attempt ${attempt + 1} is ${outOfDate ? "out of date" : "missing"}`;
  return outOfDate ? (
    <a class="mark gap" href={attemptLink(outOfDate)} aria-label={label} title={label}>
      ~
    </a>
  ) : (
    <span class="mark gap" role="img" aria-label={label} title={label} />
  );
}

export function CauseList(props: {
  causes: Cause[];
  linkOf: (cause: Cause) => string;
  isChosen?: boolean;
}): JSX.Element {
  return (
    <ul class="causes">
      {props.causes.map((cause) => (
        <li key={cause.key} class={props.isChosen ? "chosen" : undefined}>
          <Icon verdict={cause.verdict} />
          <a class="cause" href={attemptLink(cause.locator)} title="Open one such attempt">
            <span>
              <code>{cause.title}</code> {cause.blame && <span class="tag">blame: {cause.blame}</span>}
            </span>
            <span class="muted">{cause.example}</span>
          </a>
          <a class="count" href={props.linkOf(cause)} title="List them">
            {plural(cause.attempts, "attempt")} <span class="muted">in {plural(cause.evals, "eval")}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}
