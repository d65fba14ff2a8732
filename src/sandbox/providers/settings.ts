import { definedValues } from "../../core/collections.ts";
import { redactDeep, registerSecretsIn } from "../../core/redact.ts";
import type { Environment } from "../provider.ts";

type Env = Readonly<Record<string, string | undefined>>;

/** The user and the workdir in a container, unless its eval names others. */
export const DEFAULT_PLACE = { user: "1000:1000", workdir: "/home/sandbox/workspace" };

/** The variables of every command: the spec's, then the eval's. */
export function sandboxEnv(own: Env | undefined, environment: Environment | undefined): Record<string, string> {
  const env = definedValues({ ...own, ...environment?.env });
  registerSecretsIn(env);
  return env;
}

/** Without secrets' values, so that a new key reruns nothing. */
export function envIdentity(own: Env | undefined, environment: Environment | undefined): Record<string, string> {
  return redactDeep(sandboxEnv(own, environment));
}

/** The keys that an environment sets, other than those that a provider honours. No GPU, or the default network, asks for nothing. */
export function keysBeyond(environment: Environment, honoured: (keyof Environment)[]): string[] {
  const asked = Object.entries(environment).filter(
    ([key, value]) => value !== undefined && value !== 0 && !(key === "network" && value === "default"),
  );
  const keys = asked.map(([key, value]) => (key === "network" && value !== "none" ? "network.allow" : key));
  return keys.filter((key) => !honoured.some((known) => known === key));
}

/** How long a sandbox lives if nobody ends it. */
export function lifetimeSeconds(timeoutMs: number): number {
  return Math.min(Math.ceil(Math.max((2 * timeoutMs) / 1000, 20 * 60)), 2 ** 31 - 1);
}

/** "none" if either the experiment or the eval says so. Allow-lists are left to the Docker provider. */
export function networkOf(own: Environment["network"], environment: Environment | undefined): string | undefined {
  const named = [own, environment?.network].filter((network) => typeof network === "string");
  return named.includes("none") ? "none" : named[0];
}

export function withoutUnset(values: Record<string, string | number | undefined>): Record<string, string | number> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])),
  );
}
