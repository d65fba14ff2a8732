const OPENED = /^\s*<(think|thinking|thought)>(.*?)(?:<\/\1>|$)\s*/s;
/** Some templates open the tag themselves, so that only its end is in the reply. */
const CLOSED_ONLY = /^((?:(?!<think>).)*?)\n<\/think>[ \t]*(?:\n\s*|$)/s;

/** Some servers leave a model's reasoning in front of its reply. */
export function splitReasoning(content: string): { reasoning: string; text: string } {
  const match = OPENED.exec(content) ?? (content.includes("\n</think>") ? CLOSED_ONLY.exec(content) : null);
  return { reasoning: match?.at(-1)?.trim() ?? "", text: content.slice(match?.[0].length) };
}
