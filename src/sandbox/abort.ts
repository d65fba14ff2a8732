import { setMaxListeners } from "node:events";

/** Rejects with the signal's reason as soon as it aborts. The work itself goes on, as others may be waiting for it. */
export function orAbort<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const stop = onAbort(signal, () => reject(signal.reason));
    void work.then(resolve, reject).finally(stop);
  });
}

/** Calls the listener at once if the signal has already aborted. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  // Any number of commands may share one signal, and Node would warn of a leak past ten.
  if (signal) setMaxListeners(0, signal);
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}
