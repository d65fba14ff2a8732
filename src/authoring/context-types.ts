import type { ToolCall } from "../core/calls.ts";
import type { InputRequest, StreamEvent } from "../core/events.ts";
import type { Feedback } from "../core/feedback.ts";
import type { InputFile, TurnStatus } from "../core/turn.ts";
import type { Usage } from "../core/usage.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { AssertionHandle } from "../scoring/assertion.ts";
import type { Judge } from "../scoring/judge/index.ts";
import type { DefinedMatcher, ValueAssertion } from "../scoring/matchers.ts";
import type { SubagentMatch, ToolMatch } from "../scoring/tool-match.ts";

/** On `t` these see the whole attempt; on a conversation, what it held at the call; on a turn, that turn. */
export interface ScopedAssertions {
  /** The last turn did not fail, and does not wait for input. */
  succeeded(): AssertionHandle;
  /** The agent waits for input. */
  parked(): AssertionHandle;
  messageIncludes(wanted: string | RegExp): AssertionHandle;
  /** `name` is the canonical one, such as `shell`, or the agent's own. */
  calledTool(name: string, match?: ToolMatch): AssertionHandle;
  notCalledTool(name: string, match?: ToolMatch): AssertionHandle;
  /** The tools were called in this order, perhaps with others between them. */
  toolOrder(names: readonly string[]): AssertionHandle;
  usedNoTools(): AssertionHandle;
  maxToolCalls(limit: number): AssertionHandle;
  /** No tool or subagent failed. A rejected call is no failure. */
  noFailedActions(): AssertionHandle;
  calledSubagent(name: string, match?: SubagentMatch): AssertionHandle;
  loadedSkill(skill: string): AssertionHandle;
  event(type: StreamEvent["type"], match?: { count?: number }): AssertionHandle;
  notEvent(type: StreamEvent["type"]): AssertionHandle;
  eventOrder(types: readonly StreamEvent["type"][]): AssertionHandle;
  eventsSatisfy(label: string, predicate: (events: readonly StreamEvent[]) => unknown): AssertionHandle;
  /** Counts fresh input and output, and not the cache. */
  maxTokens(limit: number): AssertionHandle;
  /** Uses the reported cost, or else the estimate. */
  maxCost(limitUSD: number): AssertionHandle;
  /** Counts the agent's time in its turns: no judge, sandbox or wait for a rate limit. */
  maxDuration(limitMs: number): AssertionHandle;
  readonly judge: Judge;
}

export interface TurnHandle extends ScopedAssertions {
  readonly events: StreamEvent[];
  readonly toolCalls: ToolCall[];
  readonly status: TurnStatus;
  /** The turn's last assistant text that is not blank. */
  readonly message: string;
  readonly data: unknown;
  readonly usage: Usage | undefined;
  /** Ends the attempt as errored, with the agent to blame, if the turn failed. */
  expectOk(): TurnHandle;
  outputEquals(expected: unknown): AssertionHandle;
  outputMatches(schema: unknown): AssertionHandle;
}

export interface SendOptions {
  text: string;
  files?: InputFile[];
  /** Past this the turn ends as a failed one, and the eval goes on. */
  timeoutMs?: number;
}

export interface InputRequestFilter {
  id?: string | RegExp;
  prompt?: string | RegExp;
  display?: string | RegExp;
  action?: string | RegExp;
  /** Each listed key must be deeply equal. */
  input?: Record<string, unknown>;
  /** Exactly these options. */
  optionIds?: readonly string[];
}

export type RespondAnswer = string | { request: InputRequest; optionId?: string; text?: string };

export interface SimulateUserOptions {
  /** What the user wants, with the facts that they know. The agent does not see it. */
  goal: string;
  /** Who they are, and how they write. */
  persona?: string;
  /** Default: 10. */
  maxTurns?: number;
  /** Default: the judge's. */
  model?: string;
}

export interface Simulation {
  /** As the simulated user sees it. */
  goalMet: boolean;
  /** After `waiting`, answer with `respond` and call `simulateUser` again. */
  ended: "goal-met" | "max-turns" | "turn-failed" | "waiting";
  reason: string;
  turns: TurnHandle[];
}

export interface SessionHandle extends ScopedAssertions {
  /** A failed turn does not throw: check it with `succeeded()` or `expectOk()`. */
  send(input: string | SendOptions): Promise<TurnHandle>;
  /** Sends a file of the host, relative to the project. */
  sendFile(path: string, text?: string): Promise<TurnHandle>;
  /** Lets a model play the user until the goal is met or the turns run out. It asserts nothing by itself. */
  simulateUser(options: SimulateUserOptions): Promise<Simulation>;
  /** The one pending request that fits. Throws when there is none, or several. */
  requireInputRequest(filter?: InputRequestFilter): InputRequest;
  respond(...answers: RespondAnswer[]): Promise<TurnHandle>;
  respondAll(optionId: string): Promise<TurnHandle>;
  /** The conversation's latest assistant text that is not blank. */
  readonly reply: string;
  readonly sessionId: string | undefined;
  readonly events: StreamEvent[];
  /** Its counts are NaN if the agent reported none, and a check on them is unavailable. */
  readonly usage: Usage;
}

/** What the agent has changed in the turns so far. */
export interface DiffView {
  /** The file's text after the agent's last change to it. */
  get(path: string): string | undefined;
  isEmpty(): boolean;
  /** Searches the changed paths, and their content before and after. */
  matches(pattern: RegExp): boolean;
}

export interface SandboxHandle extends Omit<Sandbox, "stop" | "otlpHost" | "appendLog"> {
  /** A side service from the Compose file. The agent reaches it only over the network. */
  service(name: string): Omit<Sandbox, "stop" | "otlpHost" | "appendLog">;
  /** Stands for the file's text in `t.check`, which reads it at scoring time, and in `t.require`. */
  file(path: string): string;
  readonly diff: DiffView;
  /** The agent touched the path, and did not leave it deleted. */
  fileChanged(path: string): AssertionHandle;
  fileDeleted(path: string): AssertionHandle;
  /** No changed path matches, and no changed file's new content. */
  notInDiff(pattern: RegExp): AssertionHandle;
  /** None of the agent's own shell commands failed. */
  noFailedShellCommands(): AssertionHandle;
}

export interface VerifyOptions {
  /** Files and folders of the workspace that are not the agent's: the fresh sandbox has them as the eval wrote them. */
  protect?: readonly string[];
}

/** `t` is also the attempt's first conversation. */
export interface TestContext extends SessionHandle, Feedback {
  /** Another conversation with the agent, in the same sandbox. */
  newSession(): SessionHandle;
  readonly signal: AbortSignal;
  readonly model: string | undefined;
  readonly reasoningEffort: string | undefined;
  readonly flags: Record<string, unknown>;
  log(message: string): void;
  /** Ends the test. A gate that has failed by now still fails the attempt. */
  skip(reason: string): never;
  /** Judges the value as it is now. The test goes on whatever the answer. */
  check(value: unknown, matcher: ValueAssertion): AssertionHandle;
  /** Scores now, as a gate, and ends the test if that fails. */
  require<Value>(value: Value, matcher: DefinedMatcher): Promise<NonNullable<Awaited<Value>>>;
  require<Value>(value: Value, matcher: ValueAssertion): Promise<Awaited<Value>>;
  /** Records a number, to be summed up across attempts. It has no part in the verdict. Higher is better by default. */
  metric(name: string, value: number, options?: { better?: "higher" | "lower" }): void;
  /** Gives the assertions in `body` a heading in reports. */
  group<Value>(title: string, body: () => Value | Promise<Value>): Promise<Value>;
  /** Reading it throws for a direct agent. */
  readonly sandbox: SandboxHandle;
  /** Calls `grade` with a fresh sandbox that holds a copy of the workspace, out of the agent's reach. */
  verify<Value>(grade: (sandbox: Sandbox) => Value | Promise<Value>, options?: VerifyOptions): Promise<Value>;
}
