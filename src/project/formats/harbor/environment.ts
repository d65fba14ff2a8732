import { join } from "node:path";
import type { TaskEquipment } from "../../../agents/agent.ts";
import { isRecord } from "../../../core/json.ts";
import { projectPath } from "../../../core/location.ts";
import { registerSecretsIn } from "../../../core/redact.ts";
import { fieldsOf, stringOf } from "../../../core/wire.ts";
import type { Environment } from "../../../sandbox/provider.ts";
import { parseYamlDocument } from "../data/documents.ts";
import { readText } from "../text-file.ts";
import type { EnvironmentSettings, Variables } from "./settings.ts";

export const COMPOSE_FILES = ["docker-compose.yaml", "docker-compose.yml"];

/** Keys of the service `main` that mean nothing here, as its command is replaced. */
const IDLE_COMPOSE_KEYS = ["command", "tty", "stdin_open", "container_name", "init"];

const MB_PER_UNIT: Record<string, number> = { G: 1024, M: 1, K: 1 / 1024 };

/** Collects all that keeps one task from running, each by its key. */
export class Translator {
  readonly refusals = new Set<string>();
  readonly #allowedNames: readonly string[];

  constructor(allowedNames: readonly string[]) {
    this.#allowedNames = allowedNames;
  }

  refuse(key: string, why: string): undefined {
    this.refusals.add(`${key}: ${why}`);
  }

  /** Fills `${NAME}` and `${NAME:-fallback}`. A name that the user has not listed counts as unset. */
  variables(key: string, variables: Variables = {}): Record<string, string> {
    const fill = (target: string, text: string): string =>
      text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_all, name: string, fallback: string | undefined) => {
        const isListed = this.#allowedNames.includes(name);
        const value = isListed ? process.env[name] : undefined;
        registerSecretsIn({ [name]: value });
        const why = isListed ? "is not set" : `it gets only if you list it, as in { env: ["${name}"] }`;
        return (
          (value || (fallback ?? value)) ??
          this.refuse(`${key}.${target}`, `needs the host's ${name}, which ${why}`) ??
          ""
        );
      });
    return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, fill(name, String(value))]));
  }

  /** Undefined where the table does not say. */
  isOffline(
    key: string,
    table: Pick<EnvironmentSettings, "network_mode" | "allowed_hosts" | "allow_internet"> = {},
  ): boolean | undefined {
    const { network_mode: mode, allowed_hosts: hosts, allow_internet: isAllowed } = table;
    if (hosts?.length) return this.refuse(`${key}.allowed_hosts`, 'network_mode "allowlist" is not supported');
    if (mode) return mode !== "public";
    return hosts || isAllowed === undefined ? undefined : !isAllowed;
  }

  /** Without the network, which the agent's and the verifier's tables may override. */
  environment(key: string, table: EnvironmentSettings, source: Pick<Environment, "image" | "dockerfile">): Environment {
    if (table.os === "windows") this.refuse(`${key}.os`, "Windows is not supported");
    if (table.tpu !== undefined) this.refuse(`${key}.tpu`, "TPUs are not supported");
    if (table.gpus && table.gpu_types?.length) this.refuse(`${key}.gpu_types`, "choosing among gpus is not supported");
    this.#megabytes(`${key}.storage`, table.storage, table.storage_mb);
    return {
      ...source,
      workdir: table.workdir,
      cpus: table.cpus || undefined,
      memoryMb: this.#megabytes(`${key}.memory`, table.memory, table.memory_mb) || undefined,
      gpus: table.gpus || undefined,
      env: this.variables(`${key}.env`, table.env),
    };
  }

  equipment({ mcp_servers: servers = [], skills_dir: skillsDir }: EnvironmentSettings): TaskEquipment {
    const mcpServers = servers.flatMap(
      ({ name, transport = "sse", url, command, args, headers }): TaskEquipment["mcpServers"] => {
        const key = `environment.mcp_servers.${name}`;
        if (transport === "stdio" && command) return [{ name, command, args: [...(args ?? [])] }];
        if (transport === "stdio" || !url)
          return this.refuse(key, `"${transport}" needs a ${transport === "stdio" ? "command" : "url"}`) ?? [];
        const filled = this.variables(`${key}.headers`, headers);
        return [{ name, url, type: transport === "sse" ? "sse" : "http", headers: filled }];
      },
    );
    return { mcpServers, skillsDir };
  }

  /** What a Compose file adds to the service `main`, as if task.toml had said it. */
  async compose(folder: string, name: string): Promise<EnvironmentSettings> {
    const path = projectPath(join(folder, name));
    const { value } = await parseYamlDocument(path, readText(path));
    const { main, ...others } = fieldsOf(fieldsOf(value).services);
    const { image, working_dir: workdir, environment, build, ...rest } = fieldsOf(main);
    for (const service of Object.keys(others))
      this.refuse(name, `the Compose side service "${service}" is not supported`);
    const keys = [...Object.keys(rest), ...(isOwnFolder(build) ? [] : ["build"])];
    for (const key of keys.filter((each) => !IDLE_COMPOSE_KEYS.includes(each)))
      this.refuse(name, `services.main.${key} is not supported`);
    if (fieldsOf(value).networks || fieldsOf(value).include)
      this.refuse(name, "networks and include are not supported");
    return {
      docker_image: build ? undefined : stringOf(image),
      workdir: stringOf(workdir),
      env: composeVariables(environment),
    };
  }

  #megabytes(key: string, older: string | undefined, megabytes: number | undefined): number | undefined {
    if (older === undefined) return megabytes;
    const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([GMK])(?:I?B)?$/.exec(older.trim().toUpperCase()) ?? [];
    const size = Math.floor(Number(amount) * (MB_PER_UNIT[unit] ?? Number.NaN));
    if (Number.isNaN(size)) return this.refuse(key, `"${older}" is not a size such as "2G" or "512M"`);
    return (megabytes ?? size) === size ? size : this.refuse(key, `"${older}" disagrees with ${key}_mb = ${megabytes}`);
  }
}

function isOwnFolder(build: unknown): boolean {
  const { context = ".", dockerfile = "Dockerfile", ...rest } = isRecord(build) ? build : { context: build };
  return (
    [".", "./", "${CONTEXT_DIR}"].includes(String(context)) &&
    dockerfile === "Dockerfile" &&
    Object.keys(rest).length === 0
  );
}

/** A name with no value takes the host's. */
function composeVariables(environment: unknown): Variables {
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
