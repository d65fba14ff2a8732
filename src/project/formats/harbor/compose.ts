import { basename, dirname, join } from "node:path";
import { isRecord } from "../../../core/json.ts";
import { projectPath } from "../../../core/location.ts";
import { fieldsOf, stringOf, type Fields } from "../../../core/wire.ts";
import { withTaskSetting } from "../../../sandbox/environment.ts";
import type { Environment } from "../../../sandbox/provider.ts";
import { parseYamlDocument } from "../data/documents.ts";
import { namesIn } from "../folders.ts";
import { readText } from "../text-file.ts";
import type { Translator } from "./environment.ts";
import type { EnvironmentSettings, Variables } from "./settings.ts";

/** Harbor reads no other name. Any other YAML file is data. */
export const COMPOSE_FILE = "docker-compose.yaml";

const LOG_FOLDERS = { VERIFIER_LOGS: "/logs/verifier", AGENT_LOGS: "/logs/agent", ARTIFACTS: "/logs/artifacts" };
const HARBOR_VARIABLE = /\$\{?(CONTEXT_DIR|(MAIN|PREBUILT)_IMAGE_NAME|CPUS|MEMORY|(HOST|ENV)_\w+_PATH)\b/;
/** A variable with no fallback. `$$` is a dollar sign. */
const NEEDED_VARIABLE = /\$(?:\$|(\w+)|\{(\w+)(?:\}|:?\?))/g;
/** Keys of `main` that task.toml could have said, or that change nothing. */
const PLAIN_KEYS = new Set(["image", "build", "working_dir", "environment", "tty", "stdin_open", "container_name"]);

/** The environment that a folder and its table in task.toml describe. It has no image if neither names one. */
export async function environmentOf(
  key: string,
  context: string,
  written: EnvironmentSettings,
  translator: Translator,
): Promise<Environment> {
  const names = namesIn(context);
  const path = projectPath(join(context, COMPOSE_FILE));
  const file = names.includes(COMPOSE_FILE) ? fieldsOf((await parseYamlDocument(path, readText(path))).value) : {};
  // An included file is filled in from an env file of the task's choice, which Compose does not name to us afterwards.
  if (file.include)
    translator.refuse(COMPOSE_FILE, "include is not supported, since it can read files outside the task");
  const main = fieldsOf(fieldsOf(file.services).main);
  const isPlain = needsNoCompose(file, written.env ?? {});
  const added = isPlain ? { workdir: stringOf(main.working_dir), env: variablesOf(main.environment) } : {};
  const table = { ...written, workdir: written.workdir ?? added.workdir, env: { ...added.env, ...written.env } };
  const dockerfile = names.includes("Dockerfile") ? { path: join(context, "Dockerfile"), context } : undefined;
  // On a `main` that is built, `image` only names the result.
  const named = main.build || (dockerfile && !written.docker_image) ? undefined : stringOf(main.image);
  const image = named === undefined || named.includes("$") ? written.docker_image : named;
  const environment = translator.environment(key, table, image ? { image } : { dockerfile });
  const setting = settingOf(context, environment, translator);
  if (isPlain) return withTaskSetting(environment, setting);
  for (const [, bare, name = bare] of JSON.stringify(file).matchAll(NEEDED_VARIABLE))
    if (name && !(name in setting.variables) && process.env[name])
      translator.variables(COMPOSE_FILE, { [name]: `\${${name}}` });
  return withTaskSetting({ ...environment, compose: path }, setting);
}

/** Whether the file only restates `main`. Its task then also runs where Compose is not installed. */
function needsNoCompose({ services, ...others }: Fields, taskVariables: Variables): boolean {
  const { main, ...sideServices } = fieldsOf(services);
  const { command = "sleep infinity", build, ...rest } = fieldsOf(main);
  return (
    Object.keys({ ...sideServices, ...others }).every((key) => key === "version" && !(key in sideServices)) &&
    Object.keys(rest).every((key) => PLAIN_KEYS.has(key)) &&
    /^(sh -c )?"?(sleep infinity|tail -f \/dev\/null)"?$/.test([command].flat().join(" ")) &&
    isOwnFolder(build) &&
    usesOnlyHostVariables(JSON.stringify(rest), taskVariables)
  );
}

/** Without Compose, a `$` is understood only as in task.toml: in `${NAME}` or `${NAME:-fallback}`, for a name of the host. */
function usesOnlyHostVariables(text: string, taskVariables: Variables): boolean {
  const names = [...text.matchAll(/\$(?:\{(\w+)(?::-[^}]*)?\})?/g)].map(([, name]) => name);
  return !HARBOR_VARIABLE.test(text) && names.every((name) => name !== undefined && !(name in taskVariables));
}

function isOwnFolder(build: unknown): boolean {
  const { context = ".", dockerfile = "Dockerfile", ...rest } = isRecord(build) ? build : { context: build };
  return (
    [".", "./", "${CONTEXT_DIR}"].includes(String(context)) &&
    dockerfile === "Dockerfile" &&
    Object.keys(rest).length === 0
  );
}

/** A variable that is listed without a value takes the host's value. */
function variablesOf(environment: unknown): Variables {
  const pairs: unknown[][] = Array.isArray(environment)
    ? environment.map((item) => String(item).split(/=(.*)/s))
    : Object.entries(fieldsOf(environment));
  return Object.fromEntries(
    pairs.map(([name, value]) => [
      name,
      stringOf(value) ?? (value === undefined || value === null ? `\${${String(name)}:-}` : JSON.stringify(value)),
    ]),
  );
}

/** The `HOST_x_PATH` folders do not exist on the host. Each attempt gets a volume in their place. */
function settingOf(
  context: string,
  { image, cpus, memoryMb, env }: Environment,
  translator: Translator,
): Parameters<typeof withTaskSetting>[1] {
  const folder = dirname(context);
  const logs = Object.entries(LOG_FOLDERS).map(([name, inside]) => ({
    name,
    inside,
    onHost: join(folder, ".niceeval", inside),
  }));
  const variables = {
    ...translator.listedVariables(),
    ...env,
    CONTEXT_DIR: context,
    MAIN_IMAGE_NAME: `hb__${basename(folder)
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")}`,
    ...(image && { PREBUILT_IMAGE_NAME: image }),
    ...(cpus && { CPUS: String(cpus) }),
    ...(memoryMb && { MEMORY: `${memoryMb}M` }),
    ...Object.fromEntries(logs.map(({ name, onHost }) => [`HOST_${name}_PATH`, onHost])),
    ...Object.fromEntries(logs.map(({ name, inside }) => [`ENV_${name}_PATH`, inside])),
  };
  return { folder, variables, sharedFolders: Object.fromEntries(logs.map(({ onHost, inside }) => [onHost, inside])) };
}
