import { completeCoverage } from "../../core/coverage.ts";
import { stringOf } from "../../core/wire.ts";
import { mapCodexSpans } from "../../o11y/spans.ts";
import { CodexTranscript } from "../../o11y/transcripts/codex.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Agent, AgentSession } from "../agent.ts";
import { serversOf } from "../manifest.ts";
import { codingOptions, plugins } from "../option-rules.ts";
import { appendFile } from "../workspace.ts";
import { flag, serversByName, type CodingAgentConfig, type PluginSpec } from "./cli.ts";
import { codingAgent } from "./coding-agent.ts";
import { installPlugins } from "./install.ts";
import releases from "./releases.json" with { type: "json" };

export interface CodexConfig extends CodingAgentConfig {
  plugins?: PluginSpec[];
}

const PROGRAM = { name: "codex", command: "codex" };
const SETTINGS = "~/.codex/config.toml";

export function codexAgent(config: CodexConfig = {}): Agent {
  checkOptions("codexAgent", config, { ...codingOptions, plugins });
  return codingAgent(
    {
      ...PROGRAM,
      release: releases.codex,
      coverage: completeCoverage,
      skillsDir: ".agents/skills",
      accepts: ["skills", "mcp-stdio", "mcp-http"],
      variables: { apiKey: () => ["CODEX_API_KEY", "OPENAI_API_KEY"], baseUrl: "CODEX_BASE_URL" },
      settings: {
        path: SETTINGS,
        format: "toml",
        reserved: ["model", "model_provider", "model_providers", "model_reasoning_effort", "mcp_servers", "otel"],
        defaults: (ctx, { baseUrl }) => ({
          model_reasoning_effort: ctx.reasoningEffort ?? stringOf(ctx.flags.effort) ?? "medium",
          check_for_update_on_startup: false,
          analytics: { enabled: false },
          // Unbounded retries would turn an outage into the agent's timeout.
          features: { plugins: Boolean(config.plugins?.length), apps: false, unbounded_connection_retries: false },
          mcp_servers: serversByName(serversOf(config, ctx), ({ url, headers }) => ({ url, http_headers: headers })),
          ...(baseUrl && {
            model_provider: "niceeval",
            model_providers: {
              niceeval: { name: "niceeval", base_url: baseUrl, env_key: "CODEX_API_KEY", wire_api: "responses" },
            },
          }),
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

function nextTranscript(session: AgentSession): CodexTranscript {
  const transcript = new CodexTranscript(session.take<CodexTranscript>()?.threadUsage);
  session.hold(transcript);
  return transcript;
}
