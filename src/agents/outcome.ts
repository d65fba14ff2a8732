import { Fault } from "../core/errors.ts";
import type { StreamEvent } from "../core/events.ts";
import { isTransientStatus } from "../core/transient.ts";
import { clip } from "../core/text.ts";
import type { Turn } from "../core/turn.ts";
import { subjectOf } from "../o11y/summary.ts";
import type { Failure, Transcript } from "../o11y/transcripts/transcript.ts";
import type { AgentContext } from "./agent.ts";

const CONTEXT_OVERFLOW = /context.(window|length)|prompt is too long|too many tokens|maximum number of tokens/i;
/** Google answers a bad key with 400. */
const BAD_KEY = /API key not valid|API_KEY_INVALID/;

export function isBadCredentials({ by, status, message }: Failure): boolean {
  return by === "service" && (status === 401 || status === 403 || BAD_KEY.test(message));
}

/** Throws unless the failure is the agent's own, which makes a failed turn. */
export function throwUnlessAgents(agent: string, failure: Failure): void {
  const { by, status } = failure;
  const message = clip(failure.message.trim(), 2000);
  const fault = (code: string, what: string, options?: { fatal?: true; retryable?: true }): Fault =>
    new Fault(`${agent} ${what}: ${message}`, { code, ...options });
  if (by === "startup") throw fault("agent-did-not-start", "did not start");
  if (isBadCredentials(failure)) throw fault("credentials-rejected", "was refused; check its key", { fatal: true });
  if (status === 429) throw fault("rate-limited", "hit a rate limit; lower the concurrency", { retryable: true });
  if (by === "agent" || CONTEXT_OVERFLOW.test(message)) return;
  if (isTransientStatus(status)) {
    throw fault("service-unavailable", "got no answer from its service", { retryable: true });
  }
  throw fault("request-rejected", "had its request rejected; check its model and address");
}

/** Hands new events to the runner, so that they survive a killed turn, and shows the tool that is running. */
export function reportLive(ctx: AgentContext, events: StreamEvent[], usage?: Turn["usage"]): void {
  ctx.report({ events, usage });
  const call = events.findLast((event) => event.type === "action.called");
  if (call) ctx.progress({ message: clip(`${call.name} ${subjectOf(call.input) ?? ""}`.trim(), 200) });
}

/** The turn that a transcript amounts to. Throws when it failed through no fault of the agent. */
export function turnOf(agent: string, transcript: Transcript, events: StreamEvent[], failure?: Failure): Turn {
  const cause = transcript.failure ?? failure;
  if (cause) throwUnlessAgents(agent, cause);
  const isTold = events.some((event) => event.type === "error" && event.message === cause?.message);
  return {
    events: cause && !isTold ? [...events, { type: "error", message: cause.message }] : events,
    status: cause ? "failed" : "completed",
    usage: transcript.usage,
    ...(Object.keys(transcript.gaps).length > 0 && { coverage: transcript.gaps }),
  };
}
