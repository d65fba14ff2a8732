import type { StreamEvent } from "../../core/events.ts";
import type { TurnStatus } from "../../core/turn.ts";
import type { Usage } from "../../core/usage.ts";
import { ClaudeCodeTranscript } from "../../o11y/transcripts/claude-code.ts";
import { CodexTranscript } from "../../o11y/transcripts/codex.ts";
import { LangGraphTranscript } from "../../o11y/transcripts/langgraph.ts";
import { PiTranscript } from "../../o11y/transcripts/pi.ts";

/** Turns the frames of one turn into events. */
export interface FrameReducer<Frame> {
  add(frame: Frame): StreamEvent[];
  /** Gives up what was being held back for more frames. */
  end?(): StreamEvent[];
  readonly usage?: Usage;
  readonly failed?: boolean;
  /** False until the frame that ends a turn has come. A stream that closes before it is a failed turn. */
  readonly ended?: boolean;
}

interface Rejecting {
  /** The call's result will read `rejected`, not `failed`. */
  markRejected(callId: string): void;
}

/** The converters check each field as they read it, so any SDK's own type fits, and so does parsed JSON. */
// oxlint-disable-next-line typescript/no-explicit-any -- only an index of `any` accepts interfaces that declare none
export type WireShape<Known = unknown> = Known & { [field: string]: any };

export type ClaudeSdkMessageLike = WireShape<{ type: string }>;
export type CodexThreadEventLike = WireShape<{ type: string }>;
export type PiAgentEventLike = WireShape<{ type: string }>;
export type LangGraphEventLike = WireShape;
export type LangGraphContentBlockLike = WireShape<{ type: string }>;

export interface ClaudeSdkStream extends FrameReducer<ClaudeSdkMessageLike>, Rejecting {
  readonly sessionId: string | undefined;
}

export interface CodexThreadStream extends FrameReducer<CodexThreadEventLike> {
  readonly threadId: string | undefined;
  /** The whole thread's usage so far. */
  readonly threadUsage: Usage | undefined;
}

export interface PiAgentStream extends FrameReducer<PiAgentEventLike>, Rejecting {}

export interface LangGraphStream extends FrameReducer<LangGraphEventLike>, Rejecting {
  end(): StreamEvent[];
  readonly status: TurnStatus | undefined;
}

export function fromClaudeSdkMessages(): ClaudeSdkStream {
  return new ClaudeCodeTranscript();
}

/** Codex counts tokens over the whole thread: for a later turn, pass the last turn's `threadUsage`. */
export function fromCodexThreadEvents(earlier?: Usage): CodexThreadStream {
  return new CodexTranscript(earlier);
}

export function fromPiAgentEvents(): PiAgentStream {
  return new PiTranscript();
}

export function fromLangGraphEvents(): LangGraphStream {
  return new LangGraphTranscript();
}
