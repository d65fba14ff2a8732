export type Phase =
  | "sandbox.queue"
  | "sandbox.create"
  | "sandbox.prepare"
  | "sandbox.setup"
  | "workspace.baseline"
  | "eval.setup"
  | "agent.setup"
  | "telemetry.configure"
  | "eval.run"
  | "agent.run"
  | "workspace.diff"
  | "scoring.evaluate"
  | "telemetry.collect"
  | "eval.teardown"
  | "agent.teardown"
  | "sandbox.teardown"
  | "sandbox.suspend"
  | "sandbox.stop";

export interface TimingNode {
  id: string;
  kind: "hook" | "turn" | "command" | "provider" | "operation";
  label: string;
  /** From the start of the attempt. */
  startOffsetMs: number;
  durationMs: number;
  /** Of a turn: the part of `durationMs` that it waited for a rate limit, which is not the agent's time. */
  waitedMs?: number;
  failed?: true;
  children?: TimingNode[];
  sessionIndex?: number;
  turnIndex?: number;
  turnId?: string;
  traceId?: string;
  traceAttribution?: "traceparent" | "window" | "none";
  command?: { display: string; exitCode?: number };
}

export interface PhaseTiming {
  name: string;
  /** Absent in results of niceeval 0.6. */
  startOffsetMs?: number;
  durationMs: number;
  failed?: true;
  children?: TimingNode[];
}
