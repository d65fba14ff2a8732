import { existsSync, realpathSync } from "node:fs";
import type { Config, EvalDef, ExperimentDef } from "../authoring/definitions.ts";
import { originOf } from "../authoring/origin.ts";
import { userStack } from "../core/location.ts";
import { codeOf, messageOf, shortageBehind, UsageError } from "../core/errors.ts";
import { compareText, isRecord } from "../core/json.ts";
import { literal } from "../scoring/describe.ts";
import { CONFIG_FILE, EVAL_SUFFIX, evalFiles, experimentFiles } from "./discover.ts";
import type { Modules } from "./modules.ts";
import { assertConfig, assertEval, assertExperiment } from "./validate.ts";

export interface Loaded<Definition> {
  id: string;
  /** Relative to the project. */
  file: string;
  definition: Definition;
}

export type LoadedEval = Loaded<EvalDef>;

export type LoadedExperiment = Loaded<ExperimentDef>;

export interface Project {
  config: Config;
  evals: LoadedEval[];
  experiments: LoadedExperiment[];
  modules: Modules;
}

export interface LoadObserver {
  warn(message: string): void;
  /** Called before each file, so that one which never finishes loading can be named. */
  loading(file: string): void;
}

interface Loader {
  defaultOf(file: string): Promise<unknown>;
  warn(message: string): void;
}

/** Loads every file of the project in the working directory. Any that is broken stops the command. */
export async function loadProject(modules: Modules, observer: LoadObserver): Promise<Project> {
  if (!existsSync(CONFIG_FILE)) {
    const remedy = "Run niceeval in the project's root folder, or start a project with `niceeval init`.";
    throw new UsageError(`there is no ${CONFIG_FILE} in ${process.cwd()}`, remedy);
  }
  const loader: Loader = {
    async defaultOf(file) {
      observer.loading(file);
      return (await modules.load(realpathSync(file)).catch((error: unknown) => refuseFile(file, error))).default;
    },
    warn: observer.warn,
  };
  const config = await loadConfig(loader);
  const evals = await loadEach(evalFiles(), (file) => loadEvals(file, loader));
  const experiments = await loadEach(experimentFiles(), (file) => loadExperiment(file, loader));
  return { config, evals, experiments, modules };
}

async function loadEach<Definition>(
  files: string[],
  load: (file: string) => Promise<Loaded<Definition>[]>,
): Promise<Loaded<Definition>[]> {
  const byId = new Map<string, Loaded<Definition>>();
  for (const file of files) {
    for (const loaded of await load(file)) {
      const other = byId.get(loaded.id);
      if (other) throw new UsageError(`${other.file} and ${file} both define "${loaded.id}"`, "Rename one of them.");
      byId.set(loaded.id, loaded);
    }
  }
  return [...byId.values()];
}

async function loadConfig({ defaultOf, warn }: Loader): Promise<Config> {
  const config = await defaultOf(CONFIG_FILE);
  assertConfig(config, { file: CONFIG_FILE, warn });
  if (config.workspace !== undefined) {
    warn(`${CONFIG_FILE}: "workspace" has no effect. Put files into the sandbox with t.sandbox.uploadDirectory().`);
  }
  return config;
}

async function loadEvals(file: string, { defaultOf, warn }: Loader): Promise<LoadedEval[]> {
  const exported = await defaultOf(file);
  if (exported === undefined) {
    warn(`${file} has no default export, so it defines no eval. Write \`export default defineEval({ ... })\`.`);
    return [];
  }
  const base = file.slice("evals/".length).replace(EVAL_SUFFIX, "");
  const members = membersOf(exported, file);
  if (members.length === 0) warn(`${file} exports an empty list of evals.`);
  return members.map(([key, definition]) => {
    const where = key === undefined ? file : `${file} (eval "${key}")`;
    // A key that many rows share is named once.
    assertEval(definition, { file: where, warn: (message) => warn(message.replace(where, () => file)) });
    return { id: key === undefined ? base : `${base}/${key}`, file, definition };
  });
}

function membersOf(exported: unknown, file: string): [key: string | undefined, definition: unknown][] {
  if (exported instanceof Promise)
    throw new UsageError(`${file}: the default export is a promise`, "Put `await` before it.");
  if (Array.isArray(exported)) return exported.map((member, index) => [String(index).padStart(4, "0"), member]);
  const isRecordOfEvals = isRecord(exported) && Object.values(exported).every((member) => isRecord(member));
  const holdsEvals =
    isRecord(exported) && Object.values(exported).some((member) => isRecord(member) && "test" in member);
  if (!isRecord(exported) || typeof exported.test === "function" || !(isRecordOfEvals || holdsEvals)) {
    return [[undefined, exported]];
  }
  const members = Object.entries(exported).sort(([a], [b]) => compareText(a, b));
  // The ids of rows and fixtures are not the author's to choose, so they may have several segments.
  const segmentsOf = ([key, member]: [string, unknown]): string[] =>
    isRecord(member) && originOf(member) ? key.split("/") : [key];
  const [badKey] = members.find((entry) => segmentsOf(entry).some((part) => /^\.{0,2}$|[/\\\p{Cc}]/u.test(part))) ?? [];
  if (badKey === undefined) return members;
  const remedy = 'A key must not be empty, "." or "..", nor hold a slash, a backslash or a control character.';
  throw new UsageError(`${file}: ${literal(badKey)} cannot be part of an eval's id`, remedy);
}

async function loadExperiment(file: string, { defaultOf, warn }: Loader): Promise<LoadedExperiment[]> {
  const definition = await defaultOf(file);
  // Helper modules may live among the experiments.
  if (!isRecord(definition) || !("agent" in definition)) return [];
  assertExperiment(definition, { file, warn });
  return [{ id: file.slice("experiments/".length).replace(/(\.experiment)?\.ts$/, ""), file, definition }];
}

function refuseFile(file: string, error: unknown): never {
  const shortage = shortageBehind(error);
  if (shortage) throw new UsageError(`${file} cannot be loaded: ${shortage}`);
  const [frame] = userStack(error);
  const place = frame && `${frame.loc.file}:${frame.loc.line}:${frame.loc.column}`;
  const message = messageOf(error).replaceAll(`${process.cwd()}/`, "");
  const remedy =
    (error instanceof UsageError && error.remedy) ||
    (codeOf(error) === "ERR_MODULE_NOT_FOUND"
      ? "Check the import's path, or install the package."
      : "Mend the file, or move it out of the project's evals and experiments.");
  throw new UsageError(
    `${file} does not load: ${message}`,
    [place && `at ${place}`, remedy].filter(Boolean).join("\n"),
  );
}
