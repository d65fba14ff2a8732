import { completeCoverage } from "../../core/coverage.ts";
import { UsageError } from "../../core/errors.ts";
import { oneOf } from "../../core/rules.ts";
import { stringOf, type Fields } from "../../core/wire.ts";
import { mapCodexSpans } from "../../o11y/spans.ts";
import { CodexTranscript } from "../../o11y/transcripts/codex.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Agent, AgentSession } from "../agent.ts";
import { serversOf, type McpServer, type RemoteMcpServer } from "../manifest.ts";
import { codingOptions, plugins } from "../option-rules.ts";
import { appendFile } from "../workspace.ts";
import { flag, serversByName, type CodingAgentConfig, type PluginSpec } from "./cli.ts";
import { codingAgent } from "./coding-agent.ts";
import { apiKeyIn, type Credentials, type SignIns } from "./credentials.ts";
import { installPlugins } from "./install.ts";
import { MCP_START_MS } from "./mcp.ts";
import releases from "./releases.json" with { type: "json" };

export interface CodexConfig extends CodingAgentConfig {
  /** Default: the first of these whose variable is set. */
  auth?: "api-key" | "azure";
  plugins?: PluginSpec[];
}

const PROGRAM = { name: "codex", command: "codex" };
const SETTINGS = "~/.codex/config.toml";

const SIGN_INS: SignIns = [
  apiKeyIn(["CODEX_API_KEY", "OPENAI_API_KEY"], "CODEX_BASE_URL"),
  {
    auth: "azure",
    title: "Azure OpenAI",
    secrets: [["AZURE_OPENAI_API_KEY"]],
    baseUrl: "AZURE_OPENAI_ENDPOINT",
    check({ baseUrl }) {
      const remedy = "Set AZURE_OPENAI_ENDPOINT, or pass baseUrl, as in https://my-resource.openai.azure.com.";
      // Without an address, the Azure key would be sent to OpenAI.
      if (!baseUrl) throw new UsageError("codex has no address for Azure OpenAI", remedy);
    },
  },
];

export function codexAgent(config: CodexConfig = {}): Agent {
  checkOptions("codexAgent", config, { ...codingOptions, plugins, auth: oneOf(...SIGN_INS.map(({ auth }) => auth)) });
  return codingAgent(
    {
      ...PROGRAM,
      release: releases.codex,
      coverage: completeCoverage,
      skillsDir: ".agents/skills",
      accepts: ["skills", "mcp-stdio", "mcp-http"],
      signIns: () => SIGN_INS,
      settings: {
        path: SETTINGS,
        format: "toml",
        reserved: ["model", "model_provider", "model_providers", "model_reasoning_effort", "mcp_servers", "otel"],
        defaults: (ctx, credentials) => ({
          model_reasoning_effort: ctx.reasoningEffort ?? stringOf(ctx.flags.effort) ?? "medium",
          check_for_update_on_startup: false,
          analytics: { enabled: false },
          // Unbounded retries would turn an outage into the agent's timeout.
          features: { plugins: Boolean(config.plugins?.length), apps: false, unbounded_connection_retries: false },
          mcp_servers: serverSettings(serversOf(config, ctx)),
          ...providerSettings(credentials),
        }),
      },
      extend: (sandbox) =>
        installPlugins(sandbox, PROGRAM, config.plugins, {
          addMarketplace: ({ source, ref }) => ["marketplace", "add", source, ...flag("--ref", ref)],
          add: (id) => ["add", id],
        }),
      invoke: (ctx, { apiKey }) => ({
        args: [
          "exec",
          ...flag("resume", ctx.session.id),
          ..."--json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox".split(" "),
          ...flag("--model", ctx.model),
          "-",
        ],
        env: { CODEX_API_KEY: apiKey },
        transcript: nextTranscript(ctx.session),
      }),
      tracing: {
        protocol: "http/json",
        async configure(sandbox, { telemetry }) {
          const exporter = `{ otlp-http = { endpoint = ${JSON.stringify(telemetry?.endpoint)}, protocol = "json" } }`;
          await appendFile(sandbox, SETTINGS, `\n[otel]\ntrace_exporter = ${exporter}\n`);
        },
      },
      spanMapper: mapCodexSpans,
    },
    config,
  );
}

function serverSettings(servers: (McpServer | RemoteMcpServer)[]): Fields {
  const byName = serversByName(servers, ({ url, headers }) => ({ url, http_headers: headers }));
  const awaited = { required: true, startup_timeout_sec: MCP_START_MS / 1000 };
  return Object.fromEntries(Object.entries(byName).map(([name, server]) => [name, { ...server, ...awaited }]));
}

function providerSettings({ auth, baseUrl }: Credentials): Fields {
  if (!baseUrl) return {};
  // Codex knows Azure by the provider's name.
  const [name, base_url] = auth === "azure" ? ["Azure", azureApi(baseUrl)] : ["niceeval", baseUrl];
  const niceeval = { name, base_url, env_key: "CODEX_API_KEY", wire_api: "responses" };
  return { model_provider: "niceeval", model_providers: { niceeval } };
}

/** Azure's portal gives a resource's address, or that of one deployment with its API version. */
function azureApi(endpoint: string): string {
  return `${endpoint.replace(/\?.*/, "").replace(/\/openai(\/.*)?$|\/+$/, "")}/openai/v1`;
}

function nextTranscript(session: AgentSession): CodexTranscript {
  const transcript = new CodexTranscript(session.take<CodexTranscript>()?.threadUsage);
  session.hold(transcript);
  return transcript;
}
