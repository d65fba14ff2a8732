import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { translationOf } from "../../authoring/translation.ts";
import { openLedger, type Ledger } from "../../sandbox/ledger/index.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { SandboxChoice } from "../experiment.ts";
import { toFailure, type Failure } from "./failure.ts";
import { addTeardownHooks, hookContext, runHook, setUpSandbox, teardownPhase } from "./hooks.ts";
import { applyLayers, layersOf, snapshotOf } from "./layers.ts";
import { machineLedger, SYSTEM_FOLDERS } from "./machine-ledger.ts";
import { provision, type Order } from "./provision.ts";
import type { Attempt } from "./state.ts";
import { Workspace } from "./workspace.ts";

/** What every sandbox of the attempt is ordered with. */
export function orderFor(attempt: Attempt, { provider }: SandboxChoice): Order {
  const { timeoutMs, feedback, services, planned } = attempt;
  const { environment } = planned.evaluation.definition;
  return { provider, timeoutMs, feedback, environment, slots: services.creationSlots(provider) };
}

/** From `sandbox.queue` to `workspace.baseline`. */
export const openWorkspace = Effect.fnUntraced(function* (
  attempt: Attempt,
  choice: SandboxChoice,
  release: Order["release"],
): Effect.fn.Return<Workspace, Failure, Scope.Scope> {
  const { spec, provider } = choice;
  const layers = layersOf(attempt, choice, attempt.planned.decision.action !== "replay");
  const isCached = layers.length > 0 && provider.snapshots !== undefined;
  const { startLimitMs } = translationOf(attempt.planned.evaluation.definition);
  const instance = yield* provision({
    ...orderFor(attempt, choice),
    snapshot: isCached ? yield* attempt.phase("sandbox.prepare", () => snapshotOf(attempt, choice, layers)) : undefined,
    keepable: attempt.services.options.keep !== undefined,
    queueing: (wait) => attempt.phase("sandbox.queue", () => wait),
    creating: (create) =>
      attempt.timedPhase("sandbox.create", () => (startLimitMs ? attempt.within(startLimitMs, create) : create)),
    release,
  });
  attempt.sandbox = { provider: provider.name, sandboxId: instance.id };
  void instance.lost?.then((reason) => attempt.halt(toFailure(reason, attempt.phaseNow)));

  const site = { attempt, instance, side: "agent" } as const;
  if (layers.length > 0 && !isCached) {
    yield* attempt.timedPhase("sandbox.prepare", (parent) => applyLayers(attempt, instance, parent, layers));
  }
  const teardown = yield* teardownPhase(site, "sandbox.teardown");
  addTeardownHooks(attempt, spec, teardown);
  if (spec.setupHooks.length > 0) {
    yield* attempt.timedPhase("sandbox.setup", (parent) => setUpSandbox({ ...site, parent }, spec, teardown));
  }
  const ledger = yield* attempt.timedPhase("workspace.baseline", () =>
    attempt.await(() => ledgerFor(attempt, instance)),
  );
  return new Workspace(attempt, instance, ledger);
});

async function ledgerFor(attempt: Attempt, instance: Instance): Promise<Ledger> {
  const { definition } = attempt.planned.evaluation;
  const { include, ignore = [] } = definition.diff ?? {};
  const system = instance.workdir === "/" ? SYSTEM_FOLDERS : [];
  const ledger = await openLedger(instance, { include, ignore: [...ignore, ...system] });
  return translationOf(definition).gradesMachine ? machineLedger(ledger, instance, attempt) : ledger;
}

export const setUpEval = Effect.fnUntraced(function* (
  attempt: Attempt,
  instance: Instance,
): Effect.fn.Return<void, Failure, Scope.Scope> {
  const { definition } = attempt.planned.evaluation;
  if (!definition.setup) return;
  const site = { attempt, instance, side: "eval" } as const;
  const teardown = yield* teardownPhase(site, "eval.teardown");
  const cleanup = yield* attempt.timedPhase("eval.setup", (parent) =>
    runHook({ ...site, parent }, "setup", (sandbox) => definition.setup?.(sandbox, hookContext(attempt))),
  );
  teardown.addCleanup(cleanup);
});
