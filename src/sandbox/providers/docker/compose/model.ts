import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { UsageError } from "../../../../core/errors.ts";
import { projectPath } from "../../../../core/location.ts";
import { clip } from "../../../../core/text.ts";
import { fieldsOf, itemsOf, parseJson, stringOf, type Fields } from "../../../../core/wire.ts";
import type { TaskSetting } from "../../../environment.ts";
import { hasPlugin, runProgram } from "../cli.ts";
import { cliEnvFor, withEnvFile, withPrefixedVariables } from "./task-variables.ts";

/** A Compose file as Compose has read it: merged, with its variables filled in, and with absolute paths. */
export interface ComposeModel {
  /** From the project's root. */
  file: string;
  /** The files that it may use are under this folder. */
  root: string;
  /** The environment for every call of Compose on this file. */
  env: NodeJS.ProcessEnv;
  services: Record<string, Fields>;
  networks: Record<string, Fields>;
  volumes: Record<string, Fields>;
  secrets: Record<string, Fields>;
  configs: Record<string, Fields>;
  /** Listed only so that their paths can be checked. Compose has already put their content into the services. */
  envFiles: string[];
}

/**
 * For a call that is given a document on stdin. Compose would otherwise read the project's `.env`, and fill in from it each
 * variable that the document names without a value.
 */
export const FROM_STDIN = ["--file=-", `--env-file=${devNull}`];

/** Needs the CLI, but no engine. A foreign task sees only its own variables. */
export async function readModel(path: string, task: TaskSetting | undefined): Promise<ComposeModel> {
  const file = projectPath(path);
  if (!existsSync(path)) throw new UsageError(`there is no Compose file ${file}. The path is from the project's root`);
  if (!(await hasPlugin("compose"))) throw new UsageError(`${file} needs \`docker compose\`, which is not installed`);
  const env = task ? cliEnvFor(task.variables) : { ...process.env };
  // Once it is given an env file, Compose no longer looks for `.env` by itself.
  const taskEnvFiles = task ? [join(dirname(path), ".env")].filter((each) => existsSync(each)) : [];
  const [model, uninterpolated] = await (task
    ? withEnvFile(task.variables, (envFile) => readConfigs(path, env, [...taskEnvFiles, envFile]))
    : readConfigs(path, env, []));
  const services = tableOf(model.services);
  const [secrets, configs] = [tableOf(model.secrets), tableOf(model.configs)];
  const envFilesOf = (service: string): string[] =>
    [tableOf(uninterpolated.services)[service]?.env_file]
      .flat()
      .flatMap((each) => stringOf(fieldsOf(each).path ?? each) ?? []);
  return {
    file,
    root: task?.folder ?? process.cwd(),
    env,
    services,
    networks: { default: {}, ...tableOf(model.networks) },
    volumes: tableOf(model.volumes),
    secrets: task ? withPrefixedVariables(secrets) : secrets,
    configs: task ? withPrefixedVariables(configs) : configs,
    envFiles: [...taskEnvFiles, ...Object.keys(services).flatMap(envFilesOf)],
  };
}

/** The file with its variables filled in, and without. Only the second still names the services' env files. */
function readConfigs(path: string, env: NodeJS.ProcessEnv, envFiles: string[]): Promise<[Fields, Fields]> {
  const file = projectPath(path);
  const args = [
    "compose",
    "--project-name=niceeval",
    `--project-directory=${dirname(path)}`,
    `--file=${path}`,
    ...envFiles.map((each) => `--env-file=${each}`),
    "config",
    "--format=json",
    "--no-consistency",
  ];
  const read = async (...flags: string[]): Promise<Fields> => {
    const outcome = await runProgram("docker", [...args, ...flags], { env });
    if (outcome.succeeded) return fieldsOf(parseJson(outcome.stdout.replaceAll("$$", "$")));
    const complaint = outcome.stderr.filter((line) => !line.includes("level=warning")).join(" ");
    throw new UsageError(`Compose cannot read ${file}: ${clip(complaint.replaceAll(path, file), 500)}`);
  };
  return Promise.all([read(), read("--no-interpolate")]);
}

/** The document as text for Compose's stdin. Each `$` is escaped, or Compose would fill in variables a second time. */
export function composeText(document: object): string {
  return JSON.stringify(document).replaceAll("$", () => "$$");
}

export function tableOf(value: unknown): Record<string, Fields> {
  return Object.fromEntries(Object.entries(fieldsOf(value)).map(([name, each]) => [name, fieldsOf(each)]));
}

export function wordsOf(value: unknown): string[] | undefined {
  return Array.isArray(value) ? value.map(String) : undefined;
}

export function bindsOf(service: Fields): { source: string; target: string; isReadOnly: boolean }[] {
  return itemsOf(service.volumes)
    .filter(({ type }) => type === "bind")
    .map((each) => ({ source: String(each.source), target: String(each.target), isReadOnly: each.read_only === true }));
}

/** The files behind its secrets and configs. */
export function declaredFilesOf({ secrets, configs }: ComposeModel): string[] {
  return [...Object.values(secrets), ...Object.values(configs)].flatMap(({ file }) => stringOf(file) ?? []);
}
