import type { Diagnosis } from "./failure.ts";

const CUT_OFF = "had its reply cut off at the limit of output tokens";
const FILTERED = "had its reply stopped by a content filter";
const MALFORMED = "gave a reply that the service could not put in the form asked for";

/** By each API's word for it, in lower case. Any other word is a reply that ended well. */
const UNFINISHED: [RegExp, string, string][] = [
  [/^(length|max_tokens|max_output_tokens|continuation)$/, "cut-off", CUT_OFF],
  [/^model_context_window_exceeded$/, "too-long", "had its reply cut off at the end of the context window"],
  [/^(content.filter|refusal|(image_)?safety|recitation|blocklist|prohibited_content|spii)\b/, "filtered", FILTERED],
  [/malformed_function_call|schema_enforcement_failed/, "malformed", MALFORMED],
];

/** Why a reply that ended for this reason is not whole, if it is not. */
export function unfinishedBy(finishReason: unknown): Diagnosis | undefined {
  const word = typeof finishReason === "string" ? finishReason.toLowerCase() : "";
  const [, code, advice] = UNFINISHED.find(([pattern]) => pattern.test(word)) ?? [];
  return code && advice ? { kind: "request", code, advice: `${advice} (${word})` } : undefined;
}
