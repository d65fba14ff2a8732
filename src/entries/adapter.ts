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
export { bubAgent, type BubConfig, type PythonPluginSpec } from "../agents/coding/bub.ts";
export { claudeCodeAgent, type ClaudeCodeConfig } from "../agents/coding/claude-code.ts";
export type {
  CodingAgentConfig,
  PluginSpec as ClaudeCodePluginSpec,
  PluginSpec as CodexPluginSpec,
} from "../agents/coding/cli.ts";
export { codexAgent, type CodexConfig } from "../agents/coding/codex.ts";
export { geminiAgent } from "../agents/coding/gemini.ts";
export { openClawAgent, type OpenClawConfig } from "../agents/coding/openclaw.ts";
export { opencodeAgent } from "../agents/coding/opencode.ts";
export { AGENT_SETUP_MANIFEST_PATH } from "../agents/manifest.ts";
export type { AgentSetupManifest, AgentSetupSkill, McpServer, McpServerByUrl } from "../agents/manifest.ts";
export type { SkillSpec } from "../agents/skills.ts";
export { heuristicTag, mapCodexSpans, tagSpan, type SpanTag } from "../o11y/spans.ts";
export { BUILTIN_AGENTS } from "../agents/coding/builtin.ts";
export { shared, type Shared } from "../agents/shared.ts";

export { aiSdkAgent } from "../agents/apps/ai-sdk-agent.ts";
export type {
  AiSdkAgentOptions,
  AiSdkGenerateContext,
  AiSdkTelemetrySettings,
  AiSdkTracing,
  AiSdkTurnTelemetry,
} from "../agents/apps/ai-sdk-agent.ts";
export { openAiCompatibleAgent, type OpenAiCompatibleAgentOptions } from "../agents/apps/openai-compatible-agent.ts";
export { uiMessageStreamAgent } from "../agents/apps/ui-message-stream-agent.ts";
export type {
  UIMessageLike,
  UIMessagePartLike,
  UiMessageStreamAgentOptions,
} from "../agents/apps/ui-message-stream-agent.ts";

export { fromAiSdk } from "../agents/convert/ai-sdk.ts";
export type {
  AiSdkResultLike,
  AiSdkStepLike,
  AiSdkToolCallLike,
  AiSdkToolResultLike,
  AiSdkTurn,
  AiSdkUsageLike,
} from "../agents/convert/ai-sdk.ts";
export { deltaStream, type DeltaOp, type DeltaStreamSpec } from "../agents/convert/deltas.ts";
export { driveFrameStream, sseJsonFrames, type FrameHook, type SseFrameCursor } from "../agents/convert/frames.ts";
export { fromChatCompletion, fromResponses } from "../agents/convert/openai.ts";
export type {
  ChatCompletionLike,
  ChatCompletionMessageLike,
  ChatCompletionToolCallLike,
  ChatCompletionUsageLike,
  ResponseFunctionCallItemLike,
  ResponseLike,
  ResponseMessageItemLike,
  ResponseOutputItemLike,
  ResponseOutputTextLike,
  ResponseUsageLike,
} from "../agents/convert/openai.ts";
export {
  fromClaudeSdkMessages,
  fromCodexThreadEvents,
  fromLangGraphEvents,
  fromPiAgentEvents,
} from "../agents/convert/reducers.ts";
export type {
  ClaudeSdkMessageLike,
  ClaudeSdkStream,
  CodexThreadEventLike,
  CodexThreadStream,
  FrameReducer,
  LangGraphContentBlockLike,
  LangGraphEventLike,
  LangGraphStream,
  PiAgentEventLike,
  PiAgentStream,
} from "../agents/convert/reducers.ts";

export { deepflowAgent, type DeepflowAgentOptions } from "../agents/deepflow/deepflow-agent.ts";
export { readDeepflowFacts, type DeepflowFacts, type DeepflowFactsOptions } from "../agents/deepflow/facts.ts";

// The types that those above are made of.
export type { EquipmentKind, TaskEquipment } from "../agents/agent.ts";
export type { OpenAiCompatibleTool } from "../agents/apps/chat-turn.ts";
export type { PerTurn } from "../agents/apps/ui-message-stream-agent.ts";
export type { WireShape } from "../agents/convert/reducers.ts";
export type { RemoteMcpServer } from "../agents/manifest.ts";
export type { RepoSkill } from "../agents/skill-repos.ts";
export type { LocalSkill } from "../agents/skills.ts";
export type { Channel, ChannelCoverage } from "../core/coverage.ts";
