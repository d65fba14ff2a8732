import type { SpanKind, TraceSpan } from "../core/trace.ts";
import { stringOf } from "../core/wire.ts";

/** A trace of up to this many spans is kept whole. */
const SMALL_TRACE = 100;
const OPERATION = "gen_ai.operation.name";

export interface SpanTag {
  kind: SpanKind;
  /** Stored as `gen_ai.operation.name`, unless the span has one. */
  op?: string;
}

/** The GenAI semantic conventions' operations, then Gemini CLI's. */
const KIND_BY_OPERATION = new Map<unknown, SpanKind>([
  ["chat", "model"],
  ["text_completion", "model"],
  ["generate_content", "model"],
  ["embeddings", "model"],
  ["execute_tool", "tool"],
  ["invoke_agent", "agent"],
  ["create_agent", "agent"],
  ["invoke_workflow", "agent"],
  ["llm_call", "model"],
  ["tool_call", "tool"],
]);

const TAG_BY_NAME: [RegExp, SpanTag][] = [
  [/^ai\.\w+\.do(Stream|Generate|Embed)$|^(chat|llm)( |$)|(^|\.)llm_request$/, { kind: "model", op: "chat" }],
  [/^ai\.toolCall$|^(execute_tool|tool)( |$)/, { kind: "tool", op: "execute_tool" }],
  [/^ai\.(generate|stream)(Text|Object)$|^(invoke_agent|agent)( |$)/, { kind: "agent", op: "invoke_agent" }],
  [/(^|\.)turn$/, { kind: "turn" }],
];

export function tagSpan(span: TraceSpan, { kind, op }: SpanTag): TraceSpan {
  return { ...span, kind, ...(op && { attributes: { [OPERATION]: op, ...span.attributes } }) };
}

/** Classifies a span by the GenAI semantic conventions, or else by its name. */
export function heuristicTag(span: TraceSpan): SpanTag {
  const op = stringOf(span.attributes?.[OPERATION]);
  const kind = KIND_BY_OPERATION.get(op);
  if (kind) return { kind, op };
  return TAG_BY_NAME.find(([pattern]) => pattern.test(span.name))?.[1] ?? { kind: "other" };
}

export function mapCodexSpans(spans: TraceSpan[]): TraceSpan[] {
  return spans.map((span) => {
    const { tool_name: tool, call_id: callId } = span.attributes ?? {};
    if (span.name === "run_sampling_request") return tagSpan(span, { kind: "model", op: "chat" });
    // Helpers that run inside a call carry its name and id too.
    if (callId && (tool === span.name || span.attributes?.["codex.tool.phase"] === "dispatch"))
      return tagSpan(span, { kind: "tool", op: "execute_tool" });
    return tagSpan(span, heuristicTag(span));
  });
}

/** Classifies what no mapper has, drops the internals of a large trace, and sorts by start. */
export function tidySpans(received: readonly TraceSpan[]): TraceSpan[] {
  const spans = received.map((span) => (span.kind ? span : tagSpan(span, heuristicTag(span))));
  return (spans.length > SMALL_TRACE ? withoutInternals(spans) : spans).sort((a, b) => a.startMs - b.startMs);
}

/** A span whose parent is dropped moves up to its nearest kept ancestor. */
function withoutInternals(spans: TraceSpan[]): TraceSpan[] {
  const matters = (span: TraceSpan): boolean =>
    span.kind !== "other" || span.attributes?.["gen_ai.usage.input_tokens"] !== undefined;
  if (spans.every((span) => span.kind === "other")) {
    return spans.sort((a, b) => b.endMs - b.startMs - (a.endMs - a.startMs)).slice(0, SMALL_TRACE);
  }
  const parentOfDropped = new Map(
    spans.filter((span) => !matters(span)).map((span) => [span.spanId, span.parentSpanId]),
  );
  const keptAncestor = (start: string | undefined): string | undefined => {
    const path = new Set<string>();
    let id = start;
    for (; id !== undefined && parentOfDropped.has(id) && !path.has(id); id = parentOfDropped.get(id)) path.add(id);
    // Each chain is walked once.
    for (const passed of path) parentOfDropped.set(passed, id);
    return id;
  };
  return spans.filter(matters).map((span) => ({ ...span, parentSpanId: keptAncestor(span.parentSpanId) }));
}
