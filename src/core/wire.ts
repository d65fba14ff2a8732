import { isRecord, type JsonValue } from "./json.ts";

// Lenient readers for formats that other programs own and keep changing. A field of the wrong type reads as absent,
// so that one odd event costs only itself.

export type Fields = Readonly<Record<string, unknown>>;

export function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

export function itemsOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function numberOf(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) ? value : undefined;
}

/** Undefined when the text is not JSON. */
export function parseJson(text: string): JsonValue | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The value as JSON would carry it. */
export function jsonOf(value: unknown): JsonValue {
  if (typeof value === "string") return value;
  if (value instanceof Error) return value.message;
  return JSON.parse(
    JSON.stringify(value, (_key, member: unknown) => (typeof member === "bigint" ? `${member}` : member)) ?? "null",
  );
}

/** The text of a message's content, which is a string or a list of blocks. */
export function textOfContent(content: unknown): string {
  return (
    stringOf(content) ??
    itemsOf(content)
      .map((block) => stringOf(block.text) ?? "")
      .join("")
  );
}
