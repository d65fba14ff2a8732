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
