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
export type { Config, EvalDef, ExperimentDef, Service } from "../authoring/definitions.ts";
export type { Reporter, ReporterEvent, RunShape } from "../authoring/reporter.ts";
export type { DerivedFacts, SubagentCall, ToolCall } from "../core/calls.ts";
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

// The types that those above are made of.
export type { SendOptions, VerifyOptions } from "../authoring/context-types.ts";
export type { Solution } from "../authoring/definitions.ts";
export type { DiffOptions, DiffWindow, NetChange, WindowChange } from "../core/changes.ts";
export type { ResolvedCoverage } from "../core/coverage.ts";
export type { Blame } from "../core/errors.ts";
export type { SourceLocation, ToolStatus, Truncation } from "../core/events.ts";
export type { Cleanup, DiagnosticInput, Feedback, ProgressUpdate } from "../core/feedback.ts";
export type {
  AttemptError,
  AttemptInputs,
  Diagnostic,
  JudgeQuestion,
  JudgeRecord,
  PhaseTiming,
  Difference,
  RecordedMetric,
  RefusedRequest,
  ServiceLog,
  SourceText,
  TestResult,
  TimingNode,
  UserStep,
} from "../core/result.ts";
export type { TurnStatus } from "../core/turn.ts";
export type { Price, Pricing } from "../core/usage.ts";
export type { ModelApi } from "../models/endpoint.ts";
export type { IdOf } from "../project/formats/data/define-evals.ts";
export type { Axes, AxisValue, ValuesOf } from "../project/sweep.ts";
export type { AssertionHandle } from "../scoring/assertion.ts";
