import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { translationOf } from "../../authoring/translation.ts";
import { hasFailed } from "../../sandbox/environment.ts";
import { ServicesFailed } from "../../sandbox/faults.ts";
import { openLedger, type Ledger } from "../../sandbox/ledger/index.ts";
import { TrackedWorkspace } from "../../sandbox/ledger/tracked-workspace.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { SandboxChoice } from "../experiment.ts";
import { keepOrStop } from "../sandboxes/keep.ts";
import { applyLayers, layersOf, snapshotOf } from "../sandboxes/layers.ts";
import { machineLedger, SYSTEM_FOLDERS } from "../sandboxes/machine-ledger.ts";
import { provision, type Order } from "../sandboxes/provision.ts";
import { timedPhase, type Attempt } from "./context.ts";
import { awaiting, toFailure, type Failure } from "./failure.ts";
import { addTeardownHooks, CLEANUP_LIMIT_MS, setUpSandbox, teardownPhase } from "./hooks.ts";

/** A sandbox's lifetime follows from its timeout, and must also cover the waits for a judge or a simulated user. */
const WAITS_MS = 30 * 60_000;

/** What every sandbox of the attempt is ordered with. */
export function orderFor({ deadline, journal, services, planned }: Attempt, { provider }: SandboxChoice): Order {
  const { environment } = planned.evaluation.definition;
  const timeoutMs = deadline.limitMs + (services.code.usesJudge(planned.evaluation) ? WAITS_MS : 0);
  const slots = services.creationSlots(provider);
  const onRefused = (host: string, port: number): void => journal.noteRefusal(host, port);
  return { provider, timeoutMs, feedback: journal.feedback, environment, slots, onRefused };
}

/** From `sandbox.queue` to `workspace.baseline`. The sandbox is kept or stopped when the scope closes. */
export const openWorkspace = Effect.fnUntraced(function* (
  attempt: Attempt,
  choice: SandboxChoice,
): Effect.fn.Return<TrackedWorkspace, Failure, Scope.Scope> {
  const { journal, planned, services } = attempt;
  const { spec, provider } = choice;
  const layers = layersOf(attempt, choice, planned.decision.action !== "replay");
  const isCached = layers.length > 0 && provider.snapshots !== undefined;
  const { startLimitMs } = translationOf(planned.evaluation.definition);
  const instance = yield* provision({
    ...orderFor(attempt, choice),
    snapshot: isCached ? yield* journal.phase("sandbox.prepare", () => snapshotOf(attempt, choice, layers)) : undefined,
    keepable: services.options.keep !== undefined,
    queueing: (wait) => journal.phase("sandbox.queue", () => wait),
    creating: (create) =>
      timedPhase(attempt, "sandbox.create", () =>
        Effect.tapError(startLimitMs ? journal.within(startLimitMs, create) : create, ({ fault }) =>
          Effect.sync(() => fault instanceof ServicesFailed && journal.note({ serviceLogs: fault.logs })),
        ),
      ),
    release: (created, destroy) => keepOrStop(attempt, created, destroy),
  });
  journal.note({ sandbox: { provider: provider.name, sandboxId: instance.id } });
  if (planned.inputs.image === undefined)
    journal.note({
      image: yield* Effect.promise(async () => provider.imageDigest?.(planned.evaluation.definition.environment)),
    });
  void instance.lost?.then((reason) => attempt.user.halt(toFailure(reason, journal.phaseNow)));

  const site = { attempt, instance, side: "agent" } as const;
  if (layers.length > 0 && !isCached)
    yield* timedPhase(attempt, "sandbox.prepare", (parent) => applyLayers({ ...site, parent }, layers));
  const teardown = yield* teardownPhase(site, "sandbox.teardown");
  addTeardownHooks(attempt, spec, teardown);
  if (spec.setupHooks.length > 0)
    yield* timedPhase(attempt, "sandbox.setup", (parent) => setUpSandbox({ ...site, parent }, spec, teardown));
  const ledger = yield* timedPhase(attempt, "workspace.baseline", () =>
    awaiting("workspace.baseline", () => ledgerFor(attempt, instance)),
  );
  return new TrackedWorkspace(instance, ledger);
});

/** The agent may have brought a service down, so that is a warning, and the eval's assertions decide. */
export const noteSideServices = Effect.fnUntraced(function* ({ journal }: Attempt, instance: Instance) {
  if (!instance.services?.size) return;
  const reading = awaiting("workspace.diff", async () => instance.serviceLogs?.());
  const serviceLogs = yield* Effect.orElseSucceed(journal.within(CLEANUP_LIMIT_MS, reading), () => undefined);
  journal.note({ serviceLogs });
  for (const { service, state } of serviceLogs?.filter(hasFailed) ?? [])
    journal.warn(
      "side-service-failed",
      `the service ${service} failed during the attempt: ${state}. Its log is stored.`,
    );
});

async function ledgerFor(attempt: Attempt, instance: Instance): Promise<Ledger> {
  const { definition } = attempt.planned.evaluation;
  const { include, ignore = [] } = definition.diff ?? {};
  const system = instance.workdir === "/" ? SYSTEM_FOLDERS : [];
  const ledger = await openLedger(instance, { include, ignore: [...ignore, ...system] });
  return translationOf(definition).gradesMachine ? machineLedger(ledger, instance, attempt.journal) : ledger;
}
