import * as Effect from "effect/Effect";
import { messageOf } from "../../core/errors.ts";
import type { Verdict } from "../../core/result.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { forgetKept, writeKept, type KeptRecord } from "../../sandbox/kept.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Failure } from "./failure.ts";
import type { Attempt } from "./state.ts";

const KEEP_LIMIT_MS = 120_000;

/** The last phase. An attempt with no verdict was interrupted or abandoned, and is never kept. */
export function keepOrStop(
  attempt: Attempt,
  instance: Instance,
  verdict: Verdict | undefined,
  destroy: Effect.Effect<void>,
): Effect.Effect<void> {
  const stop = attempt.phase("sandbox.stop", () => destroy);
  const { keep: mode } = attempt.services.options;
  if (!mode || !verdict || (mode === "failed" && verdict !== "failed" && verdict !== "errored")) return stop;
  const keeping = attempt.phase("sandbox.suspend", () =>
    attempt.within(KEEP_LIMIT_MS, Effect.interruptible(attempt.await(() => keep(attempt, instance, verdict)))),
  );
  return Effect.catch(keeping, ({ message }: Failure) => {
    const warning = `the sandbox of ${attempt.ref.locator} could not be kept, and is destroyed: ${message}`;
    attempt.warn("keep-failed", warning);
    attempt.services.notice("warning", "keep-failed", warning);
    return stop;
  });
}

/** The record comes first: a sandbox that outlives the run with no record could not be found again. */
async function keep(attempt: Attempt, instance: Instance, verdict: Verdict): Promise<void> {
  const { sandbox, ref, services } = attempt;
  if (!sandbox || !instance.keep) throw new Error("its provider cannot keep sandboxes");
  const { provider, sandboxId } = sandbox;
  const locator = services.options.restore?.locator ?? ref.locator;
  const keptAt = new Date().toISOString();
  const record: KeptRecord = {
    ...ref,
    locator,
    provider,
    sandboxId,
    verdict,
    keptAt,
    workdir: instance.workdir,
    state: "alive",
  };
  writeKept(RESULTS_DIR, record);
  const kept = await instance.keep().catch((error: unknown) => {
    forgetKept(RESULTS_DIR, record);
    throw error;
  });
  attempt.sandbox = { ...sandbox, kept: true, running: kept.state === "alive" || undefined, expiresAt: kept.expiresAt };
  try {
    writeKept(RESULTS_DIR, { ...record, ...kept });
  } catch (error) {
    attempt.warn("keep-failed", `the sandbox is kept, but its record is not up to date: ${messageOf(error)}`);
  }
}
