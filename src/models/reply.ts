import type {
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
  LanguageModelV3Message,
  LanguageModelV3Usage,
} from "@ai-sdk/provider";
import { chatCompletionUsage, disjointUsage } from "../core/token-counts.ts";
import type { Usage } from "../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, parseJson } from "../core/wire.ts";
import { isRecord } from "../core/json.ts";
import type { ModelApi } from "./endpoint.ts";
import type { Diagnosis } from "./failure.ts";
import { unfinishedBy } from "./finish.ts";
import { splitReasoning } from "./reasoning.ts";

export type Message = LanguageModelV3Message;

type Part = Extract<Message, { role: "assistant" }>["content"][number];

export interface Reply {
  text: string;
  reasoning: string;
  /** Their arguments are as the model wrote them, and need not be JSON. */
  calls: { id: string; name: string; arguments: string }[];
  /** What to send back in the next request of the conversation. */
  message: Message;
  /** Why it is not whole, if it is not. */
  unfinished?: Diagnosis;
}

export function replyOf({ content, finishReason, response }: LanguageModelV3GenerateResult, api: ModelApi): Reply {
  const all = (type: "text" | "reasoning"): string[] =>
    content.flatMap((part) => (part.type === type ? part.text : []));
  const { text, reasoning } = splitReasoning(all("text").join(""));
  const body = fieldsOf(response?.body);
  return {
    text,
    reasoning: [...all("reasoning"), reasoning].filter(Boolean).join("\n\n"),
    calls: content.flatMap((part) =>
      part.type === "tool-call" ? { id: part.toolCallId, name: part.toolName, arguments: part.input } : [],
    ),
    message: {
      role: "assistant",
      content: content.flatMap(sentBack),
      providerOptions: api === "chat" ? { openaiCompatible: ownFieldsOf(itemsOf(body.choices)[0]?.message) } : {},
    },
    unfinished: unfinishedBy(fieldsOf(body.promptFeedback).blockReason ? "safety" : finishReason.raw),
  };
}

/** Services want their signatures and reasoning back as they gave them, under names that the library does not all know. */
function ownFieldsOf(message: unknown): Record<string, ReturnType<typeof jsonOf> | undefined> {
  const given = jsonOf(message);
  if (!isRecord(given)) return {};
  const hasIds = itemsOf(given.tool_calls).every(({ id }) => id);
  const { tool_calls: _calls, ...rest } = given;
  return { reasoning_content: undefined, ...(hasIds ? given : rest), role: "assistant" };
}

function sentBack(part: LanguageModelV3Content): Part[] {
  const providerOptions = part.providerMetadata;
  if (part.type === "text" || part.type === "reasoning") return [{ type: part.type, text: part.text, providerOptions }];
  if (part.type !== "tool-call") return [];
  const { toolCallId, toolName, input } = part;
  return [{ type: "tool-call", toolCallId, toolName, input: parseJson(input) ?? {}, providerOptions }];
}

export function usageOf({ inputTokens, outputTokens, raw }: LanguageModelV3Usage, api: ModelApi): Usage | undefined {
  if (api === "chat") return chatCompletionUsage(raw);
  const { noCache: input, cacheRead, cacheWrite } = inputTokens;
  return disjointUsage({ input, output: outputTokens.total, cacheRead, cacheWrite, cost: raw?.cost });
}
