import type { StreamEvent } from "../../core/events.ts";
import { jsonOf, stringOf, type Fields } from "../../core/wire.ts";
import { called, resulted, said, thought } from "../../o11y/make-events.ts";
import { Transcript, failureIn } from "../../o11y/transcripts/transcript.ts";
import { approvalRequest } from "../convert/ai-sdk.ts";

/** The chunks of the AI SDK's UI message stream. */
export class UiMessageTranscript extends Transcript {
  /** The stream with its deltas joined. The SDK copies the whole message for each chunk that it is given. */
  readonly chunks: Fields[] = [];
  readonly #texts = new Map<string, { type: string; id: unknown; delta: string }>();
  readonly #calls = new Map<unknown, Fields>();
  readonly #approvals = new Map<unknown, StreamEvent>();

  override end(): StreamEvent[] {
    return [...[...this.#texts.keys()].flatMap((key) => this.#endText(key)), ...this.#approvals.values()];
  }

  protected read(chunk: Fields): StreamEvent[] {
    const type = String(chunk.type);
    const key = `${type.split("-")[0]}:${String(chunk.id)}`;
    if (type === "tool-input-delta") return [];
    if (type === "text-delta" || type === "reasoning-delta") {
      const delta = (this.#texts.get(key)?.delta ?? "") + (stringOf(chunk.delta) ?? "");
      this.#texts.set(key, { ...this.#texts.get(key), ...chunk, type, id: chunk.id, delta });
      return [];
    }
    const events = type === "text-end" || type === "reasoning-end" ? this.#endText(key) : this.#eventsOf(chunk);
    this.chunks.push(chunk);
    return events;
  }

  #endText(key: string): StreamEvent[] {
    const whole = this.#texts.get(key);
    if (!whole) return [];
    this.#texts.delete(key);
    this.chunks.push(whole);
    return whole.type === "text-delta" ? said(whole.delta) : thought(whole.delta);
  }

  #eventsOf(chunk: Fields): StreamEvent[] {
    const callId = String(chunk.toolCallId);
    const call = (): StreamEvent => called(callId, String(chunk.toolName), jsonOf(chunk.input));
    switch (chunk.type) {
      case "tool-input-available":
        this.#calls.set(callId, chunk);
        return [call()];
      case "tool-input-error":
        return [call(), resulted(callId, "failed", jsonOf(chunk.errorText))];
      case "tool-output-available":
        return chunk.preliminary ? [] : [resulted(callId, "completed", jsonOf(chunk.output))];
      case "tool-output-error":
        return [resulted(callId, "failed", jsonOf(chunk.errorText))];
      case "tool-output-denied":
        return [resulted(callId, "rejected")];
      case "tool-approval-request":
        this.#approvals.set(chunk.approvalId, approvalRequest(chunk.approvalId, this.#calls.get(callId) ?? {}));
        return [];
      case "tool-approval-response":
        this.#approvals.delete(chunk.approvalId);
        return [];
      case "error":
        return this.fail(failureIn(stringOf(chunk.errorText) ?? "the stream failed"));
      case "abort":
        return this.fail({ by: "agent", message: stringOf(chunk.reason) ?? "the stream was aborted" });
      case "finish":
        this.ended = chunk.finishReason !== "error";
        return [];
      default:
        return [];
    }
  }
}
