/** The four token buckets are disjoint: `inputTokens` is fresh input only, and `outputTokens` includes reasoning. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  requests?: number;
  /** What the agent or its provider reported. Estimates never go here. */
  costUSD?: number;
}

/** US dollars per million tokens. A missing cache price means the input price. */
export interface Price {
  inputPerMTok: number;
  outputPerMTok: number;
  cacheReadPerMTok?: number;
  cacheWritePerMTok?: number;
}

/** Keyed by model name, or by `provider/*`. */
export type Pricing = Record<string, Price>;

/** Undefined when no part has usage. A part without `requests` counts as one request. */
export function sumUsage(parts: Iterable<Usage | undefined>): Usage | undefined {
  let total: Usage | undefined;
  for (const part of parts) {
    if (!part) continue;
    total ??= { inputTokens: 0, outputTokens: 0 };
    total.inputTokens += part.inputTokens;
    total.outputTokens += part.outputTokens;
    total.requests = (total.requests ?? 0) + (part.requests ?? 1);
    for (const key of ["cacheReadTokens", "cacheWriteTokens", "costUSD"] as const) {
      const amount = part[key];
      if (amount !== undefined) total[key] = (total[key] ?? 0) + amount;
    }
  }
  return total;
}

/** Of several tries at one request. A single try's is returned as it was reported, with no count of requests added. */
export function usageOfTries(tries: readonly (Usage | undefined)[]): Usage | undefined {
  return tries.length > 1 ? sumUsage(tries) : tries[0];
}

/** In all four buckets. */
export function tokensOf({ usage }: { usage?: Usage }): number | undefined {
  return usage && usage.inputTokens + usage.outputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0);
}

/** The sum of the amounts that are known, or undefined when none is. */
export function sumKnown(amounts: Iterable<number | undefined>): number | undefined {
  let total: number | undefined;
  for (const amount of amounts) if (amount !== undefined) total = (total ?? 0) + amount;
  return total;
}
