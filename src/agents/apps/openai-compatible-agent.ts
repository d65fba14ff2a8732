import { completeCoverage } from "../../core/coverage.ts";
import { UsageError } from "../../core/errors.ts";
import type { JsonValue } from "../../core/json.ts";
import { registerSecret, registerSecretHeaders } from "../../core/redact.ts";
import { anyText, object, positive, text, variables } from "../../core/rules.ts";
import { modelApi, type Endpoint, type ModelApi } from "../../models/endpoint.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import { defineAgent, type Agent, type AgentContext } from "../agent.ts";
import { identified } from "../identity.ts";
import { httpUrl, identity, toolSet } from "../option-rules.ts";
import { chatTurn, type OpenAiCompatibleTool } from "./chat-turn.ts";

export type { OpenAiCompatibleTool };

const MAX_STEPS = 20;

export interface OpenAiCompatibleAgentOptions {
  /** Such as `http://localhost:11434/v1`. */
  baseUrl: string;
  /** What the server speaks. Default: `"chat"`, for chat completions. */
  api?: ModelApi;
  /** Used when the experiment names no model. */
  model?: string;
  apiKey?: string;
  /** The name of the variable that holds the key. With neither option, no key is sent. */
  apiKeyEnv?: string;
  name?: string;
  version?: string;
  system?: string;
  tools?: Record<string, OpenAiCompatibleTool>;
  /** Model requests per turn. Default: 20. Reaching it fails the turn. */
  maxSteps?: number;
  headers?: Record<string, string>;
  /** More fields for the request's body, such as `temperature`. */
  body?: Record<string, JsonValue>;
}

const RULES = {
  ...identity,
  baseUrl: httpUrl,
  api: modelApi,
  model: text,
  apiKey: anyText,
  apiKeyEnv: text,
  system: anyText,
  tools: toolSet,
  maxSteps: positive,
  headers: variables,
  body: object,
};

/** A model at any chat-completions server, with the conversation kept here. */
export function openAiCompatibleAgent(options: OpenAiCompatibleAgentOptions): Agent {
  checkOptions("openAiCompatibleAgent", options, RULES, ["baseUrl"]);
  const name = options.name ?? "openai-compatible";
  const agent = defineAgent({
    name,
    version: options.version,
    model: options.model,
    coverage: completeCoverage,
    preflight: () => void keyOf(name, options),
    async send(input, ctx) {
      const { system, tools = {}, maxSteps = MAX_STEPS } = options;
      return chatTurn({ name, endpoint: endpointOf(name, options, ctx), system, tools, maxSteps }, input, ctx);
    },
  });
  return identified(agent, () => ({ options, address: options.baseUrl }));
}

function keyOf(name: string, { apiKey, apiKeyEnv, headers }: OpenAiCompatibleAgentOptions): string | undefined {
  const key = apiKey || (apiKeyEnv && process.env[apiKeyEnv]);
  if (apiKeyEnv && !key)
    throw new UsageError(`${name} has no API key`, `Set ${apiKeyEnv} in the environment or in .env.`);
  registerSecret(key);
  registerSecretHeaders(headers);
  return key;
}

function endpointOf(name: string, options: OpenAiCompatibleAgentOptions, ctx: AgentContext): Endpoint {
  const { api = "chat", baseUrl, body } = options;
  const headers = { ...ctx.telemetry?.headers, ...options.headers };
  return { api, baseUrl, model: ctx.model ?? options.model, apiKey: keyOf(name, options), headers, body };
}
