/**
 * Told when we start to wait for a service, so that the time can be kept off a clock and shown. `lostMs` is what the
 * try that has just failed took. It returns what to call when the wait is over.
 */
export type Waiter = (reason: string, lostMs: number) => () => void;

export function together(...waiters: (Waiter | undefined)[]): Waiter {
  return (reason, lostMs) => {
    const resumes = waiters.map((waiter) => waiter?.(reason, lostMs));
    return () => resumes.forEach((resume) => resume?.());
  };
}

/** Where an agent's context holds its turn's waiter. A symbol is no part of the public API, and survives `{ ...ctx }`. */
export const WAITER: unique symbol = Symbol.for("niceeval.waiter");

export interface HasWaiter {
  [WAITER]?: Waiter;
}
