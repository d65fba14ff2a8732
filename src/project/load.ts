import { existsSync, realpathSync } from "node:fs";
import type { Config, EvalDef, ExperimentDef } from "../authoring/definitions.ts";
import { originOf } from "../authoring/origin.ts";
import type { Reporter } from "../authoring/reporter.ts";
import { once } from "../core/collections.ts";
import { userStack } from "../core/location.ts";
import { codeOf, messageOf, shortageBehind, UsageError } from "../core/errors.ts";
import { compareText, isRecord } from "../core/json.ts";
import { literal } from "../scoring/describe.ts";
import { configFile, evalFiles, filesFor, idOfPath, mayHold, type Wanted } from "./discover.ts";
import { missingImportAdvice, skippedEvalsWarning } from "./later-versions.ts";
import type { Modules } from "./modules.ts";
import { cellOf } from "./sweep.ts";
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
  /** The eval files that were not needed. */
  unloaded: string[];
  /** Loads one of the `unloaded` files. A broken one gives no evals. */
  peek(file: string): Promise<LoadedEval[]>;
  modules: Modules;
}

export interface LoadObserver {
  warn(message: string): void;
  /** Called before each file, so that one which never finishes loading can be named. */
  loading(file: string | undefined): void;
  /** Called as soon as they are known, since a later file may stop the command. */
  reporters(reporters: Reporter[]): void;
}

interface Loader {
  exportsOf(file: string): Promise<Record<string, unknown>>;
  warn(message: string): void;
}

const ENTRIES = `Check the name and its entry: defineEval and its kin are in "niceeval", and matchers in "niceeval/expect".
The others are "niceeval/adapter", "niceeval/sandbox", "niceeval/loaders", "niceeval/reporters", "niceeval/results" and "niceeval/run".`;

/** Loads the files of the project in the working directory that may hold what is wanted. Any that is broken stops the command. */
export async function loadProject(modules: Modules, observer: LoadObserver, wanted: Wanted = {}): Promise<Project> {
  if (!existsSync(configFile())) {
    const remedy =
      "Run niceeval within a project, name its config with --config, or start a project with `niceeval init`.";
    throw new UsageError(`there is no ${configFile()} in ${process.cwd()} or above it`, remedy);
  }
  const loader: Loader = {
    exportsOf(file) {
      observer.loading(file);
      return modules.load(realpathSync(file)).catch((error: unknown) => refuseFile(file, error));
    },
    warn: observer.warn,
  };
  const config = await loadConfig(loader);
  observer.reporters(config.reporters ?? []);
  const [files, needed] = [evalFiles(), filesFor(wanted)];
  const loadExperiments = (): Promise<LoadedExperiment[]> =>
    loadEach(needed.experiments, (file) => loadExperiment(file, loader));
  // Experiments that are named may list the only evals that they need.
  const first = needed.isNarrowed ? await loadExperiments() : undefined;
  const loaded = new Set(first && !wanted.evals?.length ? filesListedIn(first, needed.evals) : needed.evals);
  const evals = await loadEach([...loaded], (file) => loadEvals(file, loader));
  const experiments = first ?? (await loadExperiments());
  const peek = (file: string): Promise<LoadedEval[]> =>
    loadEvals(file, { ...loader, warn() {} })
      .catch(() => [])
      .finally(() => observer.loading(undefined));
  const unloaded = files.filter((file) => !loaded.has(file));
  // A file that was not loaded might import them.
  if (unloaded.length === 0) warnOfSkippedEvals([configFile(), ...files, ...needed.experiments], modules, loader);
  return { config, evals, experiments, unloaded, peek, modules };
}

function warnOfSkippedEvals(loaded: string[], modules: Modules, { warn }: Loader): void {
  const imported = once(() => new Set(loaded.flatMap((file) => [...modules.closureOf(realpathSync(file))])));
  const warning = skippedEvalsWarning((file) => imported().has(realpathSync(file)));
  if (warning) warn(warning);
}

function filesListedIn(experiments: LoadedExperiment[], files: string[]): string[] {
  const lists = experiments.map(({ definition }) => definition.evals);
  if (!lists.every((list) => Array.isArray(list))) return files;
  const listed = files.filter((file) => lists.flat().some((name) => mayHold(file, name)));
  return listed.length > 0 ? listed : files;
}

async function loadEach<Definition>(
  files: string[],
  load: (file: string) => Promise<Loaded<Definition>[]>,
): Promise<Loaded<Definition>[]> {
  const byId = new Map<string, Loaded<Definition>>();
  for (const file of files) {
    for (const loaded of await load(file)) {
      const other = byId.get(loaded.id);
      if (other?.file === file) throw new UsageError(`${file} defines "${loaded.id}" twice`, "Remove one of them.");
      if (other) throw new UsageError(`${other.file} and ${file} both define "${loaded.id}"`, "Rename one of them.");
      byId.set(loaded.id, loaded);
    }
  }
  return [...byId.values()];
}

async function loadConfig({ exportsOf, warn }: Loader): Promise<Config> {
  const { default: config } = await exportsOf(configFile());
  assertConfig(config, { file: configFile(), warn });
  if (config.workspace !== undefined) {
    warn(`${configFile()}: "workspace" has no effect. Put files into the sandbox with t.sandbox.uploadDirectory().`);
  }
  return config;
}

async function loadEvals(file: string, { exportsOf, warn }: Loader): Promise<LoadedEval[]> {
  const { default: exported } = await exportsOf(file);
  if (exported === undefined) {
    warn(`${file} has no default export, so it defines no eval. Write \`export default defineEval({ ... })\`.`);
    return [];
  }
  const base = idOfPath(file);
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
  const mayHoldSlashes = (member: unknown): boolean => isRecord(member) && originOf(member) !== undefined;
  const segmentsOf = ([key, member]: [string, unknown]): string[] => (mayHoldSlashes(member) ? key.split("/") : [key]);
  const bad = members.find((entry) => segmentsOf(entry).some((part) => /^\.{0,2}$|[/\\\p{Cc}]/u.test(part)));
  if (!bad) return members;
  const remedy = mayHoldSlashes(bad[1])
    ? 'No part of an id between slashes may be empty, "." or "..", nor hold a backslash or a control character.'
    : 'A key must not be empty, "." or "..", nor hold a slash, a backslash or a control character.';
  throw new UsageError(`${file}: ${literal(bad[0])} cannot be part of an eval's id`, remedy);
}

async function loadExperiment(file: string, { exportsOf, warn }: Loader): Promise<LoadedExperiment[]> {
  const { default: definition, ...named } = await exportsOf(file);
  const hasAgent = (value: unknown): boolean => isRecord(value) && "agent" in value;
  const name =
    definition === undefined && Object.keys(named).find((key) => hasAgent(named[key]) || isSweep(named[key]));
  if (name)
    warn(
      `${file} has no default export, so it defines no experiment. If "${name}" is one, write \`export default ${name}\`.`,
    );
  if (isSweep(definition)) return definition.map((member) => loadCell(member, file, warn));
  // Helper modules may live among the experiments.
  if (!hasAgent(definition)) return [];
  assertExperiment(definition, { file, warn });
  return [{ id: idOfPath(file), file, definition }];
}

const pathOfCell = (value: unknown): string | undefined => (isRecord(value) ? cellOf(value)?.path : undefined);

const isSweep = (value: unknown): value is unknown[] => Array.isArray(value) && value.some(pathOfCell);

function loadCell(definition: unknown, file: string, warn: Loader["warn"]): LoadedExperiment {
  const path = pathOfCell(definition);
  if (path === undefined) {
    const remedy = "Only its cells have ids. Give that experiment a file of its own.";
    throw new UsageError(`${file}: the list holds something that defineExperiments() did not make`, remedy);
  }
  const where = `${file} (cell "${path}")`;
  // A key that all cells share is named once.
  assertExperiment(definition, { file: where, warn: (message) => warn(message.replace(where, () => file)) });
  return { id: `${idOfPath(file)}/${path}`, file, definition };
}

function refuseFile(file: string, error: unknown): never {
  const shortage = shortageBehind(error);
  if (shortage) throw new UsageError(`${file} cannot be loaded: ${shortage}`);
  const [frame] = userStack(error);
  const place = frame && `${frame.loc.file}:${frame.loc.line}:${frame.loc.column}`;
  const message = messageOf(error).replaceAll(`${process.cwd()}/`, "");
  throw new UsageError(
    `${file} does not load: ${message}`,
    [place && `at ${place}`, remedyFor(error)].filter(Boolean).join("\n"),
  );
}

function remedyFor(error: unknown): string {
  if (error instanceof UsageError && error.remedy) return error.remedy;
  const advice = missingImportAdvice(error);
  if (advice) return advice;
  if (codeOf(error) === "ERR_MODULE_NOT_FOUND") return "Check the import's path, or install the package.";
  if (/module 'niceeval(\/[^']*)?' does not provide an export/.test(messageOf(error))) return ENTRIES;
  return "Mend the file, or move it out of the project's evals and experiments.";
}
