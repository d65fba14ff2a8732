import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import { messageOf } from "../../core/errors.ts";
import type { PhaseTiming, Verdict } from "../../core/result.ts";
import { RESULTS_DIR } from "../../results/format.ts";
import { NotSuspended } from "../../sandbox/faults.ts";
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
  const stop = journal.phase("sandbox.stop", (phase) =>
    // It never fails, and tells of a sandbox that would not stop in a warning.
    Effect.map(destroy, () => {
      const { diagnostics } = journal.notes;
      if (diagnostics.some((note) => note.code === "teardown-failed" && note.phase === phase.name)) phase.failed = true;
    }),
  );
  const { keep: mode } = attempt.services.options;
  if (!mode || !verdict || mayRestart(attempt)) return stop;
  if (mode === "failed" && verdict !== "failed" && verdict !== "errored") return stop;
  const keeping = journal.phase("sandbox.suspend", (phase) => keep(attempt, instance, { verdict, role, phase }));
  return Effect.catch(keeping, ({ message }) => {
    tell(attempt, "keep-failed", `the sandbox of ${attempt.ref.locator} could not be kept: ${message}`);
    return stop;
  });
}

/**
 * With `--keep-sandbox`, a sandbox for grading stays until `scope` closes, since only the attempt's verdict says
 * whether to keep it.
 */
export function keepingCopy(attempt: Attempt, scope: Scope.Scope, mayHaveFailed: () => boolean): Provide {
  const { keep: mode, restore } = attempt.services.options;
  if (!mode || restore) return provision;
  const release: Order["release"] = (instance, destroy) =>
    mode === "all" || mayHaveFailed() ? keepOrStop(attempt, instance, destroy, "verify") : destroy;
  return (order) => Scope.provide(provision({ ...order, keepable: true, release }), scope);
}

interface Keeping {
  verdict: Verdict;
  role?: "verify";
  phase: PhaseTiming;
}

/** Fails only if there is nothing to keep, or no way to find it again. One that cannot be suspended stays as it is. */
const keep = Effect.fnUntraced(function* (attempt: Attempt, instance: Instance, keeping: Keeping) {
  const limited = <Value>(work: () => Promise<Value>): Effect.Effect<Value, Failure> =>
    attempt.journal.within(KEEP_LIMIT_MS, awaiting("sandbox.suspend", work));
  const record = yield* limited(async () => register(attempt, instance, keeping));
  const stayAlive = Effect.fnUntraced(function* (failed: Failure) {
    const state = yield* Effect.orElseSucceed(
      limited(() => stateOf(record)),
      () => "alive",
    );
    if (state === "expired") {
      forgetKept(RESULTS_DIR, record);
      return yield* failed;
    }
    keeping.phase.failed = true;
    tell(attempt, "sandbox-suspend-failed", notSuspended(record, failed.message));
    return {
      state: "alive",
      expiresAt: failed.fault instanceof NotSuspended ? failed.fault.expiresAt : undefined,
    } as const;
  });
  const kept = yield* Effect.catch(
    limited(async () => instance.keep?.()),
    stayAlive,
  );
  noteKept(attempt, { ...record, ...kept });
});

/** The record comes first: a sandbox that outlives the run with no record could not be found again. */
function register({ journal, ref, services }: Attempt, instance: Instance, { verdict, role }: Keeping): KeptRecord {
  const { sandbox } = journal.findings;
  if (!sandbox || !instance.keep) throw new Error("its provider cannot keep sandboxes");
  const record: KeptRecord = {
    ...ref,
    locator: services.options.restore?.locator ?? ref.locator,
    provider: sandbox.provider,
    sandboxId: instance.id,
    verdict,
    role,
    keptAt: new Date().toISOString(),
    workdir: instance.workdir,
    state: "alive",
  };
  writeKept(RESULTS_DIR, record);
  return record;
}

async function stateOf({ provider, sandboxId }: KeptRecord): Promise<string> {
  const { accessTo } = await import("../../sandbox/access.ts");
  return (await accessTo(provider)).state(sandboxId);
}

function notSuspended(record: KeptRecord, cause: string): string {
  const id = keptId(record);
  return (
    `the sandbox of ${record.locator} is kept, but could not be suspended, so it may still be running: ${cause}. ` +
    `Reach it with \`niceeval sandbox enter ${id}\`, and stop it with \`niceeval sandbox stop ${id}\`.`
  );
}

function noteKept({ journal }: Attempt, record: KeptRecord): void {
  const { provider, sandboxId, role, expiresAt } = record;
  const state = { running: record.state === "alive" || undefined, expiresAt };
  const { keptCopies = [] } = journal.findings;
  journal.note(
    role
      ? { keptCopies: [...keptCopies, { id: keptId(record), ...state }] }
      : { sandbox: { provider, sandboxId, kept: true, ...state } },
  );
  try {
    writeKept(RESULTS_DIR, record);
  } catch (error) {
    journal.warn("keep-failed", `the sandbox is kept, but its record is not up to date: ${messageOf(error)}`);
  }
}

/** A warning that is both stored and shown. */
function tell({ journal, services }: Attempt, code: string, message: string): void {
  journal.warn(code, message);
  services.notice("warning", code, message);
}
