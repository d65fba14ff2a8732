import type { AgentSession } from "../agents/agent.ts";
import { createSession } from "../agents/session.ts";
import { lastReply, type InputRequest, type SourceLocation, type StreamEvent } from "../core/events.ts";
import type { TurnInput } from "../core/turn.ts";
import type { Usage } from "../core/usage.ts";
import { literal } from "../scoring/describe.ts";
import type { Judge } from "../scoring/judge/index.ts";
import type { Material } from "../scoring/judge/questions.ts";
import type { ScopedAssertions, SessionHandle, TurnHandle } from "./context-types.ts";
import type { EvalHost } from "./host.ts";
import { readInputFile } from "./input-file.ts";
import { answerAllInput, answerInput, onlyRequest } from "./input-requests.ts";
import { callerLocation } from "../core/location.ts";
import { judgeHandle } from "./judge-handle.ts";
import { eventsOf, type PlayedTurn } from "./recording.ts";
import { scopedAssertions, type ScopeSource } from "./scoped-assertions.ts";
import { simulateUser } from "./simulate-user.ts";
import { usageOf } from "./usage.ts";
import { turnHandle } from "./turn-handle.ts";

export class ConversationView {
  readonly #host: EvalHost;
  readonly #session: AgentSession;
  readonly #turns: readonly PlayedTurn[];

  constructor(host: EvalHost, { session, turns }: Conversation) {
    this.#host = host;
    this.#session = session;
    this.#turns = turns;
  }

  get reply(): string {
    return lastReply(this.events);
  }

  get sessionId(): string | undefined {
    return this.#session.id;
  }

  get events(): StreamEvent[] {
    return eventsOf(this.#turns);
  }

  get usage(): Usage {
    return usageOf(this.#turns, this.#host.recording);
  }

  get judge(): Judge {
    const turns = this.#turns;
    const material = (): Material => ({ task: turns.at(-1)?.input.text ?? "", output: transcriptOf(turns) });
    return judgeHandle(this.#host, turns, { material, isWholeAttempt: true });
  }
}

export interface Conversation {
  session: AgentSession;
  turns: PlayedTurn[];
  /** Plain functions, so that they can be taken off the handle. */
  actions: Omit<SessionHandle, keyof ScopedAssertions | keyof ConversationView>;
}

export function startConversation(host: EvalHost, sessionIndex: number): Conversation {
  const { recording } = host;
  const session = createSession();
  const turns: PlayedTurn[] = [];
  const nextLabel = (): string => `s${sessionIndex}/t${turns.length + 1}`;

  async function play(input: () => TurnInput, loc = callerLocation(), timeoutMs?: number): Promise<TurnHandle> {
    const turnIndex = turns.length + 1;
    const turn = startTurn(nextLabel(), input(), loc);
    host.signal.throwIfAborted();
    turns.push(turn);
    recording.addTurn(turn);
    await host.play({ turn, session, sessionIndex, turnIndex, timeoutMs });
    return turnHandle(turn, host);
  }
  const pending = (): InputRequest[] =>
    (turns.at(-1)?.events ?? []).flatMap((event) => (event.type === "input.requested" ? [event.request] : []));

  const actions: Conversation["actions"] = {
    send: (input) =>
      recording.track(
        play(
          () => toInput(input),
          callerLocation(actions.send),
          typeof input === "string" ? undefined : input?.timeoutMs,
        ),
      ),
    sendFile: (path, text = "") => recording.track(play(() => ({ text, files: [readInputFile(path)] }))),
    simulateUser(options) {
      const loc = callerLocation(actions.simulateUser);
      return recording.track(
        simulateUser(options, {
          ask: (brief) => host.askUser({ ...brief, turn: nextLabel(), transcript: transcriptOf(turns) }),
          send: (text) => play(() => ({ text }), loc),
        }),
      );
    },
    requireInputRequest: (filter) => onlyRequest(pending(), filter),
    respond: (...answers) => recording.track(play(() => answerInput(pending(), answers))),
    respondAll: (optionId) => recording.track(play(() => answerAllInput(pending(), optionId))),
  };
  return { session, turns, actions };
}

/** Its assertions see the conversation as it stands when they are called. */
export function sessionHandle(host: EvalHost, conversation: Conversation): SessionHandle {
  const { turns, actions } = conversation;
  const asItStands: ScopeSource = () => {
    const { length } = turns;
    return () => host.recording.scopeOf(turns.slice(0, length));
  };
  return Object.assign(new ConversationView(host, conversation), scopedAssertions(host.recording, asItStands), actions);
}

function startTurn(label: string, input: TurnInput, loc: SourceLocation | undefined): PlayedTurn {
  const prompt = { type: "message", role: "user", text: input.text, loc } as const;
  return { label, input, prompt, events: [], status: "failed", unfinished: true };
}

function toInput(input: Parameters<SessionHandle["send"]>[0]): TurnInput {
  if (typeof input === "string") return { text: input };
  if (typeof input?.text !== "string")
    throw new TypeError(`send() takes a text or { text }, but got ${literal(input)}`);
  const { text, files, timeoutMs } = input;
  if (timeoutMs !== undefined && !(typeof timeoutMs === "number" && timeoutMs > 0)) {
    throw new TypeError(`the timeoutMs of send() must be a number above 0, but is ${literal(timeoutMs)}`);
  }
  return files ? { text, files } : { text };
}

function transcriptOf(turns: readonly PlayedTurn[]): string {
  return eventsOf(turns)
    .flatMap((event) => (event.type === "message" ? [`${event.role}: ${event.text}`] : []))
    .join("\n");
}
