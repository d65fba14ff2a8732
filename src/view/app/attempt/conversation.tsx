import type { ComponentChild, JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import type { Attempt, ConversationItem } from "../../documents/types.ts";
import { load } from "../data.ts";
import { Search } from "../parts/controls.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Icon } from "../parts/marks.tsx";
import { Empty, Notice } from "../parts/notices.tsx";
import { VirtualList } from "../parts/virtual-list.tsx";
import type { Params } from "../route.ts";

const MAX_MARKED = 200;

export function Conversation({ attempt, params }: { attempt: Attempt; params: Params }): JSX.Element {
  const { items, problem } = usePages(attempt);
  const { q = "" } = params;
  const pattern = useMemo(
    () => (q ? new RegExp(`(${q.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : undefined),
    [q],
  );
  const found = useMemo(
    () =>
      pattern
        ? items.filter(({ title = "", text, output = "" }) => [title, text, output].some((part) => pattern.test(part)))
        : items,
    [items, pattern],
  );
  // Rows leave the page as they scroll away, so which are unfolded is kept here.
  const [unfolded] = useState(() => new Set<ConversationItem>());
  const total = attempt.conversation.items;
  if (total === 0) return <Empty>No event was stored with this attempt.</Empty>;
  const status =
    items.length < total
      ? `Loading: ${items.length} of ${total}`
      : `${pattern ? `${found.length} of ` : ""}${total} entries`;
  return (
    <section class="card">
      <div class="card-head">
        <Search label="Search the conversation" name="q" params={params} />
        <span class="muted" role="status">
          {status}
        </span>
      </div>
      {problem && <Notice>{problem}</Notice>}
      <VirtualList key={q} label="Conversation" items={found} rowHeight={48}>
        {(item) => <Item item={item} pattern={pattern} unfolded={unfolded} />}
      </VirtualList>
    </section>
  );
}

/** The first page is shown at once, and the others follow it. */
function usePages({ locator, conversation }: Attempt): { items: ConversationItem[]; problem?: string } {
  const [items, setItems] = useState<ConversationItem[]>([]);
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    let isWanted = true;
    const loadAll = async (): Promise<void> => {
      for (let page = 0; page < conversation.pages && isWanted; page++) {
        const more = await load(`conversations/${locator}-${page}`);
        setItems((earlier) => earlier.concat(more));
      }
    };
    loadAll().catch((error: unknown) => setProblem(messageOf(error)));
    return () => void (isWanted = false);
  }, [locator]);
  return { items, problem };
}

interface ItemProps {
  item: ConversationItem;
  pattern?: RegExp;
  unfolded: Set<ConversationItem>;
}

function Item(props: ItemProps): JSX.Element {
  const { item, pattern } = props;
  if (item.kind === "tool" || item.kind === "thinking") return <Folded {...props} />;
  return (
    <div class={`entry ${item.kind}`}>
      <span class="speaker">{item.title ?? (item.kind === "user" ? "User" : "Agent")}</span>
      {pattern || item.title ? <p class="plain">{marked(item.text, pattern)}</p> : <Markdown text={item.text} />}
    </div>
  );
}

function Folded({ item, pattern, unfolded }: ItemProps): JSX.Element {
  const { kind, title = "", gist = "", text, output, status } = item;
  const [isOpen, setOpen] = useState(pattern !== undefined || unfolded.has(item));
  const toggle = (open: boolean): void => {
    if (open && !pattern) unfolded.add(item);
    else unfolded.delete(item);
    setOpen(open);
  };
  return (
    <details class={`call folded ${kind}`} open={isOpen} onToggle={({ currentTarget }) => toggle(currentTarget.open)}>
      <summary>
        {kind === "tool" && (
          <Icon
            verdict={!status ? "skipped" : status === "completed" ? "passed" : "failed"}
            label={status ?? "no result"}
          />
        )}
        <b>{marked(title, pattern)}</b>
        <code class="muted">{gist}</code>
        {kind === "tool" && status !== "completed" && <span class="tag">{status ?? "no result"}</span>}
      </summary>
      {isOpen && [text, output].map((part) => part && <pre tabIndex={0}>{marked(part, pattern)}</pre>)}
    </details>
  );
}

function marked(text: string, pattern: RegExp | undefined): ComponentChild {
  if (!pattern) return text;
  const pieces = text.split(pattern);
  const head = pieces.slice(0, 2 * MAX_MARKED).map((piece, at) => (at % 2 === 1 ? <mark>{piece}</mark> : piece));
  return [head, pieces.slice(2 * MAX_MARKED).join("")];
}
