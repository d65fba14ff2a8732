import type { LanguageModelV3Content, LanguageModelV3GenerateResult, LanguageModelV3Message } from "@ai-sdk/provider";
import { chatCompletionUsage, disjointUsage } from "../core/token-counts.ts";
import type { Usage } from "../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, numberOf, parseJson, type Fields } from "../core/wire.ts";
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
  /** The server seems to have cut the prompt to its context. */
  isPromptCut?: boolean;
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
    isPromptCut: isCutByOllama(body),
  };
}

/** Ollama cuts a long prompt and does not say so. The count of tokens is then the context's size, which is a power of two. */
function isCutByOllama({ system_fingerprint: server, reportedUsage }: Fields): boolean {
  const tokens = numberOf(fieldsOf(reportedUsage).prompt_tokens) ?? 0;
  return server === "fp_ollama" && tokens >= 2047 && [0, 1].some((less) => Number.isInteger(Math.log2(tokens + less)));
}

/** Services want their signatures and reasoning back as they gave them, under names that the library does not all know. */
function ownFieldsOf(message: unknown): Record<string, ReturnType<typeof jsonOf> | undefined> {
  const given = jsonOf(message);
  if (!isRecord(given)) return {};
  const hasIds = itemsOf(given.tool_calls).every(({ id }) => id);
  const { tool_calls: _calls, ...rest } = given;
  return { reasoning_content: undefined, ...(hasIds ? given : rest) };
}

function sentBack(part: LanguageModelV3Content): Part[] {
  const providerOptions = part.providerMetadata;
  if (part.type === "text" || part.type === "reasoning") return [{ type: part.type, text: part.text, providerOptions }];
  if (part.type !== "tool-call") return [];
  const { toolCallId, toolName, input } = part;
  return [{ type: "tool-call", toolCallId, toolName, input: parseJson(input) ?? {}, providerOptions }];
}

export function usageOf({ usage, response }: LanguageModelV3GenerateResult, api: ModelApi): Usage | undefined {
  if (api === "chat") return chatCompletionUsage(fieldsOf(response?.body).reportedUsage);
  const { inputTokens, outputTokens, raw } = usage;
  const { noCache: input, cacheRead, cacheWrite } = inputTokens;
  return disjointUsage({ input, output: outputTokens.total, cacheRead, cacheWrite, cost: raw?.cost });
}
