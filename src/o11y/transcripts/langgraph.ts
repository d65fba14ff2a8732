import type { StreamEvent } from "../../core/events.ts";
import { inclusiveUsage } from "../../core/token-counts.ts";
import type { TurnStatus } from "../../core/turn.ts";
import { sumUsage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, stringOf, type Fields } from "../../core/wire.ts";
import { called, said, thought } from "../make-events.ts";
import { Transcript } from "./transcript.ts";

/** LangGraph's event-streaming protocol, in its `{ method, params }` envelope or as `{ channel, event, data }`. */
export class LangGraphTranscript extends Transcript {
  #isWaiting = false;
  readonly #calls = new Set<string>();
  /** By namespace, since subgraphs stream side by side. */
  readonly #roles = new Map<string, unknown>();

  /** Undefined until the run has ended or paused. */
  get status(): TurnStatus | undefined {
    return this.failed ? "failed" : this.#isWaiting ? "waiting" : this.ended ? "completed" : undefined;
  }

  protected read(frame: Fields): StreamEvent[] {
    const params = fieldsOf(frame.params ?? frame);
    const data = { event: frame.event, ...fieldsOf(params.data) };
    const namespace = Array.isArray(params.namespace) ? params.namespace.join("/") : "";
    switch (frame.method ?? frame.channel) {
      case "messages":
        return this.#message(data, namespace);
      case "tools":
        return this.#tool(data);
      case "input":
      case "input.requested":
        this.#isWaiting = this.ended = true;
        return [requestOf(data)];
      case "lifecycle":
        return namespace ? subgraphEvents(data, namespace) : this.#lifecycle(data);
      default:
        return [];
    }
  }

  #message(data: Fields, namespace: string): StreamEvent[] {
    if (data.event === "error") return [{ type: "error", message: String(data.message) }];
    if (data.event === "message-start") this.#roles.set(namespace, data.role);
    const role = data.role ?? this.#roles.get(namespace) ?? "ai";
    if (role !== "ai" && role !== "assistant") return [];
    const { input_tokens: input, output_tokens: output, input_token_details: details } = fieldsOf(data.usage);
    const { cache_read: cacheRead, cache_creation: cacheWrite } = fieldsOf(details);
    this.usage = sumUsage([this.usage, inclusiveUsage({ input, output, cacheRead, cacheWrite })]);
    if (!String(data.event).endsWith("finish")) return [];
    return itemsOf([data.content].flat()).flatMap((block) =>
      block.type === "tool_call"
        ? this.#call(block.id, block.name, block.args)
        : [...thought(block.reasoning), ...said(block.text)],
    );
  }

  #tool(data: Fields): StreamEvent[] {
    const [callId, event] = [String(data.tool_call_id ?? data.id), String(data.event)];
    if (event.endsWith("started")) return this.#call(callId, data.tool_name ?? data.name, data.input);
    if (event.endsWith("finished")) return [this.result(callId, "completed", jsonOf(data.output))];
    return event.endsWith("error") ? [this.result(callId, "failed", jsonOf(data.message ?? data.error))] : [];
  }

  /** A call shows twice: in the model's message, and when the tool starts. */
  #call(id: unknown, name: unknown, input: unknown): StreamEvent[] {
    if (typeof id !== "string" || this.#calls.has(id)) return [];
    this.#calls.add(id);
    return [called(id, String(name), jsonOf(input))];
  }

  #lifecycle(data: Fields): StreamEvent[] {
    if (data.event === "failed") return this.fail({ by: "agent", message: stringOf(data.error) ?? "the graph failed" });
    this.#isWaiting ||= data.event === "interrupted";
    this.ended = this.#isWaiting || data.event === "completed";
    return [];
  }
}

function requestOf(data: Fields): StreamEvent {
  const payload = data.payload ?? data.value;
  const request = { id: stringOf(data.interrupt_id ?? data.id), prompt: stringOf(payload), input: jsonOf(payload) };
  return { type: "input.requested", request };
}

function subgraphEvents({ event, graph_name: name }: Fields, callId: string): StreamEvent[] {
  if (event === "started") return [{ type: "subagent.called", callId, name: stringOf(name) ?? callId }];
  return event === "completed" || event === "failed" ? [{ type: "subagent.completed", callId, status: event }] : [];
}
