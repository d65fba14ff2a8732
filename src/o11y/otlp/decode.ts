import { gunzipSync } from "node:zlib";
import type { JsonValue } from "../../core/json.ts";
import { clip } from "../../core/text.ts";
import type { TraceSpan } from "../../core/trace.ts";
import { fieldsOf, itemsOf, jsonOf, stringOf, type Fields } from "../../core/wire.ts";
import { decodeTraceRequest } from "./protobuf.ts";

/** Before and after unzipping. A two-tool turn of Codex, the most talkative exporter, sends 2.3 MB in all. */
export const MAX_BODY_BYTES = 32 * 2 ** 20;
const MAX_ATTRIBUTE_LENGTH = 4096;
/** Large, and the same on every model request. */
const BOILERPLATE = new Set(["gen_ai.system_instructions", "gen_ai.tool.definitions", "ai.prompt.tools"]);

export interface ExportBody {
  bytes: Uint8Array;
  contentType?: string;
  contentEncoding?: string;
}

/** Throws when the body is damaged or too large. */
export function decodeSpans({ bytes, contentType, contentEncoding }: ExportBody): TraceSpan[] {
  const plain = contentEncoding === "gzip" ? gunzipSync(bytes, { maxOutputLength: MAX_BODY_BYTES }) : bytes;
  const request: unknown = contentType?.includes("json")
    ? JSON.parse(new TextDecoder().decode(plain))
    : decodeTraceRequest(plain);
  return itemsOf(fieldsOf(request).resourceSpans)
    .flatMap((resource) => itemsOf(resource.scopeSpans))
    .flatMap((scope) => itemsOf(scope.spans))
    .flatMap(toSpan);
}

function toSpan(span: Fields): TraceSpan[] {
  const [traceId, spanId, parentSpanId] = [span.traceId, span.spanId, span.parentSpanId].map((id) =>
    stringOf(id)?.toLowerCase(),
  );
  const [startMs, endMs] = [Number(span.startTimeUnixNano) / 1e6, Number(span.endTimeUnixNano) / 1e6];
  if (!traceId || !spanId || !Number.isFinite(startMs) || !Number.isFinite(endMs)) return [];
  const name = clip(stringOf(span.name) ?? "", MAX_ATTRIBUTE_LENGTH);
  const details = { status: statusOf(fieldsOf(span.status).code), attributes: attributesOf(span.attributes) };
  return [{ traceId, spanId, ...(parentSpanId && { parentSpanId }), name, startMs, endMs, ...details }];
}

function statusOf(code: unknown): TraceSpan["status"] {
  if (code === 2 || code === "STATUS_CODE_ERROR") return "error";
  return code === 1 || code === "STATUS_CODE_OK" ? "ok" : "unset";
}

function attributesOf(pairs: unknown): Record<string, JsonValue> {
  return Object.fromEntries(
    itemsOf(pairs).flatMap(({ key, value }) =>
      typeof key === "string" && !BOILERPLATE.has(key) ? [[key, valueOf(fieldsOf(value))]] : [],
    ),
  );
}

function valueOf(value: Fields): JsonValue {
  const text = stringOf(value.stringValue ?? value.bytesValue);
  if (text !== undefined) return clip(text, MAX_ATTRIBUTE_LENGTH);
  if (value.arrayValue) return itemsOf(fieldsOf(value.arrayValue).values).map(valueOf);
  if (value.kvlistValue) return attributesOf(fieldsOf(value.kvlistValue).values);
  return jsonOf(value.intValue === undefined ? (value.doubleValue ?? value.boolValue) : Number(value.intValue));
}
