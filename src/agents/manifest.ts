import type { Sandbox } from "../sandbox/sandbox.ts";

export const AGENT_SETUP_MANIFEST_PATH = "__niceeval__/agent-setup.json";

/** A server that the agent starts in the sandbox, and talks to over stdio. */
export interface McpServer {
  name: string;
  command: string;
  args?: string[];
  env?: Record<string, string>;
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
  mcpServers?: Omit<McpServer, "env">[];
  nativeConfigFile?: { agent: string; path: string; sha256: string };
}

export function withoutSecrets(servers: readonly McpServer[] | undefined): AgentSetupManifest["mcpServers"] {
  return servers?.map(({ name, command, args }) => ({ name, command, args }));
}

export async function writeAgentSetup(sandbox: Sandbox, manifest: AgentSetupManifest): Promise<void> {
  await sandbox.writeFiles({ [AGENT_SETUP_MANIFEST_PATH]: `${JSON.stringify(manifest, null, 2)}\n` });
}
