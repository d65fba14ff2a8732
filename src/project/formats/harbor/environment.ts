import type { TaskEquipment } from "../../../agents/agent.ts";
import { definedValues } from "../../../core/collections.ts";
import { registerSecretsIn } from "../../../core/redact.ts";
import type { Environment } from "../../../sandbox/provider.ts";
import type { HarborOptions } from "../loaders.ts";
import type { EnvironmentSettings, Variables } from "./settings.ts";

const MB_PER_UNIT: Record<string, number> = { G: 1024, M: 1, K: 1 / 1024 };

/** Translates the tables of one task.toml, and collects the reasons why the task cannot run, each with its key. */
export class Translator {
  readonly refusals = new Set<string>();
  /** What the agent may reach, whatever its task says. */
  readonly agentHosts: readonly string[];
  readonly #allowedNames: readonly string[];

  constructor({ env = [], allowHosts = [] }: HarborOptions) {
    this.#allowedNames = env;
    this.agentHosts = allowHosts;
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

  listedVariables(): Record<string, string> {
    const listed = definedValues(Object.fromEntries(this.#allowedNames.map((name) => [name, process.env[name]])));
    registerSecretsIn(listed);
    return listed;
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

  #megabytes(key: string, older: string | undefined, megabytes: number | undefined): number | undefined {
    if (older === undefined) return megabytes;
    const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([GMK])(?:I?B)?$/.exec(older.trim().toUpperCase()) ?? [];
    const size = Math.floor(Number(amount) * (MB_PER_UNIT[unit] ?? Number.NaN));
    if (Number.isNaN(size)) return this.refuse(key, `"${older}" is not a size such as "2G" or "512M"`);
    return (megabytes ?? size) === size ? size : this.refuse(key, `"${older}" disagrees with ${key}_mb = ${megabytes}`);
  }
}
