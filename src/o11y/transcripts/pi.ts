import type { StreamEvent } from "../../core/events.ts";
import { disjointUsage } from "../../core/token-counts.ts";
import { sumUsage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, stringOf, type Fields } from "../../core/wire.ts";
import { called, said, thought } from "../make-events.ts";
import { Transcript, failureIn } from "./transcript.ts";

/** The events of the pi agent framework. */
export class PiTranscript extends Transcript {
  protected read(frame: Fields): StreamEvent[] {
    const callId = String(frame.toolCallId);
    switch (frame.type) {
      case "message_end":
        return this.#message(fieldsOf(frame.message));
      case "tool_execution_start":
        return [called(callId, String(frame.toolName), jsonOf(frame.args))];
      case "tool_execution_end":
        return [this.result(callId, frame.isError ? "failed" : "completed", jsonOf(frame.result))];
      case "agent_end":
        this.ended = true;
        return [];
      default:
        return [];
    }
  }

  #message(message: Fields): StreamEvent[] {
    if (message.role !== "assistant") return [];
    const { input, output, cacheRead, cacheWrite, cost } = fieldsOf(message.usage);
    const usage = disjointUsage({ input, output, cacheRead, cacheWrite, cost: fieldsOf(cost).total || undefined });
    this.usage = sumUsage([this.usage, usage]);
    this.ended = message.stopReason !== "toolUse";
    const events = itemsOf(message.content).flatMap((block) => [...thought(block.thinking), ...said(block.text)]);
    if (message.stopReason !== "error" && message.stopReason !== "aborted") return events;
    return [...events, ...this.fail(failureIn(stringOf(message.errorMessage) ?? message.stopReason))];
  }
}
