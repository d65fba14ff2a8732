import { completeCoverage } from "../../core/coverage.ts";
import { UsageError } from "../../core/errors.ts";
import type { Fields } from "../../core/wire.ts";
import { OpencodeTranscript } from "../../o11y/transcripts/opencode.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Agent, AgentContext } from "../agent.ts";
import { serversOf } from "../manifest.ts";
import { codingOptions } from "../option-rules.ts";
import { flag, otlpBase, type CodingAgentConfig } from "./cli.ts";
import { codingAgent } from "./coding-agent.ts";
import { apiKeyIn, keyVariableOf } from "./credentials.ts";
import releases from "./releases.json" with { type: "json" };

/** The provider that stands for a `baseUrl`. */
const CUSTOM = "niceeval";
/** The key reaches the settings through this variable, so that no file holds it. */
const KEY = "NICEEVAL_OPENCODE_KEY";

export function opencodeAgent(config: CodingAgentConfig = {}): Agent {
  checkOptions("opencodeAgent", config, codingOptions);
  return codingAgent(
    {
      name: "opencode",
      command: "opencode",
      release: releases.opencode,
      coverage: completeCoverage,
      // Given a `.opencode` folder, it installs packages there, which would show in the diff.
      skillsDir: ".agents/skills",
      signIns: (model) => [apiKeyIn([keyVariable(model, config) ?? KEY], "OPENCODE_BASE_URL")],
      checkModel(model) {
        const remedy = 'Name one in the experiment, such as model: "anthropic/claude-sonnet-4-6".';
        if (!keyVariable(model, config)) throw new UsageError("opencode needs a model", remedy);
      },
      settings: {
        path: "~/.config/opencode/opencode.json",
        format: "json",
        reserved: ["model", "mcp"],
        defaults: (ctx, { baseUrl }) => ({
          autoupdate: false,
          share: "disabled",
          permission: "allow",
          provider: providerSettings(ctx, baseUrl),
          mcp: Object.fromEntries(
            serversOf(config, ctx).map((server) => [
              server.name,
              "url" in server
                ? { type: "remote", url: server.url, headers: server.headers }
                : { type: "local", command: [server.command, ...(server.args ?? [])], environment: server.env },
            ]),
          ),
          experimental: { openTelemetry: config.tracing !== false },
        }),
      },
      invoke: (ctx, { apiKey, baseUrl }) => ({
        args: [
          // Only its log tells that it is retrying its service, or that a server did not start.
          ..."run --format json --thinking --print-logs".split(" "),
          ...flag("--log-level", serversOf(config, ctx).length > 0 ? "WARN" : "ERROR"),
          ...flag("--model", baseUrl ? `${CUSTOM}/${ctx.model}` : ctx.model),
          ...flag("--variant", baseUrl ? undefined : ctx.reasoningEffort),
          // With no title, it asks the model for one, and does not report what that used.
          ...(ctx.session.id ? ["--session", ctx.session.id] : ["--title", "niceeval"]),
        ],
        env: {
          [KEY]: apiKey,
          OPENCODE_DISABLE_AUTOUPDATE: "1",
          ...(baseUrl && { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1" }),
        },
        transcript: new OpencodeTranscript(),
      }),
      tracing: {
        protocol: "http/json",
        // It exits without flushing, so only spans that are sent at once arrive.
        env: (endpoint) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: otlpBase(endpoint), OTEL_BSP_SCHEDULE_DELAY: "50" }),
      },
    },
    config,
  );
}

/** Undefined unless the model says whose key it takes. */
function keyVariable(model: string | undefined, config: CodingAgentConfig): string | undefined {
  if (model && (config.baseUrl || process.env.OPENCODE_BASE_URL)) return "OPENCODE_API_KEY";
  const provider = providerOf(model);
  return provider && keyVariableOf(provider);
}

function providerSettings({ model = "", reasoningEffort }: AgentContext, baseURL: string | undefined): Fields {
  const options = { apiKey: `{env:${KEY}}`, baseURL };
  if (!baseURL) return { [providerOf(model) ?? ""]: { options } };
  return {
    [CUSTOM]: { npm: "@ai-sdk/openai-compatible", options, models: { [model]: { options: { reasoningEffort } } } },
  };
}

function providerOf(model: string | undefined): string | undefined {
  return model?.match(/^([^/]+)\//)?.[1];
}
