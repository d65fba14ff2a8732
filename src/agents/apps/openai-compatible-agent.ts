import { postChatCompletion } from "../../core/chat-request.ts";
import { completeCoverage } from "../../core/coverage.ts";
import { UsageError, messageOf } from "../../core/errors.ts";
import type { StreamEvent } from "../../core/events.ts";
import { isRecord, type JsonValue } from "../../core/json.ts";
import { registerSecret } from "../../core/redact.ts";
import { chatCompletionUsage } from "../../core/token-counts.ts";
import type { Turn, TurnInput } from "../../core/turn.ts";
import { sumUsage, type Usage } from "../../core/usage.ts";
import { fieldsOf, itemsOf, jsonOf, stringOf, type Fields } from "../../core/wire.ts";
import { resulted } from "../../o11y/make-events.ts";
import type { Failure } from "../../o11y/transcripts/transcript.ts";
import { anyText, object, positive, text, variables } from "../../core/rules.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import { defineAgent, type Agent, type AgentContext } from "../agent.ts";
import { identified } from "../identity.ts";
import { httpUrl, identity, toolSet } from "../option-rules.ts";
import { chatMessageEvents } from "../convert/openai.ts";
import { reportLive, throwUnlessAgents } from "../outcome.ts";
import { registerSecretHeaders } from "../secrets.ts";

const MAX_STEPS = 20;

export interface OpenAiCompatibleTool {
  description?: string;
  /** A JSON Schema. */
  parameters?: object;
  /** What it throws is a failed call, which the model is told of. */
  execute(input: Record<string, JsonValue>, ctx: AgentContext): unknown;
}

export interface OpenAiCompatibleAgentOptions {
  /** Such as `http://localhost:11434/v1`. */
  baseUrl: string;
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
  model: text,
  apiKey: anyText,
  apiKeyEnv: text,
  system: anyText,
  tools: toolSet,
  maxSteps: positive,
  headers: variables,
  body: object,
};

/** Any chat-completions server, with the conversation kept here. */
export function openAiCompatibleAgent(options: OpenAiCompatibleAgentOptions): Agent {
  checkOptions("openAiCompatibleAgent", options, RULES, ["baseUrl"]);
  const name = options.name ?? "openai-compatible";
  const agent = defineAgent({
    name,
    version: options.version,
    model: options.model,
    coverage: completeCoverage,
    preflight: () => void keyOf(name, options),
    send: (input, ctx) => runTurn(name, options, input, ctx),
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

async function runTurn(
  name: string,
  options: OpenAiCompatibleAgentOptions,
  input: TurnInput,
  ctx: AgentContext,
): Promise<Turn> {
  const history = ctx.session.history<Fields>();
  const messages = [...history.get(), userMessage(input)];
  const events: StreamEvent[] = [];
  let usage: Usage | undefined;
  const add = (more: StreamEvent[]): void => {
    events.push(...more);
    reportLive(ctx, more, usage);
  };
  const fail = (failure: Failure): Turn => {
    throwUnlessAgents(name, failure);
    return { events: [...events, { type: "error", message: failure.message }], status: "failed", usage };
  };

  const maxSteps = options.maxSteps ?? MAX_STEPS;
  for (let step = 0; step < maxSteps; step++) {
    const outcome = await postChatCompletion({
      baseUrl: options.baseUrl,
      apiKey: keyOf(name, options),
      headers: { ...ctx.telemetry?.headers, ...options.headers },
      body: bodyFor(options, messages, ctx),
      signal: ctx.signal,
    });
    if ("failure" in outcome) return fail({ by: "service", ...outcome.failure });
    const reply = fieldsOf(outcome.reply);
    const message = itemsOf(reply.choices)[0]?.message;
    if (!isRecord(message))
      return fail({ by: "service", message: `${options.baseUrl} did not answer with a chat completion` });
    usage = sumUsage([usage, chatCompletionUsage(reply.usage)]);
    const spoken = chatMessageEvents(message);
    const calls = spoken.filter((event) => event.type === "action.called");
    add(spoken);
    messages.push(message);
    for (const call of calls) {
      const { status, output } = await execute(options.tools ?? {}, call, ctx);
      add([resulted(call.callId, status, output)]);
      messages.push({ role: "tool", tool_call_id: call.callId, content: stringOf(output) ?? JSON.stringify(output) });
    }
    history.commit(messages);
    if (calls.length === 0) return { events, status: "completed", usage };
  }
  return fail({ by: "agent", message: `the model was still calling tools after ${maxSteps} requests` });
}

function userMessage({ text, files = [] }: TurnInput): Fields {
  const attached = files.map(({ filename, mimeType, dataBase64 }) => {
    const url = `data:${mimeType};base64,${dataBase64}`;
    return mimeType.startsWith("image/")
      ? { type: "image_url", image_url: { url } }
      : { type: "file", file: { filename, file_data: url } };
  });
  return { role: "user", content: attached.length > 0 ? [{ type: "text", text }, ...attached] : text };
}

function bodyFor(options: OpenAiCompatibleAgentOptions, messages: Fields[], ctx: AgentContext): Fields {
  const tools = Object.entries(options.tools ?? {}).map(([name, { description, parameters }]) => ({
    type: "function",
    function: { name, description, parameters: parameters ?? { type: "object", properties: {} } },
  }));
  return {
    model: ctx.model ?? options.model,
    reasoning_effort: ctx.reasoningEffort,
    ...(tools.length > 0 && { tools }),
    ...options.body,
    messages: options.system ? [{ role: "system", content: options.system }, ...messages] : messages,
  };
}

async function execute(
  tools: Record<string, OpenAiCompatibleTool>,
  { name, input }: { name: string; input: JsonValue },
  ctx: AgentContext,
): Promise<{ status: "completed" | "failed"; output: JsonValue }> {
  if (!Object.hasOwn(tools, name)) return { status: "failed", output: `there is no tool ${name}` };
  if (!isRecord(input)) return { status: "failed", output: "the arguments are not a JSON object" };
  try {
    return { status: "completed", output: jsonOf(await tools[name]?.execute(input, ctx)) };
  } catch (error) {
    ctx.signal.throwIfAborted();
    return { status: "failed", output: messageOf(error) };
  }
}
