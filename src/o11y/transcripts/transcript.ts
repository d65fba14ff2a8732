import type { Channel, EvidenceCoverage } from "../../core/coverage.ts";
import type { StreamEvent, ToolStatus } from "../../core/events.ts";
import type { JsonValue } from "../../core/json.ts";
import type { Usage } from "../../core/usage.ts";
import { fieldsOf, type Fields } from "../../core/wire.ts";
import { resulted } from "../make-events.ts";

export interface Failure {
  /** Who failed: the agent itself, its model service, or its program before it began. */
  by: "agent" | "service" | "startup";
  message: string;
  /** The service's HTTP status, where it is known. */
  status?: number;
  /** The service's own error, with its codes, where the agent passes that on. */
  body?: string;
}

export interface Exit {
  exitCode: number;
}

/** In characters of the agent's output. An hour's turn of a coding agent prints a few million. */
export const LIMITS = { line: 16 * 2 ** 20, turn: 32 * 2 ** 20 };

/** The channels that are incomplete once any output is dropped. */
export const CONTENT = ["events", "actions", "messages"] as const;

/** Turns the frames of one turn into events, one frame at a time, and learns how the turn ended. */
export abstract class Transcript {
  sessionId: string | undefined;
  /** This turn's own, so far. */
  usage: Usage | undefined;
  /** The frame that ends a turn has been seen. */
  ended = false;
  failure: Failure | undefined;
  /** The service's last error, while the agent is still trying again. */
  retry: (Failure & { attempt: number }) | undefined;
  /** Why the turn should be ended, when the agent would go on for ever. */
  stuck: Failure | undefined;
  /** The MCP servers that did not start, each with what the agent says of it. */
  readonly failedServers = new Map<string, string>();
  /** The evidence that this turn's output is known to lack. */
  readonly gaps: EvidenceCoverage = {};
  readonly #rejected = new Set<string>();

  get failed(): boolean {
    return this.failure !== undefined;
  }

  add(frame: unknown): StreamEvent[] {
    return this.read(fieldsOf(frame));
  }

  /** Some agents report things such as their retries only on stderr. */
  noteStderr(_chunk: string): void {}

  /** Returns the events that were held back to wait for more frames. `exit` is absent when the program was stopped. */
  end(_exit?: Exit): StreamEvent[] {
    return [];
  }

  /** Says that a call was refused, which an agent reports as an ordinary failure. */
  markRejected(callId: string): void {
    this.#rejected.add(callId);
  }

  miss(channels: readonly Channel[], reason: string): void {
    for (const channel of channels) this.gaps[channel] ??= { status: "partial", reason };
  }

  protected abstract read(frame: Fields): StreamEvent[];

  protected result(callId: string, status: ToolStatus, output?: JsonValue): StreamEvent {
    return resulted(callId, this.#rejected.delete(callId) ? "rejected" : status, output);
  }

  /** For a message that comes in pieces. */
  protected joined(text: string, piece: string): string {
    if (text.length < LIMITS.line) return text + piece;
    this.miss(CONTENT, "a message was past the limit of 16 MiB");
    return text;
  }

  protected fail(failure: Failure): StreamEvent[] {
    this.ended = true;
    this.failure = failure;
    return [{ type: "error", message: failure.message }];
  }
}

export const USAGE_CUT = "a model stream closed before it had told its usage";

export const SUBAGENT_UNSEEN = "a subagent's own work is not in the agent's output";

/** A reply that stops short is a failed turn. A reset alone does not show that one had begun, and so is an outage. */
const CUT_STREAM =
  /stream (closed|ended)|closed (before|mid)|mid-(stream|response)|decoding response body|\bterminated|to the API was lost/i;

/** For an error that arose between the agent and its model service. */
export function modelFailure(message: string, status: number | undefined): Failure {
  return { by: status === undefined && CUT_STREAM.test(message) ? "agent" : "service", message, status };
}

/**
 * For an agent that passes on the words of a 429 but not its code: the code of an empty account, if they tell of one.
 * Google words a limit for the minute as OpenAI does an empty account.
 */
export function creditCodeIn(text: string): string | undefined {
  if (/\b(spend(ing)?|usage) limit|hit your [\w -]*limit/i.test(text) && !/\brate.limit/i.test(text))
    return "usage_limit_reached";
  return /exceeded your current quota/i.test(text) && !/google/i.test(text) ? "insufficient_quota" : undefined;
}

const SERVICE_WORDING =
  /high demand|at capacity|overloaded|quota|usage limit|rate limit|stream disconnected|connection (failed|error|refused|reset|dropped)|ECONNRESET|fetch failed|(unable to|cannot) connect|sending request|invalid_request_error/i;

/** For an error that is only text, and may be the agent's or its service's. */
export function failureIn(message: string, status = statusIn(message)): Failure {
  return status || SERVICE_WORDING.test(message) ? modelFailure(message, status) : { by: "agent", message };
}

export function statusIn(text: string): number | undefined {
  const status = text.match(/(?:^|\b(?:status|HTTP|API Error):? )([45]\d\d)\b/i)?.[1];
  return status === undefined ? undefined : Number(status);
}
