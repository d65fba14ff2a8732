// This is not in retry.ts, since applications import the adapters, and should not load Effect with them.

/** A timeout, a rate limit, a fault of the service, or no answer at all. */
export function isTransientStatus(status: number | undefined): boolean {
  return status === undefined || status === 408 || status === 429 || status >= 500;
}
