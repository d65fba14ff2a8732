import { randomUUID } from "node:crypto";
import { completeCoverage } from "../../core/coverage.ts";
import type { Fields } from "../../core/wire.ts";
import { OpenClawTranscript } from "../../o11y/transcripts/openclaw.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Agent, AgentContext } from "../agent.ts";
import { serversOf } from "../manifest.ts";
import { codingOptions } from "../option-rules.ts";
import { flag, serversByName, type CodingAgentConfig } from "./cli.ts";
import { codingAgent } from "./coding-agent.ts";
import { apiKeyIn, keyVariableOf } from "./credentials.ts";
import { MCP_START_MS } from "./mcp.ts";
import { OPENCLAW_DRIVER } from "./openclaw-driver.ts";
import release from "./openclaw-release.json" with { type: "json" };

export type OpenClawConfig = Omit<CodingAgentConfig, "tracing">;

/** OpenClaw's own default is an OpenAI model, for which a suite that was written for 0.6 has no key. */
const DEFAULT_MODEL = "claude-sonnet-4-6";

export function openClawAgent(config: OpenClawConfig = {}): Agent {
  const { tracing: _tracing, ...rules } = codingOptions;
  checkOptions("openClawAgent", config, rules);
  return codingAgent(
    {
      name: "openclaw",
      command: "openclaw",
      release,
      model: DEFAULT_MODEL,
      coverage: completeCoverage,
      skillsDir: ".agents/skills",
      signIns: (model) => [apiKeyIn([keyVariableOf(modelOf(model).provider)], "OPENCLAW_BASE_URL")],
      settings: {
        path: "~/.openclaw/openclaw.json",
        format: "json",
        reserved: ["mcp"],
        defaults: (ctx, { baseUrl }) => ({
          update: { checkOnStart: false },
          telemetry: { enabled: false },
          memory: { search: { enabled: false } },
          tools: { profile: "coding" },
          // Its bootstrap would write files of its own into the workspace.
          agents: { defaults: { workspace: ctx.sandbox.workdir, skipBootstrap: true } },
          models: { catalogRefresh: { enabled: false }, providers: providerSettings(ctx, baseUrl) },
          mcp: { servers: serverSettings(config, ctx) },
        }),
      },
      invoke(ctx, { env }) {
        ctx.session.capture(randomUUID());
        const { provider, id } = modelOf(ctx.model);
        return {
          args: [
            // The attempt has a timeout of its own.
            ..."agent --local --json --timeout 0".split(" "),
            ...flag("--session-id", ctx.session.id),
            ...flag("--model", `${provider}/${id}`),
            ...flag("--thinking", ctx.reasoningEffort),
          ],
          env,
          driver: OPENCLAW_DRIVER,
          transcript: new OpenClawTranscript(),
        };
      },
    },
    config,
  );
}

/** A model with no provider before a slash is Anthropic's. */
function modelOf(model = DEFAULT_MODEL): { provider: string; id: string } {
  const [, provider = "anthropic", id = model] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
  return { provider, id };
}

/** Names the API, since OpenClaw uses chat completions for any model that it does not know. */
function providerSettings({ model }: AgentContext, baseUrl: string | undefined): Fields {
  if (!baseUrl) return {};
  const { provider, id } = modelOf(model);
  if (provider === "anthropic") return { anthropic: { baseUrl, api: "anthropic-messages" } };
  const apiKey = `\${${keyVariableOf(provider)}}`;
  return { [provider]: { baseUrl, api: "openai-completions", apiKey, models: [{ id, name: id }] } };
}

function serverSettings(config: OpenClawConfig, ctx: AgentContext): Fields {
  const servers = serversByName(serversOf(config, ctx), ({ type, url, headers }) => ({
    transport: type === "http" ? "streamable-http" : type,
    url,
    headers,
  }));
  return Object.fromEntries(
    Object.entries(servers).map(([name, server]) => [name, { ...server, connectionTimeoutMs: MCP_START_MS }]),
  );
}
