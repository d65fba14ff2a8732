import { groupBy } from "../../core/collections.ts";
import type { StoredResult, TimingNode } from "../../core/result.ts";
import type { SpanKind, TraceSpan } from "../../core/trace.ts";
import { duration, line } from "../format.ts";
import { type Style, table } from "../style.ts";

/** Of each node's children, unless all are asked for. The longest and the failed are kept. */
const MAX_CHILDREN = 10;
const MAX_DEPTH = 30;
const BAR_WIDTH = 30;

export interface TimingRow {
  label: string;
  kind: "phase" | TimingNode["kind"] | SpanKind;
  /** From the start of the attempt. */
  start: number;
  durationMs: number;
  failed?: boolean;
  children: TimingRow[];
}

/** A waterfall of phases, with hooks, turns and commands under them, and each turn's spans under it. */
export function timingLines(
  result: StoredResult,
  trace: TraceSpan[] | undefined,
  isFull: boolean,
  style: Style,
): string[] {
  if (!result.phases?.length) return ["No timing was stored with this attempt."];
  const rows = timingRows(result, trace ?? []);
  const total = Math.max(result.durationMs, 1, ...rows.map(({ start, durationMs }) => start + durationMs));
  const cells = (row: TimingRow, depth: number): string[][] => {
    const from = Math.max(0, Math.min(BAR_WIDTH - 1, Math.floor((BAR_WIDTH * row.start) / total)));
    const width = Math.max(1, Math.min(BAR_WIDTH - from, Math.round((BAR_WIDTH * row.durationMs) / total)));
    const bar = " ".repeat(from) + (row.failed ? style.red : depth === 0 ? style.cyan : style.dim)("━".repeat(width));
    const label = `${"  ".repeat(depth)}${line(row.label, 70)}${row.failed ? style.red(" failed") : ""}`;
    const kept = isFull ? row.children : failedAndLongest(row.children);
    const rest = row.children.length - kept.length;
    return [
      [label, duration(row.durationMs).padStart(7), bar],
      ...kept.flatMap((child) => cells(child, depth + 1)),
      ...(rest > 0 ? [[style.dim(`${"  ".repeat(depth + 1)}… ${rest} more: --timing=full`), "", ""]] : []),
    ];
  };
  return table([
    ...rows.flatMap((row) => cells(row, 0)),
    [style.bold("total"), duration(result.durationMs).padStart(7), ""],
  ]);
}

function failedAndLongest(rows: TimingRow[]): TimingRow[] {
  const ranked = rows.toSorted(
    (a, b) => Number(b.failed ?? false) - Number(a.failed ?? false) || b.durationMs - a.durationMs,
  );
  const kept = new Set(ranked.slice(0, MAX_CHILDREN));
  return rows.filter((row) => kept.has(row));
}

export function timingRows({ phases = [], startedAt }: StoredResult, trace: TraceSpan[]): TimingRow[] {
  const unplaced = groupBy(trace, (span) => span.turn ?? span.traceId);
  const epoch = startedAt ? Date.parse(startedAt) : (trace[0]?.startMs ?? 0);
  const takeSpans = ({ kind, label, traceId = "" }: TimingNode): TraceSpan[] =>
    (kind === "turn" ? [label, traceId] : []).flatMap((key) => {
      const spans = unplaced.get(key) ?? [];
      unplaced.delete(key);
      return spans;
    });
  const toRow = (node: TimingNode): TimingRow => ({
    label: labelOf(node),
    kind: node.kind,
    start: node.startOffsetMs,
    durationMs: node.durationMs,
    failed: node.failed,
    children: [...(node.children ?? []).map(toRow), ...spanRows(takeSpans(node), epoch)].sort(
      (a, b) => a.start - b.start,
    ),
  });
  let end = 0;
  const rows = phases.map(({ name, startOffsetMs = end, durationMs, failed, children = [] }): TimingRow => {
    end = startOffsetMs + durationMs;
    return { label: name, kind: "phase", start: startOffsetMs, durationMs, failed, children: children.map(toRow) };
  });
  return [...rows, ...spanRows([...unplaced.values()].flat(), epoch)];
}

function labelOf({ kind, label, command }: TimingNode): string {
  if (command) return `$ ${command.display}${command.exitCode ? ` (exit ${command.exitCode})` : ""}`;
  return kind === "turn" ? `turn ${label}` : label;
}

/** Many agents give every tool span one name, and say which tool it was in an attribute. */
function spanLabel(kind: SpanKind, name: string, attributes: TraceSpan["attributes"] = {}): string {
  if (kind !== "model" && kind !== "tool") return `span ${name}`;
  const own =
    kind === "tool"
      ? (attributes["gen_ai.tool.name"] ?? attributes["ai.toolCall.name"])
      : attributes["gen_ai.request.model"];
  return `${kind} ${typeof own === "string" ? own : name}`;
}

function spanRows(spans: TraceSpan[], epoch: number): TimingRow[] {
  const ids = new Set(spans.map(({ spanId }) => spanId));
  const byParent = groupBy(spans, ({ parentSpanId }) =>
    parentSpanId && ids.has(parentSpanId) ? parentSpanId : undefined,
  );
  const under = (parent: string | undefined, depth: number): TimingRow[] => {
    const children = depth < MAX_DEPTH ? (byParent.get(parent) ?? []) : [];
    byParent.delete(parent);
    return children.map(({ spanId, name, kind = "other", attributes, startMs, endMs, status }) => ({
      label: spanLabel(kind, name, attributes),
      kind,
      start: startMs - epoch,
      durationMs: endMs - startMs,
      failed: status === "error",
      children: under(spanId, depth + 1),
    }));
  };
  return under(undefined, 0);
}
