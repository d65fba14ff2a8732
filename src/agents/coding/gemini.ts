import { completeCoverage } from "../../core/coverage.ts";
import type { Fields } from "../../core/wire.ts";
import { GeminiTranscript } from "../../o11y/transcripts/gemini.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Agent, AgentContext } from "../agent.ts";
import { serversOf } from "../manifest.ts";
import { codingOptions } from "../option-rules.ts";
import { mustRun } from "../workspace.ts";
import { flag, otlpBase, serversByName, type CodingAgentConfig, type Invocation } from "./cli.ts";
import { codingAgent } from "./coding-agent.ts";
import { apiKeyIn, type Credentials } from "./credentials.ts";
import releases from "./releases.json" with { type: "json" };

/** Gemini 2 takes a number of tokens where later models take a level. */
const THINKING_BUDGETS: Record<string, number> = { minimal: 512, low: 1024, medium: 8192, high: 24_576 };

export function geminiAgent(config: CodingAgentConfig = {}): Agent {
  checkOptions("geminiAgent", config, codingOptions);
  return codingAgent(
    {
      name: "gemini",
      command: "gemini",
      release: releases.gemini,
      coverage: {
        ...completeCoverage,
        shellStatus: { status: "unavailable", reason: "Gemini CLI does not report a command's exit code" },
      },
      skillsDir: ".gemini/skills",
      signIns: () => [apiKeyIn(["GEMINI_API_KEY"], "GOOGLE_GEMINI_BASE_URL")],
      settings: {
        path: "~/.gemini/settings.json",
        format: "json",
        reserved: ["mcpServers", "telemetry"],
        defaults: (ctx) => ({
          security: { auth: { selectedType: "gemini-api-key" } },
          privacy: { usageStatisticsEnabled: false },
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
          mcpServers: serversByName(serversOf(config, ctx)),
          ...effortSettings(ctx),
        }),
      },
      invoke: (ctx, credentials) => invoke(ctx, credentials, serversOf(config, ctx).length > 0),
      tracing: {
        protocol: "http/json",
        env: (endpoint) => ({
          GEMINI_TELEMETRY_ENABLED: "true",
          GEMINI_TELEMETRY_TARGET: "local",
          GEMINI_TELEMETRY_OTLP_PROTOCOL: "http",
          GEMINI_TELEMETRY_OTLP_ENDPOINT: otlpBase(endpoint),
          GEMINI_TELEMETRY_LOG_PROMPTS: "false",
        }),
      },
    },
    config,
  );
}

async function invoke(ctx: AgentContext, { env }: Credentials, hasServers: boolean): Promise<Invocation> {
  const transcript = new GeminiTranscript();
  // `--debug` would print the same, but also changes what its tools report.
  const log =
    hasServers && (await mustRun(ctx.sandbox, "make a log file", "mktemp ~/.gemini/niceeval-log.XXXXXX")).trim();
  const readLog = async (path: string): Promise<void> =>
    transcript.noteDebugLog((await ctx.sandbox.runCommand("grep", ["-F", "[MCP error]", path])).stdout);
  return {
    args: [
      ..."--output-format stream-json --approval-mode yolo".split(" "),
      ...flag("--model", ctx.model),
      ...flag("--resume", ctx.session.id),
    ],
    env: { ...env, GEMINI_CLI_TRUST_WORKSPACE: "true" },
    transcript,
    ...(log && {
      ownEnv: { GEMINI_DEBUG_LOG_FILE: log },
      readLog: () => (transcript.hasServerIssue ? readLog(log) : undefined),
    }),
  };
}

function effortSettings({ model, reasoningEffort: effort }: AgentContext): Fields {
  if (!effort) return {};
  const budget = Number(effort) || (model?.startsWith("gemini-2") ? THINKING_BUDGETS[effort] : undefined);
  const thinkingConfig = budget ? { thinkingBudget: budget } : { thinkingLevel: effort.toUpperCase() };
  const override = { match: { overrideScope: "core" }, modelConfig: { generateContentConfig: { thinkingConfig } } };
  return { modelConfigs: { customOverrides: [{ ...override, match: model ? { model } : override.match }] } };
}
