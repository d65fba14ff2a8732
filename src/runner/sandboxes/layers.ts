import * as Effect from "effect/Effect";
import { translationOf } from "../../authoring/translation.ts";
import { projectPath } from "../../core/location.ts";
import { configFile } from "../../project/discover.ts";
import { callsOf, type PrepareHook } from "../../sandbox/spec.ts";
import type { Attempt } from "../attempt/context.ts";
import type { Failure } from "../attempt/failure.ts";
import { hookContext, runHook, type Site } from "../attempt/hooks.ts";
import type { SandboxChoice } from "../experiment.ts";
import type { Layer } from "./snapshots.ts";

/** The spec's `prepare` hooks, a loaded task's own, and then the agent's install, which a pinned version makes the same every time. */
export function layersOf(attempt: Attempt, { spec }: SandboxChoice, withAgent: boolean): Layer[] {
  const { agent, definition } = attempt.planned.experiment;
  const { install, name, version } = agent;
  const isForced = attempt.services.options.force || definition.cache === false;
  const ofSpec = spec.prepareHooks.map((hook) => ({ hook, identity: identityOf(hook, attempt), isForced }));
  const ofTask = translationOf(attempt.planned.evaluation.definition).prepare;
  const prepare = ofTask ? [...ofSpec, { ...ofTask, isForced }] : ofSpec;
  return withAgent && install ? [...prepare, { hook: install, identity: [String(install), name, version] }] : prepare;
}

/** A function's own source does not show the constants and helpers that it uses, nor what its factory was given. */
function identityOf(hook: PrepareHook, { planned: { experiment }, services: { code, config } }: Attempt): unknown {
  const codeOf = (file: string): unknown => {
    if (file === experiment.file) return code.ofSettings(file, "experiment", experiment.definition);
    return file === configFile() ? code.ofSettings(file, "config", config) : code.ofModule(file);
  };
  const calls = callsOf(hook).map(({ files, ordinal }) => [files.map(projectPath).map(codeOf), ordinal]);
  return [String(hook), calls, code.declared(experiment.file, experiment.definition.inputs)];
}

/** The snapshot that holds the layers, where the provider has snapshots. */
export function snapshotOf(
  { services, planned, ref, journal, user }: Attempt,
  { provider }: SandboxChoice,
  layers: Layer[],
): Effect.Effect<string | undefined, Failure> {
  const recipe = {
    provider,
    layers,
    feedback: journal.feedback,
    environment: planned.evaluation.definition.environment,
    slots: services.creationSlots(provider),
    experimentId: ref.experimentId,
  };
  return Effect.map(services.snapshots.obtain(recipe), ({ snapshot, files }) => {
    for (const [file, hash] of Object.entries(files)) user.reads.agent.hashes.set(file, hash);
    return snapshot;
  });
}

/** For a provider without snapshots. */
export function applyLayers(site: Site, layers: Layer[]): Effect.Effect<void, Failure> {
  const apply = ({ hook }: Layer): Effect.Effect<void, Failure> =>
    runHook(site, hook.name || "prepare", (sandbox) => hook(sandbox, hookContext(site.attempt)));
  return Effect.forEach(layers, apply, { discard: true });
}
