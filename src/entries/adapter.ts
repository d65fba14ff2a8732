export { defineAgent, defineSandboxAgent } from "../agents/agent.ts";
export type {
  Agent,
  AgentContext,
  AgentSession,
  AgentSetup,
  AgentTeardown,
  AgentTracing,
  RemoteAgentDef,
  SandboxAgentDef,
  SpanMapper,
  Telemetry,
} from "../agents/agent.ts";
export { completeCoverage } from "../core/coverage.ts";
export type { CoverageDeclaration, CoverageStatus, EvidenceCoverage } from "../core/coverage.ts";

export { acpAgent, type AcpAgentOptions } from "../agents/acp/acp-agent.ts";
export { claudeCodeAgent, type ClaudeCodeConfig } from "../agents/coding/claude-code.ts";
export type {
  CodingAgentConfig,
  PluginSpec as ClaudeCodePluginSpec,
  PluginSpec as CodexPluginSpec,
} from "../agents/coding/cli.ts";
export { codexAgent, type CodexConfig } from "../agents/coding/codex.ts";
export { geminiAgent } from "../agents/coding/gemini.ts";
export { opencodeAgent } from "../agents/coding/opencode.ts";
export { AGENT_SETUP_MANIFEST_PATH } from "../agents/manifest.ts";
export type { AgentSetupManifest, AgentSetupSkill, McpServer } from "../agents/manifest.ts";
export type { SkillSpec } from "../agents/skills.ts";
export { heuristicTag, mapCodexSpans, tagSpan, type SpanTag } from "../o11y/spans.ts";
