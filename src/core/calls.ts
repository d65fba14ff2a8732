import type { StreamEvent, ToolName, ToolStatus } from "./events.ts";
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

/** Pairs calls with results. A result belongs to the latest call of its id, so a reused id hides no call. */
export function toolCallsOf(events: readonly StreamEvent[]): ToolCall[] {
  const calls = new CallList<ToolCall>();
  for (const event of events) {
    if (event.type === "action.called") {
      const { callId, tool = "unknown", name, input } = event;
      calls.add({ callId, name: tool, originalName: name, input, status: "completed" });
    } else if (event.type === "action.result") {
      calls.finish(event, { callId: event.callId, name: "unknown", input: null, status: event.status });
    }
  }
  return calls.all;
}

export function subagentCallsOf(events: readonly StreamEvent[]): SubagentCall[] {
  const calls = new CallList<SubagentCall>();
  for (const event of events) {
    if (event.type === "subagent.called") {
      calls.add({ callId: event.callId, name: event.name, remoteUrl: event.remoteUrl, status: "completed" });
    } else if (event.type === "subagent.completed") {
      calls.finish(event, { callId: event.callId, name: "unknown", status: event.status });
    }
  }
  return calls.all;
}

class CallList<Call extends ToolCall | SubagentCall> {
  readonly all: Call[] = [];
  readonly #latest = new Map<string, Call>();

  add(call: Call): Call {
    this.all.push(call);
    this.#latest.set(call.callId, call);
    return call;
  }

  finish(result: Pick<Call, "callId" | "status" | "output">, orphan: Call): void {
    const call = this.#latest.get(result.callId) ?? this.add(orphan);
    call.status = result.status;
    if (result.output !== undefined) call.output = result.output;
  }
}
