import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import type { Attempt, ConversationItem } from "../../documents/types.ts";
import { load } from "../data.ts";
import { MarkdownSwitch, wantsMarkdown } from "../parts/agent-text.tsx";
import { Search } from "../parts/controls.tsx";
import { Empty, Notice } from "../parts/notices.tsx";
import { VirtualList } from "../parts/virtual-list.tsx";
import type { Params } from "../route.ts";
import { Entry, TurnHeading } from "./entry.tsx";
import { markerFor, patternFor, search } from "./search.tsx";

export function Conversation({ attempt, params }: { attempt: Attempt; params: Params }): JSX.Element {
  const { items, problem } = usePages(attempt);
  const { q = "" } = params;
  const pattern = useMemo(() => patternFor(q), [q]);
  const { found, matches } = useMemo(() => search(items, pattern), [items, pattern]);
  const [place, setPlace] = useState({ q, match: 0 });
  const current = place.q === q ? place.match : 0;
  const step = (isBack: boolean): void => setPlace({ q, match: (current + (isBack ? matches - 1 : 1)) % matches || 0 });
  const reveal = useMemo(() => {
    const index = found.findLastIndex(({ first }) => first <= current);
    return matches > 0 ? { index, selector: "mark[aria-current=true]" } : undefined;
  }, [pattern, place, matches > 0]);
  // Rows leave the page as they scroll away, so which are unfolded is kept here.
  const [unfolded] = useState(() => new Set<ConversationItem>());
  const total = attempt.conversation.items;
  if (total === 0) return <Empty>No event was stored with this attempt.</Empty>;
  const status =
    items.length < total
      ? `Loading: ${items.length} of ${total}`
      : `${matches > 0 ? `Match ${current + 1} of ${matches}, in ` : ""}${pattern ? `${found.length} of ` : ""}${total} entries`;
  return (
    <section class="card">
      <div class="card-head">
        <Search label="Search the conversation" name="q" params={params} onEnter={step} />
        <div class="choices">
          <span class="muted" role="status">
            {status}
          </span>
          {matches > 1 && <button onClick={() => step(false)}>Next match</button>}
          {!pattern && <MarkdownSwitch params={params} />}
        </div>
      </div>
      {problem && <Notice>{problem}</Notice>}
      <VirtualList key={q} label="Conversation" items={found} rowHeight={48} reveal={reveal}>
        {(each, at) => (
          <>
            {found[at - 1]?.item.turn.title !== each.item.turn.title && <TurnHeading turn={each.item.turn} />}
            <Entry
              item={each.item}
              marker={() => markerFor(pattern, each, current)}
              isSearch={pattern !== undefined}
              isMarkdown={wantsMarkdown(params)}
              unfolded={unfolded}
            />
          </>
        )}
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
