import * as Effect from "effect/Effect";
import { projectPath } from "../../core/location.ts";
import { CONFIG_FILE } from "../../project/discover.ts";
import type { Instance } from "../../sandbox/provider.ts";
import { definingFilesOf, type PrepareHook } from "../../sandbox/spec.ts";
import type { SandboxChoice } from "../experiment.ts";
import type { Layer } from "../prepared-images.ts";
import type { Failure } from "./failure.ts";
import { hookContext, runHook } from "./hooks.ts";
import type { Attempt, TimingParent } from "./state.ts";

/** The spec's `prepare` hooks, and then the agent's install. */
export function layersOf(attempt: Attempt, { spec }: SandboxChoice, withAgent: boolean): Layer[] {
  const { install, name, version } = attempt.planned.experiment.agent;
  const prepare = spec.prepareHooks.map((hook) => ({ hook, identity: [String(hook), codeAround(hook, attempt)] }));
  return withAgent && install ? [...prepare, { hook: install, identity: [String(install), name, version] }] : prepare;
}

/** A function's own source does not show the constants and helpers that it uses. */
function codeAround(hook: PrepareHook, { planned: { experiment }, services }: Attempt): unknown {
  const definitions = new Map<string, object>([
    [experiment.file, experiment.definition],
    [CONFIG_FILE, services.config],
  ]);
  const files = definingFilesOf(hook).map(projectPath);
  return files.map((file) => services.code.ofSettings(file, definitions.get(file) ?? {}));
}

/** The snapshot that holds the layers, where the provider has snapshots. */
export function snapshotOf(
  attempt: Attempt,
  { provider }: SandboxChoice,
  layers: Layer[],
): Effect.Effect<string | undefined, Failure> {
  const { services, planned, ref, feedback } = attempt;
  const recipe = {
    provider,
    layers,
    feedback,
    environment: planned.evaluation.definition.environment,
    slots: services.creationSlots(provider),
    experimentId: ref.experimentId,
  };
  return Effect.map(services.prepared.obtain(recipe), ({ snapshot, files }) => {
    for (const [file, hash] of Object.entries(files)) attempt.reads.agent.hashes.set(file, hash);
    return snapshot;
  });
}

/** For a provider without snapshots. */
export function applyLayers(
  attempt: Attempt,
  instance: Instance,
  parent: TimingParent,
  layers: Layer[],
): Effect.Effect<void, Failure> {
  const site = { attempt, instance, parent, side: "agent" } as const;
  const apply = ({ hook }: Layer): Effect.Effect<void, Failure> =>
    runHook(site, hook.name || "prepare", (sandbox) => hook(sandbox, hookContext(attempt)));
  return Effect.forEach(layers, apply, { discard: true });
}
