import { resolve } from "node:path";
import { projectPath } from "../core/location.ts";
import { namesCredential, redact } from "../core/redact.ts";
import { isHttpUrl } from "../core/rules.ts";
import type { Agent } from "./agent.ts";
import type { SkillSpec } from "./skills.ts";

export interface AgentIdentity {
  /** Plain data, with no credential, no function and no path of the checkout. */
  options?: unknown;
  /** The origin that the agent is known to reach. An address that is no HTTP URL is given whole. */
  address?: string;
}

/** A symbol survives `{ ...agent }`, and is no key that validation could take for a mistake. */
const IDENTITY = Symbol.for("niceeval.agent-identity");

type Identified = Agent & { [IDENTITY]?: () => { options: object; address?: string } };

/** `resolved` is called on use, since variables may be set after the adapter is made. */
export function identified(agent: Agent, resolved: Identified[typeof IDENTITY]): Agent {
  return Object.assign(agent, { [IDENTITY]: resolved });
}

/** What a built-in adapter's results depend on, beyond its name and version. Empty for any other agent. */
export function identityOf(agent: Identified): AgentIdentity {
  const { options, address } = agent[IDENTITY]?.() ?? {};
  if (!options) return {};
  const own = { ...options, name: undefined, version: undefined, apiKeyEnv: undefined };
  return {
    options: JSON.parse(JSON.stringify(own, portable)),
    ...(address && { address: isHttpUrl(address) ? new URL(address).origin : portableText(address) }),
  };
}

/** For an option that names a file of the host, which may lie above the project. */
export function hostPath(path: string | undefined): string | undefined {
  return path && projectPath(resolve(path));
}

export function withHostPaths(skills: SkillSpec[] | undefined): unknown {
  return skills?.map((skill) => (skill.kind === "local" ? { ...skill, path: hostPath(skill.path) } : skill));
}

/** A credential is left out rather than masked, so that a machine without it has the same identity. */
function portable(this: unknown, key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  const previous: unknown = Array.isArray(this) && this[Number(key) - 1];
  const name = typeof previous === "string" && /^--[\w-]+$/.test(previous) ? previous : key;
  return namesCredential(name) ? undefined : portableText(value);
}

function portableText(text: string): string {
  // As in `https://host/v1?key=…` and `--token=…`. In prose, such words are what the agent is told.
  const withoutValues = /\s/.test(text)
    ? text
    : text.replace(/(?<=^|[?&])([\w-]+)=[^&]*/g, (pair, name: string) => (namesCredential(name) ? name : pair));
  const withoutLogins = withoutValues.replace(/:\/\/[^\s/?#]*@/g, "://");
  // A name that only starts like the project's folder, as `/apple` does with `/app`, is another.
  const root = new RegExp(`(?<![\\w.-])${process.cwd().replace(/\W/g, "\\$&")}(?![\\w.-])`, "g");
  return redact(withoutLogins.replace(root, "."));
}
