import { close, open, Session, url, waitForDebugger } from "node:inspector";
import { UsageError } from "../../core/errors.ts";
import { fieldsOf, stringOf } from "../../core/wire.ts";
import type { LoadedEval } from "../../project/load.ts";
import type { RunOptions } from "../../runner/options.ts";

/** Before the project loads, so that a breakpoint at a file's top level is met. Node prints the address. */
export function openDebugger({ port, breaks }: NonNullable<RunOptions["debug"]>): void {
  open(port, "127.0.0.1");
  if (!url())
    throw new UsageError(`the debugger cannot listen on port ${port}`, "Name another, as in --inspect-brk=9230.");
  if (breaks) waitForDebugger();
}

/** Node would otherwise wait for the debugger to leave. */
export const closeDebugger: () => void = close;

const TEST = Symbol.for("niceeval.test");

/**
 * Pauses the user's debugger as each test begins. The breakpoints are set from a session in this thread, which answers
 * synchronously.
 */
export function breakInTests(evals: readonly LoadedEval[]): void {
  const session = new Session();
  session.connect();
  session.post("Debugger.enable");
  for (const test of new Set(evals.map(({ definition }) => definition.test))) {
    Reflect.set(globalThis, TEST, test);
    session.post(
      "Runtime.evaluate",
      { expression: `globalThis[Symbol.for("${TEST.description}")]` },
      (_error, found) => {
        const objectId = stringOf(fieldsOf(found.result).objectId);
        session.post("Debugger.setBreakpointOnFunctionCall", { objectId });
      },
    );
  }
  Reflect.deleteProperty(globalThis, TEST);
}
