import type { DiffData } from "./changes.ts";
import type { ResolvedCoverage } from "./coverage.ts";
import type { Blame } from "./errors.ts";
import type { SourceLocation, StreamEvent, ToolName } from "./events.ts";
import type { JsonValue } from "./json.ts";
import type { PhaseTiming } from "./timing.ts";
import type { TraceSpan } from "./trace.ts";
import { sumKnown, type Usage } from "./usage.ts";

export type { Phase, PhaseTiming, TimingNode } from "./timing.ts";

export type Verdict = "passed" | "failed" | "errored" | "skipped";

export type Severity = "gate" | "soft";

export type LocalizedText = string | Record<string, string>;

/** What a judge said about one assertion, and what that cost. */
export interface JudgeRecord {
  model: string;
  reasoning: string;
  choice?: string;
  criteria?: { criterion: string; score: number; reasoning: string }[];
  /** The material was too long for the model. In characters. */
  cut?: { shown: number; total: number };
  usage?: Usage;
  costUSD?: number;
}

/** One question to a judge, as plain data, so that it can be stored and asked again. */
export type JudgeQuestion = {
  /** The eval author's words. */
  instructions: string;
  /** Text to be judged or judged against, by name. It is fenced as data. */
  data: Record<string, string>;
  /** The assertion's own choice of model, over that of the judge's settings. */
  model?: string;
} & (
  | { /** The score of each choice, by its letter. */ choices: Record<string, number> }
  | { criteria: { criterion: string; weight: number }[] }
);

/** One move of a simulated user, and what it cost. */
export interface UserStep {
  /** The label of the turn that its message starts. */
  turn: string;
  /** A hash of the goal, the persona and the model that the eval named. */
  brief: string;
  /** Absent once the goal is met. */
  message?: string;
  reasons: string;
  /** Its model gave no valid answer. */
  failed?: true;
  model: string;
  usage?: Usage;
  costUSD?: number;
}

/** One place where a value is not the expected one. A side is absent where it has nothing there. */
export interface Difference {
  /** Such as `[41].price`, or `line 3, column 12` in a text. */
  at: string;
  expected?: string;
  received?: string;
}

export type AssertionResult = {
  name: string;
  /** The name is the author's, from `.named()`. */
  named?: true;
  /** Its matcher is the author's own, as from `makeAssertion`. */
  custom?: true;
  /** It is a `t.require`, which ends the test unless it passes. */
  required?: true;
  severity: Severity;
  groupPath?: string[];
  optional?: true;
  detail?: string;
  loc?: SourceLocation;
  threshold?: number;
  judge?: JudgeRecord;
  question?: JudgeQuestion;
  /** For `maxCost`: its limit and the labels of its turns, so that it can be worked out again at a new price. */
  costLimit?: { usd: number; turns: string[] };
} & (
  | {
      outcome: "passed" | "failed";
      score: number;
      expected?: string;
      received?: string;
      /** The first few, where the values are too long to compare by eye. */
      differences?: Difference[];
      evidence?: string;
    }
  | { outcome: "unavailable"; reason: string; code?: string; kind?: string }
);

export interface RecordedMetric {
  name: string;
  value: number;
  better?: "higher" | "lower";
}

/** One test of a test runner that an eval ran. A `missing` one was expected, and the runner did not report it. */
export interface TestResult {
  name: string;
  status: "passed" | "failed" | "skipped" | "missing";
  /** Why it has to pass: the task is to `fix` it, or to `keep` it passing. Absent if it does not count. */
  goal?: "fix" | "keep";
  message?: string;
}

/** The end of a side service's log. */
export interface ServiceLog {
  service: string;
  /** Such as "running", "unhealthy" or "exited with code 1". */
  state: string;
  log: string;
}

/** Requests from a sandbox that its allow-list refused. */
export interface RefusedRequest {
  host: string;
  port: number;
  count: number;
}

export interface AttemptError {
  code: string;
  message: string;
  phase: string;
  /** Absent in results of niceeval 0.6. Read it through `blameOf`. */
  blame?: Blame;
  stack?: string;
  /** Where in the user's source it was thrown. */
  loc?: SourceLocation;
  cause?: { name?: string; code?: string; message: string };
}

export interface Diagnostic {
  code: string;
  level: "warning" | "error";
  message: string;
  phase: string;
  data?: Record<string, JsonValue>;
  count?: number;
}

export interface O11ySummary {
  /** Counts assistant messages. */
  totalTurns: number;
  toolCalls: Partial<Record<ToolName, number>>;
  totalToolCalls: number;
  filesRead: string[];
  filesModified: string[];
  shellCommands: { command: string; exitCode?: number; success?: boolean }[];
  webFetches: { url: string; status?: number; success?: boolean }[];
  errors: string[];
  thinkingBlocks: number;
  compactions: number;
  durationMs: number;
  usage?: Usage;
  estimatedCostUSD?: number;
}

/** The hashes that an attempt's fingerprint is made of, by name, so that a rerun can say what changed. */
export interface AttemptInputs {
  /** How the hashes were made. Absent for the first way, which hashed code as text. */
  version?: number;
  /** Known before the attempt runs: `eval:<file>`, `experiment:<file>`, `model`, `sandbox` and so on. */
  parts: Record<string, string>;
  /** Project files that the eval read while it ran, by path. */
  files?: Record<string, string>;
  /** The same for the agent and the sandbox's hooks. */
  agentFiles?: Record<string, string>;
  /** These four are no part of the fingerprint, since a change of one need not run the agent again. */
  timeoutMs?: number;
  judge?: string;
  prices?: string;
  image?: string;
  /** The attempt or one of its turns ran out of time, so a longer timeout might end otherwise. */
  timedOut?: boolean;
  /** The judge's settings, where a simulated user ran on them. A change of those does run the agent again. */
  user?: string;
  /** The origin of a service that the agent called from this process. */
  address?: string;
  /** A server that niceeval did not start stood in for one of its `services`, so nobody knows what code that ran. */
  foreignServer?: true;
}

export interface ExperimentRunInfo {
  description?: string;
  reasoningEffort?: string;
  flags?: Record<string, JsonValue>;
  labels?: Record<string, string | number>;
  runs: number;
  earlyExit: boolean;
  timeoutMs?: number;
  budget?: number;
  maxConcurrency?: number;
  selectedEvalIds: string[];
  /** The command line did not narrow the run, so the experiment had no evals but these. */
  hasAllEvals?: boolean;
  /** Its attempts were made again after a failure or under a debugger, so no rate counts them. */
  retry?: boolean;
  evalFilterFingerprint?: string;
  sandbox?: { provider: string; params?: Record<string, JsonValue>; fingerprint?: string };
  /** `index` counts from 1. `plan` is a hash of the whole plan, equal in all shards of one run. */
  shard?: { index: number; count: number; plan: string };
}

/** One attempt, as `result.json` holds it. */
export interface StoredResult {
  id: string;
  description?: string;
  tags?: string[];
  metadata?: Record<string, unknown>;
  verdict: Verdict;
  fingerprint?: string;
  inputs?: AttemptInputs;
  /** Counts from 0. Shown from 1. */
  attempt: number;
  startedAt?: string;
  durationMs: number;
  locator?: string;
  assertions: AssertionResult[];
  /** From `t.metric`. Absent only in older results, whose assertions also lack `custom` and `required`. */
  metrics?: RecordedMetric[];
  tests?: TestResult[];
  serviceLogs?: ServiceLog[];
  refusedRequests?: RefusedRequest[];
  usage?: Usage;
  /** The agent's cost. It is an estimate from tokens, in whole or in part, unless it equals `usage.costUSD`. */
  estimatedCostUSD?: number;
  judgeCostUSD?: number;
  /** The simulated user's. */
  userCostUSD?: number;
  userSteps?: UserStep[];
  /** How often it started again from scratch, since its agent met a rate limit, and what those tries cost. */
  restarts?: number;
  restartCostUSD?: number;
  skipReason?: string;
  coverage?: ResolvedCoverage;
  error?: AttemptError;
  /** Of a failed attempt: the error that ended it after a gate had failed. */
  laterError?: AttemptError;
  diagnostics?: Diagnostic[];
  phases?: PhaseTiming[];
  /** `kept` sandboxes are suspended unless `running`. */
  sandbox?: { provider: string; sandboxId: string; kept?: true; running?: true; expiresAt?: string };
  /** The sandboxes of `t.verify` that were kept, by the id that the `sandbox` commands take. */
  keptCopies?: { id: string; running?: true; expiresAt?: string }[];
  /** The locator of the attempt that this one grades again. It takes that attempt's place, and is no further sample. */
  replayOf?: string;
  /** For a replay, which spends nothing on the agent: what the agent's own run took. */
  original?: Pick<StoredResult, "usage" | "durationMs" | "startedAt" | "userCostUSD" | "restartCostUSD"> & {
    costUSD?: number;
    turnMs?: Record<string, number>;
  };
  hasEvents?: boolean;
  hasTrace?: boolean;
  hasSources?: boolean;
  /** For a reused attempt: the folder that holds its evidence, relative to the results root. */
  artifactBase?: string;
}

export interface SourceText {
  path: string;
  content: string;
}

/** An attempt with its snapshot's context. Only a reporter's `onEvalComplete` gets the evidence fields. */
export interface EvalResult extends StoredResult {
  experimentId?: string;
  agent: string;
  model?: string;
  experiment?: ExperimentRunInfo;
  /** Stands in for `phases` where they are left out. Read it through `agentMsOf`. */
  agentMs?: number;
  events?: StreamEvent[];
  sources?: SourceText[];
  o11y?: O11ySummary;
  trace?: TraceSpan[];
  diff?: DiffData;
}

export interface RunSummary {
  name?: LocalizedText;
  agent: string;
  model?: string;
  startedAt: string;
  completedAt: string;
  durationMs: number;
  passed: number;
  failed: number;
  skipped: number;
  errored: number;
  usage?: Usage;
  estimatedCostUSD?: number;
  results: EvalResult[];
}

/** Undefined unless the attempt errored. niceeval 0.6 stored no blame, so there it follows from the code and phase. */
export function blameOf({ verdict, error }: StoredResult): Blame | undefined {
  if (verdict !== "errored") return undefined;
  if (!error) return "eval";
  if (error.blame) return error.blame;
  if (error.code === "turn-failed" || (error.code === "timeout" && error.phase === "agent.run")) return "agent";
  return error.phase.startsWith("eval.") || error.phase.startsWith("scoring.") ? "eval" : "infrastructure";
}

/** What an attempt says about the agent. An error that is not the agent's says nothing. */
export function standingOf(result: StoredResult): "pass" | "fail" | "unknown" | "skip" {
  if (result.verdict === "passed") return "pass";
  if (result.verdict === "skipped") return "skip";
  return result.verdict === "failed" || blameOf(result) === "agent" ? "fail" : "unknown";
}

export function countsInRate(result: StoredResult): boolean {
  return ["pass", "fail"].includes(standingOf(result));
}

/** Its conversation was broken off by something other than the agent or the eval, so only a new attempt can mend it. */
export function isBrokenOff(result: StoredResult): boolean {
  const blame = blameOf(result);
  return blame === "infrastructure" || (blame === "judge" && result.error?.code.startsWith("user-") === true);
}

/** When the agent did the work, which a replay may have graded much later. */
export function ranAt({ original, startedAt }: StoredResult): string | undefined {
  return original?.startedAt ?? startedAt;
}

export function agentCostOf(result: StoredResult): number | undefined {
  return result.estimatedCostUSD ?? result.usage?.costUSD;
}

/** All that it cost: the agent, the judge, a simulated user and restarts. */
export function totalCostOf(result: StoredResult): number | undefined {
  return sumKnown([agentCostOf(result), result.judgeCostUSD, result.userCostUSD, result.restartCostUSD]);
}
