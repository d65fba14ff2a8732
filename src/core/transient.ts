// Apart from retry.ts, since applications import the adapters, and should not load Effect with them.

/** A timeout, a rate limit, a fault of the service, or no answer at all. */
export function isTransientStatus(status: number | undefined): boolean {
  return status === undefined || status === 408 || status === 429 || status >= 500;
}

/** Reads a `Retry-After` header, which holds seconds or a date. */
export function parseRetryAfter(header: string | null): number | undefined {
  if (!header) return undefined;
  const delay = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return Number.isNaN(delay) ? undefined : Math.max(0, delay);
}
