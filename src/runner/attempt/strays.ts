import { AsyncLocalStorage } from "node:async_hooks";

/** Hears of an error that no caller can catch: a stray rejection, a throw in a timer, a call of `process.exit`. */
export type StrayHandler = (error: unknown) => void;

const handlers = new AsyncLocalStorage<StrayHandler>();

/** Errors that escape from `body`, or from anything that it starts, go to `handler`. */
export function catchingStrays<Value>(handler: StrayHandler, body: () => Value): Value {
  return handlers.run(handler, body);
}

/** The handler of the attempt whose code is running now. */
export function currentStrayHandler(): StrayHandler | undefined {
  return handlers.getStore();
}
