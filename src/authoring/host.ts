import type { AgentSession } from "../agents/agent.ts";
import type { Feedback } from "../core/feedback.ts";
import type { JudgeQuestion } from "../core/result.ts";
import type { Environment, Instance } from "../sandbox/provider.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Evaluation } from "../scoring/assertion.ts";
import type { TestContext } from "./context-types.ts";
import type { PlayedTurn, Recording } from "./recording.ts";

export interface TurnRequest {
  /** Already in the recording, as an unfinished turn. The host fills it in. */
  turn: PlayedTurn;
  session: AgentSession;
  sessionIndex: number;
  turnIndex: number;
  timeoutMs?: number;
}

/** What `t` needs from whoever runs the eval. */
export interface EvalHost extends Pick<TestContext, "model" | "reasoningEffort" | "flags" | "verify"> {
  recording: Recording;
  feedback: Feedback;
  signal: AbortSignal;
  /** Undefined for a direct agent. */
  sandbox: Sandbox | undefined;
  play(request: TurnRequest): Promise<void>;
  /** For a test that needs a judge's answer to go on. The wait does not count against its timeout. */
  ask(question: JudgeQuestion): Promise<Evaluation>;
  /** What is left of the attempt's timeout. */
  remainingMs(): number;
  /** Undefined for a direct agent. */
  machines(): Machines | undefined;
}

/** Sandboxes as their provider offers them, which evals translated from other formats need. */
export interface Machines {
  own: Instance;
  viewOf(instance: Instance): Sandbox;
  /** Calls `use` with another sandbox of the same provider, which ends with it. */
  open<Value>(environment: Environment, use: (instance: Instance) => Promise<Value>): Promise<Value>;
}
