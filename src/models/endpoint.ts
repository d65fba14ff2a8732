import type { JsonValue } from "../core/json.ts";
import { oneOf, type Rule } from "../core/rules.ts";

/** OpenAI's chat completions, which most servers speak, its Responses, or a vendor's own. */
export type ModelApi = "chat" | "responses" | "anthropic" | "gemini";

export const modelApi: Rule = oneOf("chat", "responses", "anthropic", "gemini");

/** One model at one service. */
export interface Endpoint {
  api: ModelApi;
  baseUrl: string;
  /** A server that has only one model may need no name. */
  model: string | undefined;
  apiKey?: string;
  headers?: Record<string, string>;
  /** More fields for each request. */
  body?: Record<string, JsonValue>;
}

/** Services count their limits by key and model, so endpoints with the same id are paced together. */
export function serviceId({ baseUrl, model, apiKey }: Endpoint): string {
  return JSON.stringify([baseUrl, model, apiKey]);
}
