import type { Agent, AgentContext } from "../agents/agent.ts";
import type { DiffOptions } from "../core/changes.ts";
import type { Cleanup } from "../core/feedback.ts";
import type { JsonValue } from "../core/json.ts";
import type { LocalizedText } from "../core/result.ts";
import type { Turn, TurnInput } from "../core/turn.ts";
import type { Pricing } from "../core/usage.ts";
import type { Environment } from "../sandbox/provider.ts";
import type { SandboxHook, SandboxSpec } from "../sandbox/spec.ts";
import type { JudgeConfig } from "../scoring/judge/index.ts";
import type { TestContext } from "./context-types.ts";
import type { Reporter } from "./reporter.ts";

/** A server that niceeval starts for the attempts, and stops after them. */
export interface Service {
  /** A shell command that stays in the foreground. */
  command: string;
  /** It is up once a GET of this has a status below 500. */
  url: string;
  /** Added to niceeval's own variables. */
  env?: Record<string, string | undefined>;
  /** From the project's root. */
  cwd?: string;
  /** How long it may take to come up. Default: one minute. */
  timeoutMs?: number;
  /** What it is made from: files from the project's root, as in `"server/**"`, or `"env:NAME"`. */
  inputs?: string[];
  /** Uses a server that already has the port. Attempts against that are never reused. */
  reuseExisting?: boolean;
}

export interface Config {
  /** The title of reports. */
  name?: LocalizedText;
  /** For experiments that name none. */
  sandbox?: SandboxSpec;
  judge?: JudgeConfig;
  reporters?: Reporter[];
  maxConcurrency?: number;
  /** For each attempt whose experiment and eval set none. Default: ten minutes. */
  timeoutMs?: number;
  /** Makes direct agents share one trace receiver. `host` is the name that they are given. */
  telemetry?: { host?: string; port?: number };
  pricing?: Pricing;
  /** For every experiment. They start in this order. */
  services?: Service[];
  /** Runs once before the first attempt, when the services are up. It may return a clean-up. */
  globalSetup?: (ctx: { signal: AbortSignal }) => void | Cleanup | Promise<void | Cleanup>;
  /** @deprecated Has no effect. Upload files in the eval. */
  workspace?: string;
}

/** Shaped like an agent's `send`. What it leaves out of its turn is taken as a completed turn with no events. */
export type Solution = (input: TurnInput, ctx: AgentContext) => void | Partial<Turn> | Promise<void | Partial<Turn>>;

export interface EvalDef {
  test(t: TestContext): void | Promise<void>;
  description?: string;
  tags?: string[];
  metadata?: Record<string, unknown>;
  /** Replaces the config's judge as a whole. */
  judge?: JudgeConfig;
  /** These see only the evals that list them. */
  reporters?: Reporter[];
  timeoutMs?: number;
  diff?: DiffOptions;
  /** Runs before the agent's setup, and only for a sandbox agent. */
  setup?: SandboxHook;
  /** A right answer, with which `niceeval check` tests the eval. */
  solution?: Solution;
  /** What this eval needs of its sandbox. The experiment's provider supplies it, or the run is refused. */
  environment?: Environment;
  /** What else its verdict depends on, where niceeval cannot see it: files, as in `"data/**"`, or `"env:NAME"`. */
  inputs?: string[];
}

export interface ExperimentDef {
  agent: Agent;
  description?: string;
  model?: string;
  reasoningEffort?: string;
  /** Visible as `ctx.flags` and `t.flags`. */
  flags?: Record<string, JsonValue>;
  /** For grouping in reports. They do not affect a run. */
  labels?: Record<string, string | number>;
  /** Attempts per eval. Default: 1. */
  runs?: number;
  /** Stop an eval's attempts at its first pass. Default: off under `run`, on under `exp`. */
  earlyExit?: boolean;
  /** Ids or folders, or a test of the id. Default: all. */
  evals?: "*" | string[] | ((id: string) => boolean);
  timeoutMs?: number;
  /** US dollars per run. */
  budget?: number;
  /** 1 gives strict order, teardown included. */
  maxConcurrency?: number;
  sandbox?: SandboxSpec;
  /** They start after the config's. One at the same address takes the place of the config's. */
  services?: Service[];
  /** `false` never reuses a stored attempt, for an agent that can change where niceeval cannot see. */
  cache?: boolean;
  /** What else the agent depends on, where niceeval cannot see it: files, as in `"src/**"`, or `"env:NAME"`. */
  inputs?: string[];
  /** An attempt older than this runs again. */
  maxAgeMs?: number;
  /** `false` lets an attempt error when its agent meets a rate limit, where it would start again from scratch. */
  restarts?: boolean;
}

// These only give types. A definition is validated when it loads, where the message can name its file.

export function defineConfig(config: Config): Config {
  return config;
}

export function defineEval(definition: EvalDef): EvalDef {
  return definition;
}

export function defineExperiment(definition: ExperimentDef): ExperimentDef {
  // With the key present, the file cannot be taken for a helper module when its agent is missing.
  return { ...definition, agent: definition?.agent };
}
