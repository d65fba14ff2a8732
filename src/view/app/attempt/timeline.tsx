import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { duration } from "../../../reporters/format.ts";
import type { Attempt, TimelineRow } from "../../documents/types.ts";
import { useDocument } from "../data.ts";
import { Empty, Loaded } from "../parts/notices.tsx";
import { VirtualList } from "../parts/virtual-list.tsx";

const INDENT_PX = 14;

export function Timeline({ attempt }: { attempt: Attempt }): JSX.Element {
  return attempt.timelineRows === 0 ? (
    <Empty>No timing was stored with this attempt.</Empty>
  ) : (
    <StoredTimeline locator={attempt.locator} />
  );
}

function StoredTimeline({ locator }: { locator: string }): JSX.Element {
  return <Loaded from={useDocument(`timelines/${locator}`)}>{(rows) => <Waterfall rows={rows} />}</Loaded>;
}

function Waterfall({ rows }: { rows: TimelineRow[] }): JSX.Element {
  const total = useMemo(
    () => rows.reduce((end, { start, durationMs }) => Math.max(end, start + durationMs), 1),
    [rows],
  );
  const share = (ms: number): string => `${(100 * Math.max(0, ms)) / total}%`;
  return (
    <section class="card">
      <div class="step axis muted">
        <span>Phase, turn, command or span</span>
        <span>Time</span>
        <span>
          {[0, 0.5, 1].map((part) => (
            <span>{part === 0 ? "0" : duration(part * total)}</span>
          ))}
        </span>
      </div>
      <VirtualList label="Timeline" items={rows} rowHeight={28}>
        {({ label, kind, depth, start, durationMs, failed }) => (
          <div class="step" data-kind={failed ? "failed" : kind} title={`${label}\nstarts at ${duration(start)}`}>
            <span style={{ paddingLeft: `${depth * INDENT_PX}px` }}>
              {failed && <span class="tag fell">failed</span>} {label}
            </span>
            <span class="muted">{duration(durationMs)}</span>
            <span>
              <span class="bar" style={{ marginLeft: share(start), width: share(durationMs) }} />
            </span>
          </div>
        )}
      </VirtualList>
    </section>
  );
}
