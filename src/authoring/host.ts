import type { AgentSession } from "../agents/agent.ts";
import { Fault } from "../core/errors.ts";
import type { Feedback } from "../core/feedback.ts";
import type { JudgeQuestion, TestResult, UserStep } from "../core/result.ts";
import type { Brief } from "../models/simulated-user.ts";
import type { Environment, FileEntry, Instance } from "../sandbox/provider.ts";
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

export interface UserRequest extends Brief {
  /** The label of the turn that the message would start. */
  turn: string;
  model?: string;
  /** The conversation so far. */
  transcript: string;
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
  /** What the simulated user does next. That wait does not count either. */
  askUser(request: UserRequest): Promise<UserStep>;
  /** What is left of the attempt's timeout. */
  remainingMs(): number;
  /** Undefined for a direct agent. */
  machines(): Machines | undefined;
  /** As `verify`, but the fresh sandbox keeps what it was prepared with, and gets only the chosen files. */
  verifyFiles<Value>(request: ChosenFiles & { grade(sandbox: Sandbox): Promise<Value> }): Promise<Value>;
  noteTests(tests: TestResult[]): void;
}

export interface ChosenFiles {
  /** Base names of folders that are not read. */
  without: readonly string[];
  /** Given the workspace's files and links, returns those to put in the copy. Paths are relative to the workdir. */
  choose(files: FileEntry[]): FileEntry[];
}

/** Sandboxes as their provider offers them, which evals translated from other formats need. */
export interface Machines {
  own: Instance;
  viewOf(instance: Instance): Sandbox;
  /** Calls `use` with another sandbox of the same provider, which ends with it. */
  open<Value>(environment: Environment, use: (instance: Instance) => Promise<Value>): Promise<Value>;
}

export function needsSandbox(what: string): Fault {
  const remedy = "Define it with defineSandboxAgent, or leave this eval out of the experiment's `evals`.";
  return new Fault(`${what} needs a sandbox, and this agent is a direct one. ${remedy}`, {
    code: "sandbox-required",
  });
}
