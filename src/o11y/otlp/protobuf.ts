import { BinaryReader } from "@bufbuild/protobuf/wire";

type Read = (reader: BinaryReader) => unknown;

/** By field number: the field's name in OTLP's JSON, how to read it, and whether it repeats. */
type Layout = Record<number, [name: string, read: Read, repeated?: true]>;

const string: Read = (reader) => reader.string();
const hex: Read = (reader) => Buffer.from(reader.bytes()).toString("hex");
const time: Read = (reader) => String(reader.fixed64());

function message(layout: () => Layout): Read {
  return (reader) => decode(reader.bytes(), layout());
}

const anyValue: Read = message(() => ({
  1: ["stringValue", string],
  2: ["boolValue", (reader) => reader.bool()],
  3: ["intValue", (reader) => String(reader.int64())],
  4: ["doubleValue", (reader) => reader.double()],
  5: ["arrayValue", message(() => ({ 1: ["values", anyValue, true] }))],
  6: ["kvlistValue", message(() => ({ 1: ["values", keyValue, true] }))],
  7: ["bytesValue", (reader) => Buffer.from(reader.bytes()).toString("base64")],
}));

const keyValue: Read = message(() => ({ 1: ["key", string], 2: ["value", anyValue] }));

const span = message(() => ({
  1: ["traceId", hex],
  2: ["spanId", hex],
  4: ["parentSpanId", hex],
  5: ["name", string],
  7: ["startTimeUnixNano", time],
  8: ["endTimeUnixNano", time],
  9: ["attributes", keyValue, true],
  15: ["status", message(() => ({ 3: ["code", (reader) => reader.int32()] }))],
}));

const scopeSpans = message(() => ({ 2: ["spans", span, true] }));
const resourceSpans = message(() => ({ 2: ["scopeSpans", scopeSpans, true] }));

/** Gives an ExportTraceServiceRequest the shape that it has in JSON. Throws if it is damaged. */
export function decodeTraceRequest(bytes: Uint8Array): unknown {
  return decode(bytes, { 1: ["resourceSpans", resourceSpans, true] });
}

function decode(bytes: Uint8Array, layout: Layout): Record<string, unknown> {
  const reader = new BinaryReader(bytes);
  const fields: Record<string, unknown> = {};
  const lists: Record<string, unknown[]> = {};
  while (reader.pos < reader.len) {
    const [number, wireType] = reader.tag();
    const [name, read, repeated] = layout[number] ?? [];
    if (!name || !read) reader.skip(wireType, number);
    else if (repeated) (lists[name] ??= []).push(read(reader));
    else fields[name] = read(reader);
  }
  return { ...fields, ...lists };
}
