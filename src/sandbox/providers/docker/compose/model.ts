import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { UsageError } from "../../../../core/errors.ts";
import { projectPath } from "../../../../core/location.ts";
import { clip } from "../../../../core/text.ts";
import { fieldsOf, itemsOf, parseJson, stringOf, type Fields } from "../../../../core/wire.ts";
import type { TaskSetting } from "../../../environment.ts";
import { hasPlugin, runProgram } from "../cli.ts";

/** A Compose file as Compose has read it: merged, with its variables filled in, and with absolute paths. */
export interface ComposeModel {
  /** From the project's root. */
  file: string;
  /** The files that it may use are under this folder. */
  root: string;
  /** For every call of Compose on it. */
  env: NodeJS.ProcessEnv;
  services: Record<string, Fields>;
  networks: Record<string, Fields>;
  volumes: Record<string, Fields>;
  secrets: Record<string, Fields>;
  configs: Record<string, Fields>;
  /** Their content is already among the services' variables. */
  envFiles: string[];
}

/** What the CLI needs to find its plugins and its engine. */
const CLI_VARIABLES = /^(PATH|HOME|XDG_RUNTIME_DIR|SSH_AUTH_SOCK|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY))$/;

/** Needs the CLI, but no engine. A foreign task sees only its own variables. */
export async function readModel(path: string, task: TaskSetting | undefined): Promise<ComposeModel> {
  const file = projectPath(path);
  if (!existsSync(path)) throw new UsageError(`there is no Compose file ${file}. The path is from the project's root`);
  if (!(await hasPlugin("compose"))) throw new UsageError(`${file} needs \`docker compose\`, which is not installed`);
  const forCli = Object.entries(process.env).filter(([name]) => CLI_VARIABLES.test(name));
  const env = task ? { ...task.variables, ...Object.fromEntries(forCli) } : { ...process.env };
  const read = async (...flags: string[]): Promise<Fields> => {
    const args = ["compose", "--project-name=niceeval", `--project-directory=${dirname(path)}`, `--file=${path}`];
    const outcome = await runProgram("docker", [...args, "config", "--format=json", "--no-consistency", ...flags], {
      env,
    });
    if (outcome.succeeded) return fieldsOf(parseJson(outcome.stdout.replaceAll("$$", "$")));
    const complaint = outcome.stderr.filter((line) => !line.includes("level=warning")).join(" ");
    throw new UsageError(`Compose cannot read ${file}: ${clip(complaint.replaceAll(path, file), 500)}`);
  };
  const [model, written] = await Promise.all([read(), read("--no-interpolate")]);
  const services = tableOf(model.services);
  return {
    file,
    root: task?.folder ?? process.cwd(),
    env,
    services,
    networks: { default: {}, ...tableOf(model.networks) },
    volumes: tableOf(model.volumes),
    secrets: tableOf(model.secrets),
    configs: tableOf(model.configs),
    envFiles: Object.keys(services).flatMap((name) =>
      [tableOf(written.services)[name]?.env_file].flat().flatMap((each) => stringOf(fieldsOf(each).path ?? each) ?? []),
    ),
  };
}

/** Compose reads it from stdin, and would fill in variables again. */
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
