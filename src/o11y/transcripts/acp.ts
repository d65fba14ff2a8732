import type { StreamEvent, ToolName } from "../../core/events.ts";
import type { JsonValue } from "../../core/json.ts";
import { disjointUsage, inclusiveUsage } from "../../core/token-counts.ts";
import type { Usage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, numberOf, stringOf, textOfContent, type Fields } from "../../core/wire.ts";
import { called, resulted, said, thought } from "../make-events.ts";
import { codingTool } from "../tool-names.ts";
import { Transcript } from "./transcript.ts";

const TOOL_BY_KIND = new Map<unknown, ToolName>([
  ["execute", "shell"],
  ["read", "file_read"],
  ["edit", "file_edit"],
  ["move", "file_edit"],
  ["delete", "file_write"],
  ["search", "grep"],
  ["fetch", "web_fetch"],
]);

/** The Agent Client Protocol's session updates, then the response to the prompt. */
export class AcpTranscript extends Transcript {
  /** The protocol gives cost over the whole conversation. Hand this to the next turn's transcript. */
  sessionCost: number | undefined;
  readonly #earlierCost: number;
  #chunks = { kind: "", messageId: "", text: "" };
  /** A call's input may arrive in any update, so it becomes an event only when it ends. */
  readonly #open = new Map<string, Fields>();

  constructor(earlierCost?: number) {
    super();
    this.sessionCost = earlierCost;
    this.#earlierCost = earlierCost ?? 0;
  }

  override end(): StreamEvent[] {
    const unfinished = [...this.#open].map(([callId, call]) => callEvent(callId, call));
    this.#open.clear();
    return [...unfinished, ...this.#flush()];
  }

  protected read(frame: Fields): StreamEvent[] {
    if (frame.stopReason) return [...this.end(), ...this.#stop(frame)];
    switch (frame.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk":
        return this.#chunk(frame.sessionUpdate, frame);
      case "tool_call":
      case "tool_call_update":
        return [...this.#flush(), ...this.#tool(frame)];
      case "usage_update":
        if (fieldsOf(frame.cost).currency === "USD") this.sessionCost = numberOf(fieldsOf(frame.cost).amount);
        return [];
      default:
        return [];
    }
  }

  #chunk(kind: string, frame: Fields): StreamEvent[] {
    const messageId = stringOf(frame.messageId) ?? "";
    const earlier = kind === this.#chunks.kind && messageId === this.#chunks.messageId ? [] : this.#flush();
    this.#chunks = { kind, messageId, text: this.joined(this.#chunks.text, textOfContent([frame.content])) };
    return earlier;
  }

  #flush(): StreamEvent[] {
    const { kind, text } = this.#chunks;
    this.#chunks.text = "";
    return kind === "agent_thought_chunk" ? thought(text) : said(text);
  }

  #tool(update: Fields): StreamEvent[] {
    const callId = String(update.toolCallId);
    const earlier = this.#open.get(callId);
    const isDone = update.status === "completed" || update.status === "failed";
    if (!earlier && !isDone && update.sessionUpdate === "tool_call_update") return [];
    const call = { ...earlier, ...Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)) };
    this.#open.set(callId, call);
    if (!isDone) return [];
    this.#open.delete(callId);
    const output = textOfContent(itemsOf(call.content).map((item) => item.content));
    const status = update.status === "failed" ? "failed" : "completed";
    return [callEvent(callId, call), resulted(callId, status, jsonOf(call.rawOutput ?? output))];
  }

  #stop(response: Fields): StreamEvent[] {
    const usage = usageOf(fieldsOf(response.usage));
    const total = this.sessionCost ?? 0;
    // A total that has shrunk was counted afresh, by a new process.
    const costUSD = total < this.#earlierCost ? total : total - this.#earlierCost;
    this.usage = usage && costUSD > 0 ? { ...usage, costUSD } : usage;
    this.ended = true;
    if (response.stopReason === "end_turn") return [];
    return this.fail({ by: "agent", message: `the agent stopped early: ${String(response.stopReason)}` });
  }
}

function callEvent(callId: string, call: Fields): StreamEvent {
  const named = codingTool(stringOf(call.name) ?? "");
  const tool = named === "unknown" ? (TOOL_BY_KIND.get(call.kind) ?? named) : named;
  return called(callId, stringOf(call.name ?? call.title) ?? tool, inputOf(call, tool), tool);
}

/** Not every agent gives `rawInput`. */
function inputOf(call: Fields, tool: ToolName): JsonValue {
  if (call.rawInput !== undefined) return jsonOf(call.rawInput);
  if (tool === "shell") return jsonOf({ command: call.title });
  return jsonOf({ path: [...itemsOf(call.locations), ...itemsOf(call.content)][0]?.path });
}

/** Agents differ on whether input includes the cache, and output the reasoning. Their total tells which they do. */
function usageOf(reported: Fields): Usage | undefined {
  const [input = 0, output = 0, thinking = 0, total] = [
    reported.inputTokens,
    reported.outputTokens,
    reported.thoughtTokens,
    reported.totalTokens,
  ].map(numberOf);
  if (total === undefined) return undefined;
  const cache = { cacheRead: numberOf(reported.cachedReadTokens), cacheWrite: numberOf(reported.cachedWriteTokens) };
  const cached = (cache.cacheRead ?? 0) + (cache.cacheWrite ?? 0);
  if (total >= input + cached + output) return disjointUsage({ ...cache, input, output: total - input - cached });
  return inclusiveUsage({ ...cache, input, output: output + thinking });
}
