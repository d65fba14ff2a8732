// One turn of a model with tools: ask it, run the tools that it calls, and ask again until it calls none.
import { messageOf } from "../../core/errors.ts";
import type { StreamEvent } from "../../core/events.ts";
import { isRecord, type JsonValue } from "../../core/json.ts";
import type { InputFile, Turn, TurnInput } from "../../core/turn.ts";
import { sumUsage, type Usage } from "../../core/usage.ts";
import { jsonOf, stringOf } from "../../core/wire.ts";
import type { Request } from "../../models/client.ts";
import type { Endpoint, ModelApi } from "../../models/endpoint.ts";
import { ServiceFault } from "../../models/failure.ts";
import type { Message, Reply } from "../../models/reply.ts";
import { WAITER, type HasWaiter } from "../../models/waiting.ts";
import { called, parseArguments, resulted, said, thought } from "../../o11y/make-events.ts";
import type { AgentContext } from "../agent.ts";
import { reportLive } from "../outcome.ts";

export interface OpenAiCompatibleTool {
  description?: string;
  /** A JSON Schema. */
  parameters?: object;
  /** What it throws is a failed call, which the model is told of. */
  execute(input: Record<string, JsonValue>, ctx: AgentContext): unknown;
}

export interface Chat {
  name: string;
  endpoint: Endpoint;
  system: string | undefined;
  tools: Record<string, OpenAiCompatibleTool>;
  maxSteps: number;
}

type UserPart = Extract<Message, { role: "user" }>["content"][number];

export async function chatTurn(chat: Chat, input: TurnInput, ctx: AgentContext & HasWaiter): Promise<Turn> {
  const { generate } = await import("../../models/client.ts");
  const history = ctx.session.history<Message>();
  const messages = [...history.get(), userMessage(input, chat.endpoint.api)];
  const events: StreamEvent[] = [];
  let usage: Usage | undefined;
  const add = (more: StreamEvent[]): void => {
    events.push(...more);
    reportLive(ctx, more, usage);
  };
  const failed = (message: string): Turn => ({
    events: [...events, { type: "error", message }],
    status: "failed",
    usage,
  });

  for (let step = 0; step < chat.maxSteps; step++) {
    const request = requestOf(chat, messages, ctx);
    const outcome = await generate(chat.endpoint, request, { signal: ctx.signal, waiter: ctx[WAITER] });
    usage = sumUsage([usage, outcome.usage]);
    add("reply" in outcome ? [...thought(outcome.reply.reasoning), ...said(outcome.reply.text)] : []);
    if ("failure" in outcome) {
      const { failure, diagnosis } = outcome;
      if (diagnosis.kind !== "request") throw new ServiceFault(chat.name, failure, diagnosis);
      return failed(`${chat.name} ${diagnosis.advice}: ${failure.message}`);
    }
    const { calls, message, unfinished } = outcome.reply;
    if (unfinished) return failed(`the model ${unfinished.advice}`);
    add(calls.map((call) => called(call.id, call.name, parseArguments(call.arguments))));
    messages.push(message);
    for (const call of calls) {
      const { status, output } = await execute(chat.tools, call, ctx);
      add([resulted(call.id, status, output)]);
      messages.push(toolMessage(call, output));
    }
    history.commit(messages);
    if (calls.length === 0) return { events, status: "completed", usage };
  }
  return failed(`the model was still calling tools after ${chat.maxSteps} requests`);
}

function requestOf({ system, tools }: Chat, messages: Message[], { reasoningEffort }: AgentContext): Request {
  const offered: Request["tools"] = Object.entries(tools).map(([name, { description, parameters }]) => ({
    type: "function",
    name,
    description,
    inputSchema: parameters ?? { type: "object", properties: {} },
  }));
  const prompt: Message[] = system ? [{ role: "system", content: system }, ...messages] : messages;
  return { prompt, tools: offered.length > 0 ? offered : undefined, reasoningEffort };
}

function userMessage({ text, files = [] }: TurnInput, api: ModelApi): Message {
  return { role: "user", content: [{ type: "text", text }, ...files.map((file) => filePart(file, api))] };
}

function filePart({ filename, mimeType, dataBase64: data }: InputFile, api: ModelApi): UserPart {
  if (/^text\/|[/+](json|xml)$/.test(mimeType) && !mimeType.startsWith("image/"))
    return { type: "text", text: `----- ${filename ?? "a file"} -----\n${Buffer.from(data, "base64").toString()}` };
  if (api !== "chat" || /^(image\/|audio\/(wav|mpeg|mp3)$)/.test(mimeType))
    return { type: "file", filename, mediaType: mimeType, data };
  // The library lets only a PDF through as a file. Whether another kind is taken is for the server to say.
  const file = { filename, file_data: `data:${mimeType};base64,${data}` };
  return {
    type: "file",
    filename,
    mediaType: "application/pdf",
    data,
    providerOptions: { openaiCompatible: { file } },
  };
}

function toolMessage({ id: toolCallId, name: toolName }: Reply["calls"][number], output: JsonValue): Message {
  const value = stringOf(output) ?? JSON.stringify(output);
  return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output: { type: "text", value } }] };
}

async function execute(
  tools: Chat["tools"],
  { name, arguments: written }: Reply["calls"][number],
  ctx: AgentContext,
): Promise<{ status: "completed" | "failed"; output: JsonValue }> {
  const input = parseArguments(written);
  if (!Object.hasOwn(tools, name)) return { status: "failed", output: `there is no tool ${name}` };
  if (!isRecord(input)) return { status: "failed", output: "the arguments are not a JSON object" };
  try {
    return { status: "completed", output: jsonOf(await tools[name]?.execute(input, ctx)) };
  } catch (error) {
    ctx.signal.throwIfAborted();
    return { status: "failed", output: messageOf(error) };
  }
}
