export { defineConfig, defineEval, defineExperiment } from "../authoring/definitions.ts";
export { defineEvals } from "../project/formats/data/define-evals.ts";
export { defineExperiments } from "../project/sweep.ts";
export { getEnv, requireEnv } from "../authoring/env.ts";
export { ExperimentFatalError } from "../core/errors.ts";
export { stripComments } from "../core/text.ts";

export type {
  DiffView,
  InputRequestFilter,
  RespondAnswer,
  SandboxHandle,
  SessionHandle,
  SimulateUserOptions,
  Simulation,
  TestContext,
  TurnHandle,
} from "../authoring/context-types.ts";
export type { Config, EvalDef, ExperimentDef } from "../authoring/definitions.ts";
export type { Reporter, ReporterEvent, RunShape } from "../authoring/reporter.ts";
export type { ToolCall } from "../core/calls.ts";
export type { DiffData } from "../core/changes.ts";
export type { InputRequest, StreamEvent, ToolName } from "../core/events.ts";
export type { JsonValue } from "../core/json.ts";
export type {
  AssertionResult,
  EvalResult,
  ExperimentRunInfo,
  LocalizedText,
  O11ySummary,
  RunSummary,
  Severity,
  Verdict,
} from "../core/result.ts";
export type { SpanKind, TraceSpan } from "../core/trace.ts";
export type { InputFile, InputResponse, Turn, TurnInput } from "../core/turn.ts";
export type { Usage } from "../core/usage.ts";
export type { ParsedTranscript } from "../agents/shared.ts";
export type { CommandResult, CommandResult as ScriptResult } from "../sandbox/sandbox.ts";
export type { JudgeConfig } from "../scoring/judge/index.ts";
export type { ValueAssertion } from "../scoring/matchers.ts";
export type { ToolMatch } from "../scoring/tool-match.ts";
