import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { originOf } from "../../authoring/origin.ts";
import { memoized } from "../../core/collections.ts";
import { projectPath } from "../../core/location.ts";
import type { AttemptInputs } from "../../core/result.ts";
import { configFile } from "../../project/discover.ts";
import { Aspect, parseInputKey } from "../../project/input-files.ts";
import { Kind } from "../../project/input-keys.ts";
import type { Project } from "../../project/load.ts";
import type { RunEvent } from "../../runner/events.ts";
import type { RunPlan } from "../../runner/plan/plan.ts";
import type { Dependencies } from "../protocol.ts";

/** Collects the files behind a plan: those that were loaded or declared, and those that its attempts read. */
export class DependencyList {
  readonly #byEvalFile = memoized((file: string) => new Set(this.#behind(file)));
  readonly #shared = new Set<string>();
  readonly #fileOf: Map<string, string>;
  readonly #project: Project;

  constructor(project: Project, { experiments }: RunPlan) {
    this.#project = project;
    this.#fileOf = new Map(project.evals.map(({ id, file }) => [id, file]));
    for (const { file, definition } of project.evals) {
      const { replaces = [] } = originOf(definition) ?? {};
      const { dockerfile, compose } = definition.environment ?? {};
      const paths = [
        ...replaces.map(projectPath),
        ...(dockerfile ? [projectPath(resolve(dockerfile.context)), projectPath(resolve(dockerfile.path))] : []),
        ...(compose ? [projectPath(resolve(compose))] : []),
      ];
      for (const path of [...paths, ...declared(definition.inputs)]) this.#byEvalFile(file).add(path);
    }
    const files = [configFile(), ...project.experiments.map(({ file }) => file)];
    const named = experiments.flatMap(({ experiment }) =>
      [experiment.definition, ...experiment.services].flatMap(({ inputs }) => declared(inputs)),
    );
    for (const path of [...files.flatMap((file) => this.#behind(file)), ...named]) this.#shared.add(path);
    for (const { evaluation, earlier } of experiments.flatMap(({ attempts }) => attempts))
      this.#noteReads(evaluation.id, earlier?.result.inputs);
  }

  hear(event: RunEvent): void {
    if (event.type === "attempt:end") this.#noteReads(event.result.id, event.result.inputs);
  }

  list(): Dependencies {
    const evals = [...new Set(this.#fileOf.values())].map((file) => [file, [...this.#byEvalFile(file)]]);
    return { evals: Object.fromEntries(evals), shared: [...this.#shared] };
  }

  /** What the agent read for one eval affects only that eval. */
  #noteReads(evalId: string, { files, agentFiles }: Partial<AttemptInputs> = {}): void {
    const file = this.#fileOf.get(evalId);
    for (const path of pathsOf(Object.keys({ ...files, ...agentFiles }))) if (file) this.#byEvalFile(file).add(path);
  }

  #behind(file: string): string[] {
    const { modules } = this.#project;
    const closure = modules.closureOf(realpathSync(file));
    return [file, ...[...closure].map(projectPath), ...pathsOf(Object.keys(modules.readsOf(closure)))];
  }
}

function declared(inputs: readonly string[] = []): string[] {
  return inputs.filter((input) => !input.startsWith(Kind.variable));
}

/** A folder that was only listed depends on its own entries, and not on all below it. */
function pathsOf(keys: string[]): string[] {
  return keys.flatMap((key) => {
    if (key.startsWith(Kind.variable) || key.startsWith(Kind.package)) return [];
    const { path, aspect } = parseInputKey(key.startsWith(Kind.code) ? key.slice(Kind.code.length) : key);
    const name = projectPath(path) || ".";
    return aspect === Aspect.listing ? `${name}/*` : name;
  });
}
