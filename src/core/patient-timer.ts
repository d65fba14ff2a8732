import { MAX_TIMEOUT_MS } from "./rules.ts";

const TICK_MS = 100;

let ticker: NodeJS.Timeout | undefined;
let lastTickAt = 0;
let earlierStallsMs = 0;

/** How long the event loop has stood still so far, not counting pauses shorter than a tick. */
function stalledMs(): number {
  if (!ticker) {
    lastTickAt = performance.now();
    ticker = setInterval(() => ([earlierStallsMs, lastTickAt] = [stalledMs(), performance.now()]), TICK_MS).unref();
  }
  const lateMs = performance.now() - lastTickAt - TICK_MS;
  return earlierStallsMs + (lateMs > TICK_MS ? lateMs : 0);
}

/**
 * A time limit for work that shares its process with users' code. Time in which synchronous code held the process up is
 * given back, but only once, so that it does end: `wasHeldUp` says that this was not enough. Returns the way to cancel.
 */
export function patientTimer(limitMs: number, onExpiry: (wasHeldUp: boolean) => void): () => void {
  let stalledBefore = stalledMs();
  const giveBack = (): void => {
    const lostMs = Math.min(stalledMs() - stalledBefore, limitMs);
    if (lostMs <= 0) return onExpiry(false);
    stalledBefore = stalledMs();
    timer = setTimeout(() => onExpiry(stalledMs() - stalledBefore > limitMs / 10), lostMs);
  };
  let timer = setTimeout(giveBack, Math.min(Math.max(limitMs, 0), MAX_TIMEOUT_MS));
  return () => clearTimeout(timer);
}
