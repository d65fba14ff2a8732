import type { StreamEvent } from "../../core/events.ts";
import { inclusiveUsage } from "../../core/token-counts.ts";
import { sumUsage, type Usage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, type Fields } from "../../core/wire.ts";
import { called, resulted, said, thought } from "../../o11y/make-events.ts";
import type { WireShape } from "./reducers.ts";
import { endedBy } from "./finish.ts";

export type AiSdkToolCallLike = WireShape<{ toolCallId: string; toolName: string }>;
export type AiSdkToolResultLike = WireShape<{ toolCallId: string }>;
export type AiSdkUsageLike = WireShape<{ inputTokens?: number; outputTokens?: number }>;
export type AiSdkStepLike = WireShape;
export type AiSdkResultLike = WireShape;

export interface AiSdkTurn {
  events: StreamEvent[];
  usage?: Usage;
  status: "completed" | "waiting";
}

/** The result of the AI SDK's `generateText`. A tool that needs approval becomes an input request. */
export function fromAiSdk(result: AiSdkResultLike): AiSdkTurn {
  const steps = itemsOf(result.steps).length > 0 ? itemsOf(result.steps) : [fieldsOf(result)];
  const parts = steps.flatMap(partsOf);
  const answered = new Set(
    parts.filter((part) => part.type === "tool-approval-response").map((part) => part.approvalId),
  );
  const requests = parts
    .filter((part) => part.type === "tool-approval-request" && !part.isAutomatic && !answered.has(part.approvalId))
    .map((part) => approvalRequest(part.approvalId, fieldsOf(part.toolCall)));
  const total = usageOf(result.totalUsage ?? result.usage);
  const turn: AiSdkTurn = {
    events: [...resultsOfApprovals(result, parts), ...parts.flatMap(partEvents), ...requests],
    usage: total ? { ...total, requests: steps.length } : sumUsage(steps.map((step) => usageOf(step.usage))),
    status: requests.length > 0 ? "waiting" : "completed",
  };
  return endedBy(fieldsOf(result).finishReason, turn);
}

/** What the result adds to the conversation. */
export function responseMessagesOf(result: AiSdkResultLike): Fields[] {
  return itemsOf(result.responseMessages ?? fieldsOf(result.response).messages);
}

export function approvalRequest(id: unknown, { toolName, input }: Fields): StreamEvent {
  const options = [{ id: "approve" }, { id: "deny" }];
  return {
    type: "input.requested",
    request: { id: String(id), action: String(toolName), input: jsonOf(input), options },
  };
}

/** Before version 5, a step had no `content`. */
function partsOf(step: Fields): Fields[] {
  if (Array.isArray(step.content)) return itemsOf(step.content);
  return [
    { type: "reasoning", text: step.reasoningText ?? step.reasoning },
    ...itemsOf(step.toolCalls).map((call) => ({ input: call.args, ...call, type: "tool-call" })),
    ...itemsOf(step.toolResults).map((each) => ({ output: each.result, ...each, type: "tool-result" })),
    { type: "text", text: step.text },
  ];
}

function partEvents(part: Fields): StreamEvent[] {
  const callId = String(part.toolCallId ?? fieldsOf(part.toolCall).toolCallId);
  switch (part.type) {
    case "text":
      return said(part.text);
    case "reasoning":
      return thought(part.text);
    case "tool-call":
      return [called(callId, String(part.toolName), jsonOf(part.input))];
    case "tool-result":
      return [resulted(callId, "completed", jsonOf(part.output))];
    case "tool-error":
      return [resulted(callId, "failed", jsonOf(part.error))];
    case "tool-approval-response":
      return part.approved ? [] : [resulted(callId, "rejected")];
    default:
      return [];
  }
}

/** A call that was approved or denied is settled before the first step, and shows only in the first message. */
function resultsOfApprovals(result: AiSdkResultLike, parts: Fields[]): StreamEvent[] {
  const [first] = responseMessagesOf(result);
  const inSteps = new Set(parts.filter((part) => part.type === "tool-result").map((part) => part.toolCallId));
  return itemsOf(first?.role === "tool" && first.content)
    .filter((part) => part.type === "tool-result" && !inSteps.has(part.toolCallId))
    .map((part) => {
      const { type, value, reason } = fieldsOf(part.output);
      const status =
        type === "execution-denied" ? "rejected" : String(type).startsWith("error") ? "failed" : "completed";
      return resulted(String(part.toolCallId), status, jsonOf(value ?? reason));
    });
}

function usageOf(reported: unknown): Usage | undefined {
  const usage = fieldsOf(reported);
  const details = fieldsOf(usage.inputTokenDetails);
  return inclusiveUsage({
    input: usage.inputTokens ?? usage.promptTokens,
    output: usage.outputTokens ?? usage.completionTokens,
    cacheRead: details.cacheReadTokens ?? usage.cachedInputTokens,
    cacheWrite: details.cacheWriteTokens,
  });
}
