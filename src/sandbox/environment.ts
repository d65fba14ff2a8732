import { isIP } from "node:net";
import { isRecord } from "../core/json.ts";
import type { ServiceLog } from "../core/result.ts";
import { either, oneOf, rule } from "../core/rules.ts";
import type { Environment } from "./provider.ts";

export const platform = rule(
  'a platform such as "linux/amd64"',
  (value) => typeof value === "string" && /^linux(\/\w+){1,2}$/.test(value),
);

/** A name, `*.suffix`, `*`, an address or a range, and for all but IPv6 perhaps a port. */
export function isHostPattern(pattern: unknown): boolean {
  if (typeof pattern !== "string") return false;
  const [, address = "", bits = "0"] =
    /^([^/]*)(?:\/(\d{1,3}))?$/.exec(pattern.replace(/^([^:]*):\d{1,5}$/, "$1")) ?? [];
  if (isIP(address)) return Number(bits) <= (isIP(address) === 4 ? 32 : 128);
  return /^(\*|(\*\.)?[\w-]+(\.[\w-]+)*\.?)(:\d{1,5})?$/.test(pattern);
}

export const hostList = rule(
  'a list of hosts without a scheme or path, as in ["api.anthropic.com", "*.pypi.org", "10.1.0.0/16"]',
  (value) => Array.isArray(value) && value.every(isHostPattern),
);

export const network = either(
  oneOf("none", "default"),
  rule(
    `{ allow } with ${hostList.expected}`,
    (value) => isRecord(value) && Object.keys(value).length === 1 && hostList.accepts(value.allow),
  ),
);

/**
 * What a foreign task asks of its sandbox, beyond what an eval's author can. With it, the image's entry point and
 * health check run.
 */
export interface TaskSetting {
  /** Its Compose file may use no file outside this. */
  folder: string;
  /** All that `${NAME}` stands for in its Compose file. */
  variables: Record<string, string>;
  /**
   * Folders that side services may share with the agent's service. Each key is a path on the host, and its value the
   * path in the container.
   */
  sharedFolders: Record<string, string>;
}

const TASK = Symbol("task");

type OfTask = Environment & { [TASK]?: TaskSetting };

export function withTaskSetting(environment: Environment, setting: TaskSetting): OfTask {
  return { ...environment, [TASK]: setting };
}

export function taskSettingOf(environment: OfTask): TaskSetting | undefined {
  return environment[TASK];
}

/** A service that has done its job and ended, such as a migration, has not failed. */
export function hasFailed({ state }: ServiceLog): boolean {
  return state !== "running" && state !== "finished";
}
