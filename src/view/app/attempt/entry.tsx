import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Attachment, ConversationItem } from "../../documents/types.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Icon } from "../parts/marks.tsx";
import type { Marker } from "./search.tsx";

const STATUSES = { failed: "failed", waiting: "waits for an answer", unfinished: "did not finish", completed: "" };

interface Props {
  item: ConversationItem;
  /** A marker counts the matches that it meets, so each render needs a new one. */
  marker: () => Marker;
  isSearch: boolean;
  isMarkdown: boolean;
  unfolded: Set<ConversationItem>;
}

export function TurnHeading({ turn: { title, status } }: Pick<ConversationItem, "turn">): JSX.Element {
  return (
    <div class="turn">
      {title} {status && <span class={status === "waiting" ? "tag warns" : "tag fell"}>{STATUSES[status]}</span>}
    </div>
  );
}

export function Entry(props: Props): JSX.Element {
  const { item, marker, isSearch, isMarkdown } = props;
  const { kind, title, text, aside, attachments = [] } = item;
  if (kind === "tool" || kind === "thinking") return <Folded {...props} />;
  const mark = marker();
  const isProse = kind === "user" || kind === "assistant";
  return (
    <div class={`entry ${kind}`}>
      <span class="speaker">{title ? mark(title) : kind === "user" ? "User" : "Agent"}</span>
      <div>
        {isProse && isMarkdown && !isSearch ? <Markdown text={text} /> : text && <p class="plain">{mark(text)}</p>}
        {aside && <p class="plain muted">Its reasons: {mark(aside)}</p>}
        {attachments.map((file) => attached(file, mark, isSearch))}
      </div>
    </div>
  );
}

function attached({ name, image, text }: Attachment, mark: Marker, isOpen: boolean): JSX.Element {
  const caption = <span class="muted">Attached: {mark(name)}</span>;
  return text === undefined ? (
    <div class="attachment">
      {caption}
      {image && <img src={image} alt={name} />}
    </div>
  ) : (
    <details class="attachment" open={isOpen}>
      <summary>{caption}</summary>
      <pre tabIndex={0}>{mark(text)}</pre>
    </details>
  );
}

function Folded({ item, marker, isSearch, unfolded }: Props): JSX.Element {
  const { kind, title = "", gist = "", text, output, status, isAnsweredLater, attachments = [] } = item;
  const [isOpen, setOpen] = useState(isSearch || unfolded.has(item));
  const toggle = (open: boolean): void => {
    if (open && !isSearch) unfolded.add(item);
    else unfolded.delete(item);
    setOpen(open);
  };
  const [mark, standing] = [marker(), status ?? (isAnsweredLater ? "result follows" : "no result")];
  return (
    <details class={`call folded ${kind}`} open={isOpen} onToggle={({ currentTarget }) => toggle(currentTarget.open)}>
      <summary>
        {kind === "tool" && (
          <Icon verdict={!status ? "skipped" : status === "completed" ? "passed" : "failed"} label={standing} />
        )}
        <b>{mark(title)}</b>
        <code class="muted">{gist}</code>
        {kind === "tool" && status !== "completed" && <span class="tag">{standing}</span>}
      </summary>
      {isOpen && [text, output].map((part) => part && <pre tabIndex={0}>{mark(part)}</pre>)}
      {isOpen && attachments.map((file) => attached(file, mark, isSearch))}
    </details>
  );
}
