import type { InputRequest, StreamEvent, ToolName, ToolStatus } from "./events.ts";
import type { JsonValue } from "./json.ts";

export interface ToolCall {
  callId: string;
  name: ToolName;
  originalName?: string;
  input: JsonValue;
  output?: JsonValue;
  status: ToolStatus;
}

export interface SubagentCall {
  callId: string;
  name: string;
  remoteUrl?: string;
  output?: JsonValue;
  status: "completed" | "failed";
}

/** What follows from a list of events. niceeval 0.6 exports this type, for code that works such facts out itself. */
export interface DerivedFacts {
  toolCalls: ToolCall[];
  subagentCalls: SubagentCall[];
  inputRequests: InputRequest[];
  /** The last event, but for thinking and compaction, is a request for input. */
  parked: boolean;
  messageCount: number;
  compactions: number;
}

export function toolCallsOf(events: readonly StreamEvent[]): ToolCall[] {
  const calls = new CallList<ToolCall>(events);
  for (const [index, event] of events.entries()) {
    if (event.type === "action.called") {
      const { callId, tool = "unknown", name, input } = event;
      calls.set(index, { callId, name: tool, originalName: name, input, status: "completed" });
    } else if (event.type === "action.result") {
      calls.finish(index, event, { callId: event.callId, name: "unknown", input: null, status: event.status });
    }
  }
  return [...calls.values()];
}

export function subagentCallsOf(events: readonly StreamEvent[]): SubagentCall[] {
  const calls = new CallList<SubagentCall>(events);
  for (const [index, event] of events.entries()) {
    if (event.type === "subagent.called") {
      calls.set(index, { callId: event.callId, name: event.name, remoteUrl: event.remoteUrl, status: "completed" });
    } else if (event.type === "subagent.completed") {
      calls.finish(index, event, { callId: event.callId, name: "unknown", status: event.status });
    }
  }
  return [...calls.values()];
}

/** By the index of the event that began each. */
class CallList<Call extends ToolCall | SubagentCall> extends Map<number, Call> {
  readonly #callOf: Map<number, number>;

  constructor(events: readonly StreamEvent[]) {
    super();
    this.#callOf = pairResults(events);
  }

  finish(index: number, result: Pick<Call, "status" | "output">, orphan: Call): void {
    const start = this.#callOf.get(index) ?? index;
    const call = this.get(start) ?? orphan;
    this.set(start, call);
    // A further result for the same call must not erase its failure.
    if (call.status === "failed" && result.status !== "failed") return;
    call.status = result.status;
    if (result.output !== undefined) call.output = result.output;
  }
}

/**
 * For the index of each result, the index of its call, or its own where there is none. Agents use ids again, so a result
 * goes to the oldest call of its id that has none yet, those of its own turn first. If all have one, it goes to the latest.
 */
export function pairResults(events: readonly StreamEvent[]): Map<number, number> {
  const pairs = new Map<number, number>();
  const byId = new Map<string, { waiting: number[]; latest: number }>();
  let turnStart = 0;
  for (const [index, event] of events.entries()) {
    if (event.type === "message" && event.role === "user") turnStart = index;
    const isCall = event.type === "action.called" || event.type === "subagent.called";
    if (!isCall && event.type !== "action.result" && event.type !== "subagent.completed") continue;
    const id = `${event.type.startsWith("action") ? "tool" : "subagent"} ${event.callId}`;
    const { waiting, latest } = byId.get(id) ?? { waiting: [], latest: index };
    byId.set(id, { waiting, latest: isCall ? index : latest });
    if (isCall) waiting.push(index);
    else {
      const inTurn = waiting.findIndex((call) => call >= turnStart);
      pairs.set(index, waiting.splice(Math.max(inTurn, 0), 1)[0] ?? latest);
    }
  }
  return pairs;
}
