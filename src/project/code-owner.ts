import { AsyncLocalStorage } from "node:async_hooks";
import type { Aspect } from "./input-files.ts";

export interface FileWatcher {
  read(path: string, aspect: Aspect): void;
  wrote(path: string): void;
}

/** On whose behalf the user's code is running: an attempt's eval or agent, a `prepare` hook, a reporter, the loader. */
export interface CodeOwner {
  reads?: FileWatcher;
  /** Set while niceeval reads a folder that this code has asked to upload. */
  isUploading?: boolean;
  /** The file that is being loaded. */
  loading?: string;
  /** Hears of an error that no caller can catch: an unhandled rejection, a throw in a timer, a call of `process.exit`. */
  onUncaught?(error: unknown): void;
  /** Hears of the origin of each HTTP request. */
  onRequest?(origin: string): void;
  /** Stands for the attempt, so that what must not be shared between attempts can be kept by it. */
  attempt?: object;
  /** What it prints is meant for stdout. */
  isReporter?: boolean;
}

const owners = new AsyncLocalStorage<CodeOwner>();

/** Runs `body`, and all the asynchronous work that it starts, on behalf of `owner`. */
export function asOwner<Value>(owner: CodeOwner, body: () => Value): Value {
  return owners.run(owner, body);
}

export function currentOwner(): CodeOwner | undefined {
  return owners.getStore();
}

export function asUpload<Value>(read: () => Value): Value {
  return owners.run({ ...owners.getStore(), isUploading: true }, read);
}

/** For niceeval's own work. Its reads and errors are not the user's, even if the user's code set it off. */
export function unowned<Value>(body: () => Value): Value {
  return owners.run({}, body);
}

/** Whether reads should be ignored now. They are not when there is no owner at all, as in an agent's `preflight`. */
export function isOwnWork(): boolean {
  const owner = owners.getStore();
  return owner !== undefined && !owner.reads && !owner.loading;
}
