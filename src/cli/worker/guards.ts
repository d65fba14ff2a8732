import { resolve } from "node:path";
import { Fault, messageOf } from "../../core/errors.ts";
import { userStack } from "../../core/location.ts";
import { printable } from "../../core/text.ts";
import { currentStrayHandler } from "../../runner/attempt/strays.ts";
import { inReporter } from "../../runner/custom-reporters.ts";
import type { Outbox } from "./outbox.ts";

/** The real one, for our own use. */
export const exit: (code: number) => never = process.exit.bind(process);

/** Keeps the user's code from ending or moving the process, or from mixing its output with the command's. */
export function guardProcess(outbox: Outbox, onUnowned: (error: unknown) => void): void {
  const onStray = (error: unknown): void => (currentStrayHandler() ?? onUnowned)(error);
  process.on("unhandledRejection", onStray);
  process.on("uncaughtException", onStray);
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

  process.exit = (code): never => {
    const error = new Fault(`process.exit(${code ?? ""}) was called. Throw an error, or call t.skip().`, {
      code: "process-exit",
      blame: "eval",
    });
    // The attempt ends even if its code catches what is thrown.
    currentStrayHandler()?.(error);
    throw error;
  };

  process.chdir = (folder): void => {
    if (resolve(folder) === process.cwd()) return;
    const message =
      "process.chdir() would move every attempt, since they share a process. Use absolute paths, or a `cwd` option.";
    throw new Fault(message, { code: "process-chdir", blame: "eval" });
  };

  process.stdout.write = new Proxy(process.stdout.write, {
    apply(write, stream, args: unknown[]): unknown {
      if (!inReporter.getStore()) return Reflect.apply(write, stream, args);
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

export function describeStray(error: unknown): string {
  const [frame] = userStack(error);
  return `${messageOf(error)}${frame ? ` (${frame.loc.file}:${frame.loc.line})` : ""}`;
}
