import { Fault } from "../core/errors.ts";
import type { StreamEvent } from "../core/events.ts";
import { clip } from "../core/text.ts";
import type { Turn } from "../core/turn.ts";
import { diagnose, failureThrown, ServiceFault, setbackOf, type ServiceFailure } from "../models/failure.ts";
import { subjectOf } from "../o11y/summary.ts";
import type { Failure, Transcript } from "../o11y/transcripts/transcript.ts";
import type { AgentContext } from "./agent.ts";

/** Whether retrying is useless, as with a bad key or an empty account. */
export function isLasting(failure: Failure): boolean {
  return failure.by === "service" && diagnose(failure).kind === "lasting";
}

/** Throws unless the failure is the agent's own, which makes a failed turn. */
export function throwUnlessAgentToBlame(agent: string, failure: Failure & ServiceFailure): void {
  const { by, message, status } = failure;
  if (by === "startup")
    throw new Fault(`${agent} did not start: ${clip(message.trim(), 2000)}`, { code: "agent-did-not-start" });
  const diagnosis = diagnose(failure);
  if (diagnosis.kind === "request" || (by === "agent" && status !== 429)) return;
  throw new ServiceFault(agent, failure, diagnosis, setbackOf(failure));
}

/** What an adapter threw, as a service's fault if it is a rate limit or an overload as the vendors' SDKs throw them. */
export function asServiceFault(agent: string, thrown: unknown): ServiceFault | undefined {
  const failure = failureThrown(thrown);
  if (!failure || ![429, 503, 529].includes(failure.status ?? 0)) return undefined;
  return new ServiceFault(agent, failure, diagnose(failure), setbackOf(failure));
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
  if (cause) throwUnlessAgentToBlame(agent, cause);
  const isTold = events.some((event) => event.type === "error" && event.message === cause?.message);
  return {
    events: cause && !isTold ? [...events, { type: "error", message: cause.message }] : events,
    status: cause ? "failed" : "completed",
    usage: transcript.usage,
    ...(Object.keys(transcript.gaps).length > 0 && { coverage: transcript.gaps }),
  };
}
