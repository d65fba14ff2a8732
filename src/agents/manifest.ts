import { namesCredential, redact, registerSecret, registerSecretHeaders, registerSecretsIn } from "../core/redact.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

export const AGENT_SETUP_MANIFEST_PATH = "__niceeval__/agent-setup.json";

/** A server that the agent starts in the sandbox, and talks to over stdio. */
export interface McpServer {
  name: string;
  command: string;
  args?: string[];
  env?: Record<string, string | undefined>;
}

/** A server that the agent reaches over HTTP. */
export interface RemoteMcpServer {
  name: string;
  type: "sse" | "http";
  url: string;
  headers?: Record<string, string>;
}

/** Such a server in an agent's options. The address is as the sandbox sees it. */
export interface McpServerByUrl extends Omit<RemoteMcpServer, "type"> {
  /** Default: `http`, which is streamable HTTP. */
  type?: RemoteMcpServer["type"];
}

export type AgentSetupSkill =
  | { kind: "local"; name: string; path: string; sha256: string }
  | { kind: "repo"; source: string; ref?: string; commit?: string; skills: string[] };

/** What setup installed. It holds no secret. */
export interface AgentSetupManifest {
  cli?: { command: string; requestedVersion: string; version: string };
  skills: AgentSetupSkill[];
  nativePlugins?: {
    agent: string;
    marketplace: { name: string; source: string; ref?: string };
    name: string;
    resolvedVersion?: string;
  }[];
  mcpServers?: (Omit<McpServer, "env"> | Omit<RemoteMcpServer, "headers">)[];
  nativeConfigFile?: { agent: string; path: string; sha256: string };
  pythonPlugins?: { package: string }[];
}

export function withoutSecrets(servers: readonly (McpServer | RemoteMcpServer)[]): AgentSetupManifest["mcpServers"] {
  if (servers.length === 0) return undefined;
  return servers.map(({ name, ...server }) =>
    "url" in server
      ? { name, type: server.type, url: redact(server.url) }
      : { name, command: server.command, args: server.args },
  );
}

export function registerSecretsOf(servers: readonly (McpServer | McpServerByUrl)[] = []): void {
  for (const server of servers) {
    if (!("url" in server)) registerSecretsIn(server.env ?? {});
    else {
      registerSecretHeaders(server.headers);
      for (const [name, value] of new URL(server.url).searchParams) if (namesCredential(name)) registerSecret(value);
    }
  }
}

/** The experiment's servers, and the task's, which win a name that both use. */
export function serversOf(
  options: { mcpServers?: (McpServer | McpServerByUrl)[] },
  { task }: { task?: { mcpServers: (McpServer | RemoteMcpServer)[] } },
): (McpServer | RemoteMcpServer)[] {
  const own = (options.mcpServers ?? []).map((server) =>
    "url" in server ? { ...server, type: server.type ?? "http" } : server,
  );
  const all = [...own, ...(task?.mcpServers ?? [])];
  return [...new Map(all.map((server) => [server.name, server])).values()];
}

export async function writeAgentSetup(sandbox: Sandbox, manifest: AgentSetupManifest): Promise<void> {
  await sandbox.writeFiles({ [AGENT_SETUP_MANIFEST_PATH]: `${JSON.stringify(manifest, null, 2)}\n` });
}
