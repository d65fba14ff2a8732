import type { StreamEvent, ToolStatus } from "../../core/events.ts";
import type { JsonValue } from "../../core/json.ts";
import { sumUsage, type Usage } from "../../core/usage.ts";
import { called, parseArguments, resulted, said, thought } from "../../o11y/make-events.ts";
import type { FrameReducer } from "./reducers.ts";

export type DeltaOp =
  | { kind: "text-delta"; text: string }
  | { kind: "thinking-delta"; text: string }
  | { kind: "message-end" }
  | { kind: "tool-call-start"; callId: string; name: string }
  | { kind: "tool-args-delta"; callId: string; delta: string }
  | { kind: "tool-call-end"; callId: string }
  | { kind: "tool-result"; callId: string; output?: JsonValue; status?: ToolStatus }
  | { kind: "usage"; usage: Usage }
  | { kind: "error"; message: string };

export interface DeltaStreamSpec<Frame> {
  toOps(frame: Frame): readonly DeltaOp[];
}

/** A reducer for a protocol that sends text and tool arguments in pieces. */
export function deltaStream<Frame>(spec: DeltaStreamSpec<Frame>): FrameReducer<Frame> {
  return new DeltaReducer(spec);
}

class DeltaReducer<Frame> implements FrameReducer<Frame> {
  usage: Usage | undefined;
  failed = false;
  readonly #spec: DeltaStreamSpec<Frame>;
  readonly #calls = new Map<string, { name: string; args: string }>();
  #text = "";
  #thinking = "";

  constructor(spec: DeltaStreamSpec<Frame>) {
    this.#spec = spec;
  }

  add(frame: Frame): StreamEvent[] {
    return this.#spec.toOps(frame).flatMap((op) => this.#apply(op));
  }

  end(): StreamEvent[] {
    return [...this.#endMessage(), ...[...this.#calls.keys()].flatMap((callId) => this.#endCall(callId))];
  }

  #apply(op: DeltaOp): StreamEvent[] {
    switch (op.kind) {
      case "text-delta":
        this.#text += op.text;
        return [];
      case "thinking-delta":
        this.#thinking += op.text;
        return [];
      case "message-end":
        return this.#endMessage();
      case "tool-call-start":
        this.#calls.set(op.callId, { name: op.name, args: "" });
        return this.#endMessage();
      case "tool-args-delta": {
        const call = this.#calls.get(op.callId);
        if (call) call.args += op.delta;
        return [];
      }
      case "tool-call-end":
        return this.#endCall(op.callId);
      case "tool-result":
        return [...this.#endCall(op.callId), resulted(op.callId, op.status ?? "completed", op.output)];
      case "usage":
        this.usage = sumUsage([this.usage, op.usage]);
        return [];
      case "error":
        this.failed = true;
        return [...this.#endMessage(), { type: "error", message: op.message }];
    }
  }

  #endMessage(): StreamEvent[] {
    const events = [...thought(this.#thinking), ...said(this.#text)];
    this.#text = this.#thinking = "";
    return events;
  }

  #endCall(callId: string): StreamEvent[] {
    const call = this.#calls.get(callId);
    this.#calls.delete(callId);
    return call ? [called(callId, call.name, parseArguments(call.args))] : [];
  }
}
