import { type SubagentCall, subagentCallsOf, type ToolCall, toolCallsOf } from "../core/calls.ts";
import type { StreamEvent } from "../core/events.ts";
import type { TurnRecord } from "../core/evidence.ts";

type Turns = readonly Pick<TurnRecord, "label" | "events">[];

export const toolCallsIn = (turns: Turns): ToolCall[] => toolCallsOf(withIdsBySession(turns));

export const subagentCallsIn = (turns: Turns): SubagentCall[] => subagentCallsOf(withIdsBySession(turns));

/** Sessions choose their call ids apart from one another, so one's result must not go to another's call. */
function withIdsBySession(turns: Turns): StreamEvent[] {
  return turns.flatMap(({ label, events }): StreamEvent[] => {
    const [session] = label.split("/");
    const own = events.map((event) => ("callId" in event ? { ...event, callId: `${session} ${event.callId}` } : event));
    return [{ type: "message", role: "user", text: "" }, ...own];
  });
}
