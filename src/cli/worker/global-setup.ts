import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../../authoring/definitions.ts";
import { UsageError } from "../../core/errors.ts";
import { registerSecretsIn } from "../../core/redact.ts";
import { asOwner, unowned } from "../../project/code-owner.ts";
import { configFile } from "../../project/discover.ts";
import { Reads } from "../../project/reads.ts";
import { CLEANUP_LIMIT_MS } from "../../runner/attempt/hooks.ts";
import type { Announcer } from "../../runner/services.ts";
import { describeUncaught } from "./guards.ts";

/** `work` gets the files that the setup read. The clean-up runs however `work` ends, and its failure is a warning. */
export async function withGlobalSetup(
  globalSetup: NonNullable<Config["globalSetup"]>,
  { notice, signal }: Pick<Announcer, "notice"> & { signal: AbortSignal },
  work: (files: Record<string, string>) => Promise<void>,
): Promise<void> {
  const reads = new Reads();
  const cleanup = await unlessHanging(asOwner({ reads }, async () => globalSetup({ signal })))
    .finally(() => registerSecretsIn(process.env))
    .catch((error: unknown) => {
      throw new UsageError(
        `${configFile()}: globalSetup failed: ${describeUncaught(error)}`,
        "No attempt was started.",
      );
    });
  try {
    signal.throwIfAborted();
    await work(reads.toRecord());
  } finally {
    const warn = (problem: string): void =>
      notice("warning", "teardown-failed", `the clean-up of globalSetup ${problem}`);
    if (typeof cleanup === "function")
      await Promise.race([
        unowned(async () => cleanup()).catch((error: unknown) => warn(`failed: ${describeUncaught(error)}`)),
        sleep(CLEANUP_LIMIT_MS).then(() => warn(`did not end within ${CLEANUP_LIMIT_MS} ms`)),
      ]);
  }
}

/** Node would otherwise end the process without a word. */
function unlessHanging<Value>(promise: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onIdle = (): void => reject(new Error("it awaits a promise that never settles"));
    process.once("beforeExit", onIdle);
    void promise.then(resolve, reject).finally(() => process.off("beforeExit", onIdle));
  });
}
