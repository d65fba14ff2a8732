import { setTimeout as sleep } from "node:timers/promises";

export const RETRIES = 4;

export function backoffMs(failures: number): number {
  return 250 * 2 ** failures * (1 + Math.random() / 2);
}

/** For a call that is safe to repeat, and that neither its client nor the runner repeats. */
export async function withRetries<T>(call: () => Promise<T>, isTransient: (error: unknown) => boolean): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await call();
    } catch (error) {
      if (failures === RETRIES || !isTransient(error)) throw error;
      await sleep(backoffMs(failures));
    }
  }
}

/** A rate limit, a fault of the service, or no answer at all. */
export function isTransientStatus(status: number | undefined): boolean {
  return status === undefined || status === 429 || status >= 500;
}
