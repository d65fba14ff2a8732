import { resolve } from "node:path";
import { Fault, messageOf } from "../../core/errors.ts";
import { userStack } from "../../core/location.ts";
import { printable } from "../../core/text.ts";
import { currentOwner } from "../../project/code-owner.ts";
import type { Outbox } from "./outbox.ts";

/** The real `process.exit`, taken before `guardProcess` replaces it. */
export const exit: (code: number) => never = process.exit.bind(process);

/** Keeps the user's code from ending or moving the process, or from mixing its output with the command's. */
export function guardProcess(outbox: Outbox, onUnowned: (error: unknown) => void): void {
  const onUncaught = (error: unknown): void => (currentOwner()?.onUncaught ?? onUnowned)(error);
  process.on("unhandledRejection", onUncaught);
  process.on("uncaughtException", onUncaught);
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

  process.exit = (code): never => {
    const error = new Fault(`process.exit(${code ?? ""}) was called. Throw an error, or call t.skip().`, {
      code: "process-exit",
    });
    // The attempt ends even if its code catches what is thrown.
    currentOwner()?.onUncaught?.(error);
    throw error;
  };

  process.chdir = (folder): void => {
    if (resolve(folder) === process.cwd()) return;
    const message =
      "process.chdir() would move every attempt, since they share a process. Use absolute paths, or a `cwd` option.";
    throw new Fault(message, { code: "process-chdir" });
  };

  process.stdout.write = new Proxy(process.stdout.write, {
    apply(write, stream, args: unknown[]): unknown {
      if (!currentOwner()?.isReporter) return Reflect.apply(write, stream, args);
      const [chunk] = args;
      outbox.emit({
        type: "print",
        text: printable(chunk instanceof Uint8Array ? Buffer.from(chunk).toString() : String(chunk)),
      });
      const done = args.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    },
  });
}

export function describeUncaught(error: unknown): string {
  const [frame] = userStack(error);
  return `${messageOf(error)}${frame ? ` (${frame.loc.file}:${frame.loc.line})` : ""}`;
}
