import { completeCoverage } from "../../core/coverage.ts";
import { ClaudeCodeTranscript } from "../../o11y/transcripts/claude-code.ts";
import { oneOf, positive, text } from "../../core/rules.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Agent, AgentContext } from "../agent.ts";
import { serversOf } from "../manifest.ts";
import { codingOptions, plugins } from "../option-rules.ts";
import { writeFile } from "../workspace.ts";
import { flag, serversByName, type CodingAgentConfig, type PluginSpec } from "./cli.ts";
import { codingAgent } from "./coding-agent.ts";
import { apiKeyIn, type Credentials, type SignIns } from "./credentials.ts";
import { copyGoogleCredentials, readGoogleCredentials } from "./google-credentials.ts";
import { installPlugins } from "./install.ts";
import { MCP_START_MS } from "./mcp.ts";
import releases from "./releases.json" with { type: "json" };

export interface ClaudeCodeConfig extends CodingAgentConfig {
  /** Default: the first of these whose variable is set. */
  auth?: "api-key" | "bedrock" | "vertex" | "bearer" | "subscription";
  /** Model requests per turn. Reaching it fails the turn. */
  maxTurns?: number;
  plugins?: PluginSpec[];
  /** Another name for `configFile`. */
  settingsFile?: string;
}

const PROGRAM = { name: "claude-code", command: "claude" };
const TOOLS_THAT_ASK = ["Bash", "Read", "Write", "Edit", "NotebookEdit", "WebFetch", "WebSearch", "Skill"];
/** By default Claude Code starts after two seconds, without any slower MCP server. With these it waits for `MCP_TIMEOUT`. */
const AWAIT_SERVERS = { MCP_TIMEOUT: String(MCP_START_MS), CLAUDE_CODE_MCP_STARTUP_WAIT_MS: "3600000" };

const SIGN_INS: SignIns = [
  apiKeyIn(["ANTHROPIC_API_KEY"], "ANTHROPIC_BASE_URL"),
  {
    auth: "bedrock",
    title: "Amazon Bedrock",
    flag: "CLAUDE_CODE_USE_BEDROCK",
    secrets: [["AWS_BEARER_TOKEN_BEDROCK"], ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN?"]],
    settings: ["AWS_REGION"],
    baseUrl: "ANTHROPIC_BEDROCK_BASE_URL",
  },
  {
    auth: "vertex",
    title: "Google Vertex AI",
    flag: "CLAUDE_CODE_USE_VERTEX",
    secrets: [["GOOGLE_APPLICATION_CREDENTIALS"]],
    settings: ["CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"],
    baseUrl: "ANTHROPIC_VERTEX_BASE_URL",
    check: ({ apiKey: path }) => void readGoogleCredentials(path),
  },
  { auth: "bearer", title: "a bearer token", secrets: [["ANTHROPIC_AUTH_TOKEN"]], baseUrl: "ANTHROPIC_BASE_URL" },
  {
    auth: "subscription",
    title: "a subscription token",
    secrets: [["CLAUDE_CODE_OAUTH_TOKEN"]],
    baseUrl: "ANTHROPIC_BASE_URL",
  },
];

export function claudeCodeAgent(config: ClaudeCodeConfig = {}): Agent {
  const auth = oneOf(...SIGN_INS.map((way) => way.auth));
  checkOptions("claudeCodeAgent", config, { ...codingOptions, auth, plugins, maxTurns: positive, settingsFile: text });
  const { settingsFile, ...rest } = config;
  return codingAgent(
    {
      ...PROGRAM,
      release: releases.claude,
      coverage: completeCoverage,
      skillsDir: ".claude/skills",
      signIns: () => SIGN_INS,
      settings: { path: "~/.claude/settings.json", format: "json", reserved: ["model", "env"], defaults: () => ({}) },
      async extend(sandbox, ctx) {
        const mcpServers = serversByName(serversOf(config, ctx));
        if (Object.keys(mcpServers).length > 0)
          await writeFile(sandbox, "~/.claude.json", JSON.stringify({ mcpServers }));
        return installPlugins(sandbox, PROGRAM, config.plugins, {
          addMarketplace: ({ source, ref }) => ["marketplace", "add", ref ? `${source}#${ref}` : source],
          add: (id) => ["install", id],
        });
      },
      invoke: async (ctx, credentials) => ({
        args: [
          ..."--print --output-format stream-json --verbose".split(" "),
          ...flag("--model", ctx.model),
          ...flag("--effort", ctx.reasoningEffort),
          ...flag("--max-turns", config.maxTurns),
          ...flag("--resume", ctx.session.id),
          ...(await permissionFlags(ctx, config)),
        ],
        env: {
          ...credentials.env,
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
          ...(serversOf(config, ctx).length > 0 && AWAIT_SERVERS),
        },
        ownEnv: await googleVariables(ctx, credentials),
        transcript: new ClaudeCodeTranscript(),
      }),
      tracing: {
        protocol: "http/json",
        env: (endpoint) => ({
          CLAUDE_CODE_ENABLE_TELEMETRY: "1",
          CLAUDE_CODE_ENHANCED_TELEMETRY_BETA: "1",
          OTEL_LOG_TOOL_DETAILS: "1",
          OTEL_TRACES_EXPORTER: "otlp",
          OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
          OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: endpoint,
        }),
      },
    },
    { ...rest, configFile: config.configFile ?? settingsFile },
  );
}

async function googleVariables(
  ctx: AgentContext,
  { auth, apiKey: path }: Credentials,
): Promise<Record<string, string>> {
  return auth === "vertex" ? { GOOGLE_APPLICATION_CREDENTIALS: await copyGoogleCredentials(ctx.sandbox, path) } : {};
}

/** The CLI refuses to skip permissions for root, so there the tools are allowed by name. */
async function permissionFlags(ctx: AgentContext, config: ClaudeCodeConfig): Promise<string[]> {
  ctx.session.state.isRoot ??= (await ctx.sandbox.runCommand("id", ["-u"])).stdout.trim() === "0";
  if (!ctx.session.state.isRoot) return ["--dangerously-skip-permissions"];
  const servers = serversOf(config, ctx).map(({ name }) => `mcp__${name}`);
  return ["--permission-mode", "acceptEdits", "--allowedTools", [...TOOLS_THAT_ASK, ...servers].join(",")];
}
