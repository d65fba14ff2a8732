import type { EvidenceCoverage } from "../core/coverage.ts";
import type { StreamEvent } from "../core/events.ts";
import type { Cleanup, Feedback } from "../core/feedback.ts";
import type { JsonValue } from "../core/json.ts";
import type { TraceSpan } from "../core/trace.ts";
import type { Turn, TurnInput } from "../core/turn.ts";
import type { Usage } from "../core/usage.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { PrepareHook } from "../sandbox/spec.ts";
import type { McpServer, RemoteMcpServer } from "./manifest.ts";

/** An adapter's memory of one conversation. */
export interface AgentSession {
  readonly id?: string;
  /** Keeps the first id that is not empty. */
  capture(id: string | undefined): void;
  readonly state: Record<string, unknown>;
  history<Message>(): { get(): Message[]; commit(messages: Message[]): void };
  hold<T>(state: T): void;
  /** Returns what `hold` stored, once. */
  take<T>(): T | undefined;
}

export interface Telemetry {
  endpoint: string;
  env?: Record<string, string>;
  headers?: Record<string, string>;
}

/** What a Harbor task gives its agent. */
export interface TaskEquipment {
  mcpServers: (McpServer | RemoteMcpServer)[];
  /** A folder in the sandbox that holds one folder for each skill. */
  skillsDir?: string;
}

export type EquipmentKind = "skills" | "mcp-stdio" | "mcp-sse" | "mcp-http";

export const ALL_EQUIPMENT: readonly EquipmentKind[] = ["skills", "mcp-stdio", "mcp-sse", "mcp-http"];

export interface AgentContext extends Feedback {
  /** Aborted when the turn or the attempt runs out of time, and when the run is interrupted. */
  signal: AbortSignal;
  model?: string;
  reasoningEffort?: string;
  flags: Record<string, unknown>;
  experimentId?: string;
  /** `evalId` and `locator` let an adapter mark what it creates elsewhere, so that it can be traced to the attempt. */
  evalId?: string;
  locator?: string;
  /** For a direct agent, a stub whose methods reject. */
  sandbox: Sandbox;
  session: AgentSession;
  telemetry?: Telemetry;
  /** Holds only what the agent `accepts`. */
  task?: TaskEquipment;
  log(message: string): void;
  /**
   * Hands over new events, and the turn's usage so far, while the turn is under way. They are stored if `send` is cut
   * short or throws. If it returns, only the returned turn counts.
   */
  report(partial: { events?: readonly StreamEvent[]; usage?: Usage }): void;
  /** Stores what setup installed, as the attempt's `agent-setup.json`. */
  recordSetup(manifest: JsonValue): void;
  /** Runs `cleanup` when the attempt ends, however it ends. For what `send` opens, which `teardown` cannot see. */
  defer(cleanup: Cleanup): void;
}

export interface AgentTracing {
  protocol?: "http/json" | "http/protobuf";
  scope?: "attempt" | "run";
  env?(endpoint: string): Record<string, string>;
  configure?(sandbox: Sandbox, ctx: AgentContext): void | Promise<void>;
}

export type AgentSetup = (sandbox: Sandbox, ctx: AgentContext) => void | Cleanup | Promise<void | Cleanup>;

export type AgentTeardown = (sandbox: Sandbox, ctx: AgentContext) => void | Promise<void>;

export type SpanMapper = (spans: TraceSpan[]) => TraceSpan[];

export interface RemoteAgentDef {
  name: string;
  /** Enters the fingerprint. Change it when something that niceeval cannot see, such as a service, has changed. */
  version?: string;
  /** The model for an experiment that names none. It is shown and priced like the experiment's. */
  model?: string;
  coverage?: EvidenceCoverage;
  /** Runs once, before any attempt, and in `niceeval doctor`. Throw to say what is missing, such as a key. */
  preflight?(settings: { model?: string }): void | Promise<void>;
  setup?: AgentSetup;
  /** Return a failed turn for the agent's own failure. Throw for anything else, such as an outage. */
  send(input: TurnInput, ctx: AgentContext): Promise<Turn>;
  teardown?: AgentTeardown;
  tracing?: AgentTracing;
  spanMapper?: SpanMapper;
}

export interface SandboxAgentDef extends RemoteAgentDef {
  /** The agent acts without asking permission, so it gets no sandbox without isolation unless the user asks. */
  unattended?: boolean;
  /** Installs the agent. It is cached like a spec's `prepare`, under the agent's name and version. */
  install?: PrepareHook;
  /** What of `ctx.task` the adapter hands to its agent. A task that brings anything else is refused. */
  accepts?: readonly EquipmentKind[];
}

export interface Agent extends SandboxAgentDef {
  /** Only `sandbox` agents get a sandbox. */
  kind: "sandbox" | "remote";
}

/** An agent that runs outside any sandbox, such as an application behind an API. */
export function defineAgent(definition: RemoteAgentDef): Agent {
  return { ...named(definition), kind: "remote" };
}

/** An agent that works in a fresh sandbox for each attempt. */
export function defineSandboxAgent(definition: SandboxAgentDef): Agent {
  return { ...named(definition), kind: "sandbox" };
}

function named<Definition extends RemoteAgentDef>(definition: Definition): Definition {
  if (!definition.name) throw new TypeError('an agent needs a name, such as { name: "my-agent", send }');
  return definition;
}
