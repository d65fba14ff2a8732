import type { Usage } from "./usage.ts";
import { fieldsOf, numberOf } from "./wire.ts";

interface Counts {
  input: unknown;
  output: unknown;
  cacheRead?: unknown;
  cacheWrite?: unknown;
  cost?: unknown;
}

/** From counts in which input leaves out the cache, as Anthropic's do. Undefined when there are none. */
export function disjointUsage(counts: Counts): Usage | undefined {
  const [input, output] = [numberOf(counts.input), numberOf(counts.output)];
  if (input === undefined && output === undefined) return undefined;
  const usage: Usage = { inputTokens: input ?? 0, outputTokens: output ?? 0 };
  const [read, write, cost] = [counts.cacheRead, counts.cacheWrite, counts.cost].map(numberOf);
  if (read !== undefined) usage.cacheReadTokens = read;
  if (write !== undefined) usage.cacheWriteTokens = write;
  if (cost !== undefined) usage.costUSD = cost;
  return usage;
}

/** From counts in which input includes the cache, as OpenAI's and Google's do. */
export function inclusiveUsage(counts: Counts): Usage | undefined {
  const usage = disjointUsage(counts);
  if (!usage) return undefined;
  const cached = (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0);
  return { ...usage, inputTokens: Math.max(0, usage.inputTokens - cached) };
}

/** The `usage` of a chat completion. Gateways such as OpenRouter add `cost`; DeepSeek has its own name for the cache. */
export function chatCompletionUsage(reported: unknown): Usage | undefined {
  const usage = fieldsOf(reported);
  const details = fieldsOf(usage.prompt_tokens_details);
  const [input, output, total] = [usage.prompt_tokens, usage.completion_tokens, usage.total_tokens].map(numberOf);
  return inclusiveUsage({
    input,
    // Some servers count reasoning only in the total.
    output: input !== undefined && total !== undefined ? Math.max(output ?? 0, total - input) : output,
    cacheRead: details.cached_tokens ?? usage.prompt_cache_hit_tokens,
    cacheWrite: details.cache_write_tokens,
    cost: usage.cost,
  });
}
