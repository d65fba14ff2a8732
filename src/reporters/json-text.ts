import { redactDeep } from "../core/redact.ts";

/** Indented JSON that is safe to print: it holds no secret, and no character that a terminal acts on. */
export function jsonText(value: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(redactDeep(value), null, 2).replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, escape)}\n`;
}
