// The library's side of a request: each API's own way of saying the same thing.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Endpoint } from "./endpoint.ts";
import { transportTo } from "./transport.ts";

export function languageModelAt(endpoint: Endpoint): LanguageModelV3 {
  const { origin, pathname } = new URL(endpoint.baseUrl);
  // With no key the library would take one from the environment. The transport removes the stand-in.
  const settings = { baseURL: origin + pathname, apiKey: endpoint.apiKey || "none", fetch: transportTo(endpoint) };
  const model = endpoint.model ?? "";
  switch (endpoint.api) {
    case "chat":
      return createOpenAICompatible({ ...settings, name: "chat", supportsStructuredOutputs: true }).chatModel(model);
    case "responses":
      return createOpenAI(settings).responses(model);
    case "anthropic":
      return createAnthropic(settings)(model);
    case "gemini":
      return createGoogleGenerativeAI(settings)(model);
  }
}

/** Each provider reads only its own. */
export function providerOptions(effort: string | undefined): SharedV3ProviderOptions {
  return {
    chat: { reasoningEffort: effort },
    // The conversation is kept here, so the service need not store it.
    openai: { reasoningEffort: effort, store: false },
    anthropic: { effort },
    google: effort ? { thinkingConfig: { thinkingLevel: effort } } : {},
  };
}
