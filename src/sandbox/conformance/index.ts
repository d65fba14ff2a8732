import { randomUUID } from "node:crypto";
import { messageOf } from "../../core/errors.ts";
import type { Feedback } from "../../core/feedback.ts";
import { orAbort } from "../abort.ts";
import { createSandbox } from "../handle.ts";
import { currentOwner } from "../owner.ts";
import type { Instance, Provider } from "../provider.ts";
import type { Check, Subject } from "./check.ts";
import { commandChecks } from "./commands.ts";
import { fileChecks } from "./files.ts";

export const checks: readonly Check[] = [...commandChecks, ...fileChecks];

/** What a run of the suite creates, for telling the user beforehand. */
export const CONFORMANCE_CREATES = "up to 5 sandboxes, at most 3 at a time, and one snapshot";

export interface CheckOutcome {
  name: string;
  verdict: "passed" | "failed" | "skipped";
  /** Why it failed or was skipped. */
  message?: string;
}

const CHECK_TIMEOUT_MS = 120_000;
const SUITE_TIMEOUT_MS = 600_000;
const SILENT: Feedback = { progress() {}, diagnostic() {} };

/** Yields each check's outcome as it ends. It throws if no sandbox can be made, and destroys all that it made. */
export async function* runConformance(
  provider: Provider,
  { signal = new AbortController().signal, feedback = SILENT }: { signal?: AbortSignal; feedback?: Feedback } = {},
): AsyncGenerator<CheckOutcome> {
  const made: Instance[] = [];
  const create: Subject["create"] = async (options) => {
    const request = { token: randomUUID(), owner: currentOwner(), timeoutMs: SUITE_TIMEOUT_MS, signal, feedback };
    const instance = await provider.create({ ...request, ...options });
    made.push(instance);
    return instance;
  };
  try {
    const instance = await create();
    const sandbox = createSandbox(instance, { localRoot: ".", signal });
    for (const check of checks) {
      const outcome = await runCheck(check, { provider, instance, sandbox, create }, signal);
      signal.throwIfAborted();
      yield outcome;
    }
  } finally {
    await Promise.all(made.map((instance) => instance.destroy()));
  }
}

async function runCheck(check: Check, subject: Subject, signal: AbortSignal): Promise<CheckOutcome> {
  const { name } = check;
  const reason = check.skip?.(subject);
  if (reason) return { name, verdict: "skipped", message: reason };
  try {
    await orAbort(orAbort(check.run(subject), AbortSignal.timeout(CHECK_TIMEOUT_MS)), signal);
    return { name, verdict: "passed" };
  } catch (error) {
    return { name, verdict: "failed", message: messageOf(error) };
  }
}
