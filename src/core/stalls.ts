const TICK_MS = 100;

let ticker: NodeJS.Timeout | undefined;
let lastTickAt = 0;
let earlierStallsMs = 0;

/** How long the event loop has stood still so far, not counting pauses shorter than a tick. */
export function stalledMs(): number {
  if (!ticker) {
    lastTickAt = performance.now();
    ticker = setInterval(() => ([earlierStallsMs, lastTickAt] = [stalledMs(), performance.now()]), TICK_MS).unref();
  }
  const lateMs = performance.now() - lastTickAt - TICK_MS;
  return earlierStallsMs + (lateMs > TICK_MS ? lateMs : 0);
}
