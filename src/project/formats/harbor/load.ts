import { basename, join, resolve } from "node:path";
import type { EvalDef } from "../../../authoring/definitions.ts";
import { withTranslation } from "../../../authoring/translation.ts";
import { MAX_TIMEOUT_MS, anyTexts, oneOf } from "../../../core/rules.ts";
import { UsageError } from "../../../core/errors.ts";
import { hashValue } from "../../../core/hash.ts";
import { isRecord } from "../../../core/json.ts";
import { projectPath } from "../../../core/location.ts";
import { redactDeep } from "../../../core/redact.ts";
import { stringOf } from "../../../core/wire.ts";
import { hostList } from "../../../sandbox/environment.ts";
import { checkOptions } from "../../../sandbox/providers/options.ts";
import { dependingOn, namesIn, readingApart, requireFolder, unrunnable } from "../folders.ts";
import type { HarborOptions } from "../loaders.ts";
import { COMPOSE_FILE } from "./compose.ts";
import { Translator } from "./environment.ts";
import { readSettings, type Settings } from "./settings.ts";
import { translateTask } from "./task.ts";
import { timeoutOf, trialOf } from "./trial.ts";

const TASK_ENTRIES = ["task.toml", "instruction.md", "environment", "steps"];

const passMark = {
  expected: "a number, or an object of numbers by reward key",
  accepts: (value: unknown) =>
    Number.isFinite(value) ||
    (isRecord(value) && Object.keys(value).length > 0 && Object.values(value).every(Number.isFinite)),
};

export function loadTasks(path: string, options: HarborOptions): Promise<Record<string, EvalDef>> {
  checkOptions("loadHarborTasks", options, {
    passMark,
    env: anyTexts,
    allowHosts: hostList,
    unsupported: oneOf("refuse", "skip"),
  });
  return readingApart(async () => {
    const tasks: [string, EvalDef][] = [];
    for (const folder of taskFolders(resolve(path))) tasks.push([basename(folder), await loadTask(folder, options)]);
    return Object.fromEntries(tasks);
  });
}

/** A folder with only part of a task is among them, so that it is reported and not passed over. */
function taskFolders(root: string): string[] {
  requireFolder(root);
  const names = namesIn(root);
  if (names.includes("task.toml")) return [root];
  const children = names.filter((name) => !name.startsWith(".")).map((name) => join(root, name));
  const folders = children.filter((child) => namesIn(child).some((name) => TASK_ENTRIES.includes(name.toLowerCase())));
  if (folders.length > 0) return folders;
  const remedy = "Name a folder with a task.toml, or the folder directly above such folders.";
  throw new UsageError(`there is no Harbor task in ${projectPath(root) || "."}`, remedy);
}

async function loadTask(folder: string, options: HarborOptions): Promise<EvalDef> {
  try {
    return await evalOf(folder, options);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return unrunnable({ refusals: [error.message], warnings: [error.message], skips: options.unsupported === "skip" });
  }
}

async function evalOf(folder: string, options: HarborOptions): Promise<EvalDef> {
  const file = projectPath(join(folder, "task.toml"));
  const { settings, unknownKeys } = readSettings(file);
  const translator = new Translator(options);
  const task = await translateTask(folder, settings, translator);
  const skips = options.unsupported === "skip";
  const about = describe(settings);
  if (translator.refusals.size > 0) return unrunnable({ refusals: [...translator.refusals], skips }, about);

  const { environment, equipment, agentUser, startLimitMs, steps } = task;
  // Only `check` runs the solution, so a variable that it lacks must not stop other runs.
  const solutionEnv = (): Record<string, string> => {
    const env = translator.variables("solution.env", settings.solution?.env);
    if (translator.refusals.size > 0) throw new Error([...translator.refusals].join("; "));
    return env;
  };
  const definition = {
    ...about,
    ...trialOf(task, options.passMark ?? 1, solutionEnv),
    environment,
    timeoutMs: Math.min(timeoutOf(task), MAX_TIMEOUT_MS),
    // These may hold the host's variables, which no file shows.
    metadata: {
      ...about.metadata,
      settings: hashValue(
        redactDeep([
          equipment,
          steps.map(({ verifier }) => [verifier.env, verifier.separate?.environment.env]),
          ...(options.allowHosts ?? []),
        ]),
      ),
    },
  };
  return withTranslation(dependingOn(definition, task.inputs), {
    skips,
    equipment,
    agentUser,
    startLimitMs,
    gradesMachine: true,
    readsAgentOutput: true,
    environments: steps.flatMap(({ verifier }) => verifier.separate?.environment ?? []),
    warnings: [
      ...unknownKeys.map((key) => `a task.toml has the unknown key "${key}", which is ignored`),
      ...namesIn(join(folder, "environment"))
        .filter((name) => /^(docker-)?compose\.ya?ml$/.test(name) && name !== COMPOSE_FILE)
        .map((name) => `a task has ${name}, which is only data: Harbor runs no Compose file but ${COMPOSE_FILE}`),
    ],
  });
}

function describe({ task = {}, metadata = {} }: Settings): Pick<EvalDef, "description" | "tags" | "metadata"> {
  const tags = [metadata.tags, metadata.category, metadata.difficulty, task.keywords].flat();
  return {
    description: stringOf(task.description) || stringOf(task.name),
    tags: [...new Set(tags.flatMap((tag) => stringOf(tag) || []))],
    metadata,
  };
}
