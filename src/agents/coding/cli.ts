import type { EvidenceCoverage } from "../../core/coverage.ts";
import type { Feedback } from "../../core/feedback.ts";
import type { Fields } from "../../core/wire.ts";
import type { Transcript } from "../../o11y/transcripts/transcript.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { AgentContext, AgentTracing, EquipmentKind, SpanMapper } from "../agent.ts";
import type { AgentSetupManifest, McpServer, McpServerByUrl, RemoteMcpServer } from "../manifest.ts";
import type { SkillSpec } from "../skills.ts";
import type { Credentials, SignIns } from "./credentials.ts";

export interface CodingAgentConfig {
  /** Default: the agent's usual environment variable. */
  apiKey?: string;
  baseUrl?: string;
  /** The version that runs, whatever the sandbox has. Default: the sandbox's own, or else the one that niceeval is tested with. */
  version?: string;
  mcpServers?: (McpServer | McpServerByUrl)[];
  skills?: SkillSpec[];
  /** The CLI's own settings file, relative to the project. */
  configFile?: string;
  /** More variables for the CLI. */
  env?: Record<string, string | undefined>;
  /** `false` turns the CLI's OpenTelemetry export off. */
  tracing?: boolean;
}

export interface PluginSpec {
  marketplace: { name: string; source: string; ref?: string };
  name: string;
}

export interface Invocation {
  args: string[];
  env: Record<string, string>;
  /** Unlike `env`, these win over the option `env`. */
  ownEnv?: Record<string, string>;
  /** For a CLI that does not take stdin and print JSON lines: a shell script that does, with the command as `"$@"`. */
  driver?: string;
  transcript: Transcript;
  /** Reads the CLI's log file into the transcript. It returns undefined while nothing suggests that the log holds news. */
  readLog?(): Promise<void> | undefined;
}

export interface SettingsFile {
  path: string;
  format: "json" | "toml";
  /** Keys that the experiment or the options decide, and so the user's file may not. */
  reserved: string[];
  /** The user's file is laid over these. */
  defaults(ctx: AgentContext, credentials: Credentials): Fields;
}

/** All that sets one coding agent apart from the others. */
export interface CodingCli {
  name: string;
  command: string;
  release: { package: string; version: string };
  /** For an experiment that names none. */
  model?: string;
  coverage: EvidenceCoverage;
  skillsDir: string;
  /** Default: all. */
  accepts?: readonly EquipmentKind[];
  signIns(model: string | undefined): SignIns;
  /** Throws a `UsageError` for a model that it could not be run with. */
  checkModel?(model: string | undefined): void;
  /** For a CLI that does not come from npm: installs it unless it is there, and gives the version that is. */
  install?(sandbox: Sandbox, feedback: Feedback): Promise<string>;
  /** What `install` adds to it. */
  pythonPlugins?: AgentSetupManifest["pythonPlugins"];
  settings?: SettingsFile;
  /** Installs what the settings file cannot hold, and returns the plugins that it installed. */
  extend?(sandbox: Sandbox, ctx: AgentContext): Promise<AgentSetupManifest["nativePlugins"]>;
  /** The prompt goes to stdin. */
  invoke(ctx: AgentContext, credentials: Credentials): Invocation | Promise<Invocation>;
  tracing?: AgentTracing;
  spanMapper?: SpanMapper;
}

export function flag(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [name, String(value)];
}

/** Claude Code, Codex and Gemini CLI write a stdio server alike, and a remote one each in its own way. */
export function serversByName(
  servers: readonly (McpServer | RemoteMcpServer)[],
  remote: (server: Omit<RemoteMcpServer, "name">) => Fields = (server) => server,
): Record<string, Fields> {
  return Object.fromEntries(servers.map(({ name, ...server }) => [name, "url" in server ? remote(server) : server]));
}

/** For exporters that add the signal's path themselves. */
export function otlpBase(endpoint: string): string {
  return endpoint.replace(/\/v1\/traces$/, "");
}
