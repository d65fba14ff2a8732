import * as Effect from "effect/Effect";
import { messageOf } from "../../core/errors.ts";
import type { Verdict } from "../../core/result.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { forgetKept, writeKept, type KeptRecord } from "../../sandbox/kept.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Attempt } from "../attempt/context.ts";
import { awaiting } from "../attempt/failure.ts";
import { mayRestart } from "../attempt/restart.ts";

const KEEP_LIMIT_MS = 120_000;

/** The last phase. An attempt with no verdict was interrupted, and is never kept. */
export function keepOrStop(attempt: Attempt, instance: Instance, destroy: Effect.Effect<void>): Effect.Effect<void> {
  const { journal } = attempt;
  const verdict = journal.findings.grading?.verdict;
  const stop = journal.phase("sandbox.stop", () => destroy);
  const { keep: mode } = attempt.services.options;
  if (!mode || !verdict || mayRestart(attempt)) return stop;
  if (mode === "failed" && verdict !== "failed" && verdict !== "errored") return stop;
  const keeping = journal.phase("sandbox.suspend", () =>
    journal.within(
      KEEP_LIMIT_MS,
      awaiting("sandbox.suspend", () => keep(attempt, instance, verdict)),
    ),
  );
  return Effect.catch(keeping, ({ message }) => {
    const warning = `the sandbox of ${attempt.ref.locator} could not be kept, and is destroyed: ${message}`;
    journal.warn("keep-failed", warning);
    attempt.services.notice("warning", "keep-failed", warning);
    return stop;
  });
}

/** The record comes first: a sandbox that outlives the run with no record could not be found again. */
async function keep(attempt: Attempt, instance: Instance, verdict: Verdict): Promise<void> {
  const { journal, ref, services } = attempt;
  const { sandbox } = journal.findings;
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
  journal.note({
    sandbox: { ...sandbox, kept: true, running: kept.state === "alive" || undefined, expiresAt: kept.expiresAt },
  });
  try {
    writeKept(RESULTS_DIR, { ...record, ...kept });
  } catch (error) {
    journal.warn("keep-failed", `the sandbox is kept, but its record is not up to date: ${messageOf(error)}`);
  }
}
