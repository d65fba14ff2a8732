import type { StreamEvent } from "../../core/events.ts";
import { chatCompletionUsage, inclusiveUsage } from "../../core/token-counts.ts";
import type { Turn } from "../../core/turn.ts";
import { sumUsage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, stringOf, textOfContent, type Fields } from "../../core/wire.ts";
import { splitReasoning } from "../../models/reasoning.ts";
import { called, parseArguments, said, thought } from "../../o11y/make-events.ts";
import { endedBy } from "./finish.ts";
import type { WireShape } from "./reducers.ts";

export type ChatCompletionToolCallLike = WireShape<{ id: string; function?: { name: string; arguments: string } }>;
export type ChatCompletionMessageLike = WireShape<{ tool_calls?: ChatCompletionToolCallLike[] }>;
export type ChatCompletionUsageLike = WireShape<{ prompt_tokens?: number; completion_tokens?: number }>;
export type ChatCompletionLike = WireShape<{
  choices: { message: ChatCompletionMessageLike }[];
  usage?: ChatCompletionUsageLike | null;
}>;

export type ResponseOutputItemLike = WireShape<{ type: string }>;
export type ResponseOutputTextLike = WireShape<{ type: "output_text"; text: string }>;
export type ResponseMessageItemLike = WireShape<{ type: "message"; content: ResponseOutputItemLike[] }>;
export type ResponseFunctionCallItemLike = WireShape<{
  type: "function_call";
  call_id: string;
  name: string;
  arguments: string;
}>;
export type ResponseUsageLike = WireShape<{ input_tokens?: number; output_tokens?: number }>;
export type ResponseLike = WireShape<{ output: ResponseOutputItemLike[]; usage?: ResponseUsageLike | null }>;

/** One response of the chat-completions API. Its calls have no results, since nothing has run them. */
export function fromChatCompletion(response: ChatCompletionLike): Turn {
  const { message, finish_reason: finishReason } = itemsOf(response.choices)[0] ?? {};
  return endedBy<Turn>(finishReason, {
    events: chatMessageEvents(fieldsOf(message)),
    status: "completed",
    usage: sumUsage([chatCompletionUsage(response.usage)]),
  });
}

function chatMessageEvents(message: Fields): StreamEvent[] {
  const calls = itemsOf(message.tool_calls).map((call) => {
    const { name, arguments: args, input } = fieldsOf(call.function ?? call.custom);
    return called(String(call.id), String(name), parseArguments(args ?? input));
  });
  const { reasoning, text } = splitReasoning(textOfContent(message.content));
  const thoughts = [message.reasoning_content ?? message.reasoning, reasoning].flatMap(thought);
  return [...thoughts, ...said(text || message.refusal), ...calls];
}

/** One response of OpenAI's Responses API. */
export function fromResponses(response: ResponseLike): Turn {
  const { input_tokens: input, output_tokens: output, input_tokens_details: details } = fieldsOf(response.usage);
  const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = fieldsOf(details);
  const usage = sumUsage([inclusiveUsage({ input, output, cacheRead, cacheWrite })]);
  const events = itemsOf(response.output).flatMap(outputEvents);
  if (response.status !== "failed")
    return endedBy<Turn>(fieldsOf(response.incomplete_details).reason, { events, status: "completed", usage });
  const message = stringOf(fieldsOf(response.error).message) ?? "the response failed";
  return { events: [...events, { type: "error", message }], status: "failed", usage };
}

function outputEvents(item: Fields): StreamEvent[] {
  if (item.type === "message") return said(textOfContent(item.content) || itemsOf(item.content)[0]?.refusal);
  if (item.type === "reasoning") return thought(textOfContent(item.summary));
  // Hosted tools, such as `web_search_call`, are calls too.
  const kind = stringOf(item.type)?.match(/^(.*)_call$/)?.[1];
  if (kind === undefined) return [];
  const input = parseArguments(item.arguments ?? item.input ?? item.action);
  return [called(String(item.call_id ?? item.id), stringOf(item.name) ?? kind, input)];
}
