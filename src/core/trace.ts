import type { Truncation } from "./events.ts";
import type { JsonValue } from "./json.ts";

export type SpanKind = "turn" | "model" | "tool" | "agent" | "other";

export interface TraceSpan {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  /** Milliseconds since the epoch. */
  startMs: number;
  endMs: number;
  status?: "ok" | "error" | "unset";
  kind?: SpanKind;
  attributes?: Record<string, JsonValue>;
  /** The label of the turn that the span belongs to, such as `s1/t2`. */
  turn?: string;
  truncated?: Truncation[];
}
