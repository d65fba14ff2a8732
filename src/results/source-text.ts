import { sha256 } from "../core/hash.ts";

/** The same text whatever editor saved it: no byte-order mark, and LF line ends. */
export function normalizeEvalSource(text: string): string {
  return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}

export function hashEvalSource(text: string): string {
  return sha256(normalizeEvalSource(text));
}
