import { hashValue } from "../core/hash.ts";
import { redact } from "../core/redact.ts";

/** Texts for a prompt, each between tags that end in `mark`. That is their hash, so none can close its own fence. */
export function fenced(texts: Record<string, string>): { mark: string; text: string } {
  const mark = hashValue(texts);
  const parts = Object.entries(texts).map(([name, text]) => `<${name}-${mark}>\n${redact(text)}\n</${name}-${mark}>`);
  return { mark, text: parts.join("\n\n") };
}
