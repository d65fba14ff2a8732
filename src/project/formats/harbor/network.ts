import { isHostPattern } from "../../../sandbox/environment.ts";
import type { Environment } from "../../../sandbox/provider.ts";
import type { Translator } from "./environment.ts";
import type { EnvironmentSettings } from "./settings.ts";

/** What a phase may reach. An empty list is no network. */
export type Hosts = readonly string[];

export const ANY_HOST: Hosts = ["*"];

type Table = Pick<EnvironmentSettings, "network_mode" | "allowed_hosts" | "allow_internet">;

/** The hosts according to the first table that has a network setting. Undefined if none has. */
export function hostsOf(key: string, tables: (Table | undefined)[], translator: Translator): Hosts | undefined {
  for (const { network_mode: mode, allowed_hosts: hosts, allow_internet: isAllowed } of tables.map(
    (each) => each ?? {},
  )) {
    const wrong = hosts?.find((host) => !isHostPattern(host));
    if (wrong !== undefined)
      translator.refuse(`${key}.allowed_hosts`, `"${wrong}" is not a host, an address or a range`);
    if (hosts?.length && mode !== "allowlist")
      translator.refuse(`${key}.allowed_hosts`, 'it needs network_mode = "allowlist"');
    if (mode) return mode === "public" ? ANY_HOST : mode === "allowlist" ? (hosts ?? []) : [];
    if (!hosts && isAllowed !== undefined) return isAllowed ? ANY_HOST : [];
  }
  return undefined;
}

export function networkFor(hosts: Hosts): Environment["network"] {
  return hosts === ANY_HOST ? undefined : hosts.length === 0 ? "none" : { allow: [...hosts] };
}

/**
 * The network that the container starts with. If the phases differ, it is an allow-list, since only that can be changed
 * later.
 */
export function sharedNetwork(atStart: Hosts, phases: Hosts[]): Environment["network"] {
  const [first = atStart] = phases;
  const isSame = (hosts: Hosts): boolean => String(hosts) === String(first);
  const isFixed = phases.every(isSame) && (isSame(atStart) || typeof networkFor(first) !== "object");
  return isFixed ? networkFor(first) : { allow: [...atStart] };
}
