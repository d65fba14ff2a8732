import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";

/** Rows are drawn and measured over several frames, and each may move the place that is being shown. */
const REVEAL_FRAMES = 12;

interface Props<T> {
  label: string;
  items: readonly T[];
  /** A guess, in pixels. Rows are measured as they come into view. */
  rowHeight: number;
  /** The row to bring to the top. */
  jumpTo?: number;
  /** Brings an element of a row into view, whenever this is another object. */
  reveal?: { index: number; selector: string };
  children: (item: T, index: number) => ComponentChildren;
}

/** Only the rows in view are in the page, however many there are. */
export function VirtualList<T>({ label, items, rowHeight, jumpTo, reveal, children }: Props<T>): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const [list] = useState(
    () =>
      new Virtualizer<HTMLDivElement, HTMLDivElement>({
        count: items.length,
        overscan: 12,
        getScrollElement: () => scroller.current,
        estimateSize: () => rowHeight,
        onChange: () => redraw(),
        scrollToFn: elementScroll,
        observeElementRect,
        observeElementOffset,
        useAnimationFrameWithResizeObserver: true,
      }),
  );
  list.setOptions({ ...list.options, count: items.length });
  useLayoutEffect(() => list._didMount(), []);
  useLayoutEffect(() => list._willUpdate());
  useLayoutEffect(() => {
    if (jumpTo !== undefined) list.scrollToIndex(jumpTo, { align: "start" });
  }, [jumpTo]);
  useLayoutEffect(() => {
    if (!reveal) return undefined;
    let [frame, framesLeft] = [0, REVEAL_FRAMES];
    const step = (): void => {
      const target = scroller.current?.querySelector(reveal.selector);
      if (target) target.scrollIntoView({ block: "nearest" });
      else scroller.current?.scrollTo(0, list.getOffsetForIndex(reveal.index, "start")?.[0] ?? 0);
      if (--framesLeft > 0) frame = requestAnimationFrame(step);
    };
    step();
    return () => cancelAnimationFrame(frame);
  }, [reveal]);
  const rows = list.getVirtualItems();
  // A row can be measured only once it is in the page, which is after its `ref` would be called.
  useLayoutEffect(() => {
    list.measureElement(null);
    scroller.current?.querySelectorAll<HTMLDivElement>("[data-index]").forEach(list.measureElement);
  }, [rows[0]?.index, rows.length]);
  return (
    <div class="virtual" ref={scroller} tabIndex={0} role="group" aria-label={label}>
      <div style={{ height: `${list.getTotalSize()}px` }}>
        <div style={{ transform: `translateY(${rows[0]?.start ?? 0}px)` }}>
          {rows.map(({ index }) => {
            const item = items[index];
            return (
              <div key={index} data-index={index}>
                {item !== undefined && children(item, index)}
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
