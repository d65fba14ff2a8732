import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import { messageOf } from "../../core/errors.ts";
import type { Verdict } from "../../core/result.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { forgetKept, keptId, writeKept, type KeptRecord } from "../../sandbox/kept.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Attempt } from "../attempt/context.ts";
import { awaiting, type Failure } from "../attempt/failure.ts";
import { mayRestart } from "../attempt/restart.ts";
import { provision, type Order } from "./provision.ts";

const KEEP_LIMIT_MS = 120_000;

export type Provide = (order: Order) => Effect.Effect<Instance, Failure, Scope.Scope>;

/** The last phase. An attempt with no verdict was interrupted, and is never kept. */
export function keepOrStop(
  attempt: Attempt,
  instance: Instance,
  destroy: Effect.Effect<void>,
  role?: "verify",
): Effect.Effect<void> {
  const { journal } = attempt;
  const verdict = journal.findings.grading?.verdict;
  const stop = journal.phase("sandbox.stop", () => destroy);
  const { keep: mode } = attempt.services.options;
  if (!mode || !verdict || mayRestart(attempt)) return stop;
  if (mode === "failed" && verdict !== "failed" && verdict !== "errored") return stop;
  const keeping = journal.phase("sandbox.suspend", () =>
    journal.within(
      KEEP_LIMIT_MS,
      awaiting("sandbox.suspend", () => keep(attempt, instance, verdict, role)),
    ),
  );
  return Effect.catch(keeping, ({ message }) => {
    const warning = `the sandbox of ${attempt.ref.locator} could not be kept, and is destroyed: ${message}`;
    journal.warn("keep-failed", warning);
    attempt.services.notice("warning", "keep-failed", warning);
    return stop;
  });
}

/** A sandbox for grading that may be kept stays until the attempt has its verdict, which is when `scope` closes. */
export function keepingCopy(attempt: Attempt, scope: Scope.Scope, mayHaveFailed: () => boolean): Provide {
  const { keep: mode, restore } = attempt.services.options;
  if (!mode || restore) return provision;
  const release: Order["release"] = (instance, destroy) =>
    mode === "all" || mayHaveFailed() ? keepOrStop(attempt, instance, destroy, "verify") : destroy;
  return (order) => Scope.provide(provision({ ...order, keepable: true, release }), scope);
}

/** The record comes first: a sandbox that outlives the run with no record could not be found again. */
async function keep(attempt: Attempt, instance: Instance, verdict: Verdict, role?: "verify"): Promise<void> {
  const { journal, ref, services } = attempt;
  const { sandbox } = journal.findings;
  if (!sandbox || !instance.keep) throw new Error("its provider cannot keep sandboxes");
  const [{ provider }, sandboxId] = [sandbox, instance.id];
  const locator = services.options.restore?.locator ?? ref.locator;
  const keptAt = new Date().toISOString();
  const record: KeptRecord = {
    ...ref,
    locator,
    provider,
    sandboxId,
    verdict,
    role,
    keptAt,
    workdir: instance.workdir,
    state: "alive",
  };
  writeKept(RESULTS_DIR, record);
  const kept = await instance.keep().catch((error: unknown) => {
    forgetKept(RESULTS_DIR, record);
    throw error;
  });
  const state = { running: kept.state === "alive" || undefined, expiresAt: kept.expiresAt };
  const { keptCopies = [] } = journal.findings;
  journal.note(
    role
      ? { keptCopies: [...keptCopies, { id: keptId(record), ...state }] }
      : { sandbox: { ...sandbox, kept: true, ...state } },
  );
  try {
    writeKept(RESULTS_DIR, { ...record, ...kept });
  } catch (error) {
    journal.warn("keep-failed", `the sandbox is kept, but its record is not up to date: ${messageOf(error)}`);
  }
}
