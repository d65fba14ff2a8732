// A service with the given habits, over any of the four APIs.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const REASONING = "that is forbidden";

/** What a request asks for, whatever the API. */
const READERS = {
  chat: (body) => ({
    tool: body.tools?.[0].function,
    forced: typeof body.tool_choice === "object",
    schema: body.response_format?.json_schema?.schema,
    json: body.response_format?.type === "json_object",
    hasResult: body.messages.at(-1).role === "tool",
  }),
  responses: (body) => ({
    tool: body.tools?.[0],
    forced: typeof body.tool_choice === "object",
    schema: body.text?.format?.schema,
    json: body.text?.format?.type === "json_object",
    hasResult: body.input.at(-1).type === "function_call_output",
  }),
  anthropic: (body) => ({
    tool: body.tools?.[0] && { name: body.tools[0].name, parameters: body.tools[0].input_schema },
    forced: ["tool", "any"].includes(body.tool_choice?.type),
    schema: body.output_config?.format?.schema,
    hasResult: body.messages.at(-1).content[0].type === "tool_result",
  }),
  gemini: ({ tools, toolConfig, generationConfig: config = {}, contents }) => ({
    tool: tools?.[0].functionDeclarations[0],
    forced: toolConfig?.functionCallingConfig.mode === "ANY",
    schema: config.responseJsonSchema ?? config.responseSchema,
    json: config.responseMimeType === "application/json" && !config.responseJsonSchema && !config.responseSchema,
    hasResult: "functionResponse" in contents.at(-1).parts[0],
  }),
};

/** Each reply is of 100 fresh tokens and 20 of output. */
const WRITERS = {
  chat({ text = "", call, finish }, { reasoning, wantsBack }) {
    const inFront = {
      "<think>": `<think>${REASONING}</think>`,
      "<thought>": `<thought>${REASONING}</thought>`,
      "</think>": `${REASONING}\n</think>\n\n`,
    }[reasoning];
    const message = {
      role: "assistant",
      content: (inFront ?? "") + text || null,
      ...(wantsBack && { [wantsBack]: [{ type: "reasoning.encrypted", data: "abc" }] }),
      ...(reasoning && !inFront && { [reasoning]: REASONING }),
      tool_calls: call && [
        { id: "c1", type: "function", function: { name: call.name, arguments: JSON.stringify(call.input) } },
      ],
    };
    return {
      choices: [{ index: 0, message, finish_reason: finish ?? (call ? "tool_calls" : "stop") }],
      usage: { prompt_tokens: 100, completion_tokens: 20 },
    };
  },
  responses: ({ text, call, finish }) => ({
    id: "resp_1",
    created_at: 1,
    model: "m",
    status: finish ? "incomplete" : "completed",
    error: null,
    incomplete_details: finish ? { reason: finish } : null,
    output: [
      { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: REASONING }], encrypted_content: "abc" },
      call
        ? { type: "function_call", id: "fc_1", call_id: "c1", name: call.name, arguments: JSON.stringify(call.input) }
        : {
            type: "message",
            id: "msg_1",
            role: "assistant",
            content: [{ type: "output_text", text, annotations: [] }],
          },
    ],
    usage: { input_tokens: 100, output_tokens: 20 },
  }),
  anthropic: ({ text, call, finish }) => ({
    type: "message",
    role: "assistant",
    content: [
      { type: "thinking", thinking: REASONING, signature: "abc" },
      call ? { type: "tool_use", id: "c1", ...call } : { type: "text", text },
    ],
    stop_reason: finish ?? (call ? "tool_use" : "end_turn"),
    usage: { input_tokens: 100, output_tokens: 20 },
  }),
  gemini: ({ text, call, finish }) => ({
    candidates: [
      {
        content: {
          role: "model",
          parts: [
            { text: REASONING, thought: true },
            call ? { functionCall: { name: call.name, args: call.input }, thoughtSignature: "abc" } : { text },
          ],
        },
        finishReason: finish ?? "STOP",
      },
    ],
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 15, thoughtsTokenCount: 5, totalTokenCount: 120 },
  }),
};

const ROUTES = {
  chat: /\/chat\/completions$/,
  responses: /\/responses$/,
  anthropic: /\/messages$/,
  gemini: /:generateContent$/,
};
const KEY_HEADERS = { anthropic: "x-api-key", gemini: "x-goog-api-key" };

/** `answer` is what the model would put in a tool call or an object. `before` are the replies to the first requests. */
export async function standIn(habits, { answer = () => ({}), before = [] } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const path = request.url.split("?")[0];
    const api = Object.keys(ROUTES).find((name) => ROUTES[name].test(path));
    const body = await json(request);
    requests.push({ api, url: request.url, headers: request.headers, body, at: Date.now() });
    const isServed = path.startsWith(habits.path ?? "/v1") && (api === (habits.api ?? "chat") || habits.hasResponses);
    const hasKey = request.headers[KEY_HEADERS[api] ?? "authorization"]?.endsWith("made-up-key");
    const reply = !isServed
      ? { status: 404, body: {} }
      : !hasKey
        ? { status: 401, body: {} }
        : (before[requests.length - 1] ?? replyTo(api, body, habits, answer));
    if (reply.reset) return void request.socket.resetAndDestroy();
    response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
    response.end(JSON.stringify(reply.body ?? WRITERS[api]({ text: "The answer i", ...reply }, habits)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}${habits.path ?? "/v1"}`;
  return { requests, settings: { baseUrl, model: habits.model ?? "m", api: habits.api } };
}

function replyTo(api, body, habits, answer) {
  const asked = READERS[api](body);
  const sent = JSON.stringify(body);
  const bad = (message) => ({ status: 400, body: { error: { message } } });
  const field = habits.refuses?.find((name) => sent.includes(`"${name}":`));
  if (field) return bad(`${field} is not supported`);
  if (habits.refusesNumberEnums && /"enum":\[\d/.test(sent)) return bad("enum: only allowed for STRING type");
  if (asked.hasResult && api !== "chat" && !sent.includes('"abc"')) return bad("the signature must be sent back");
  if (asked.hasResult && habits.wantsBack && !body.messages.at(-2)[habits.wantsBack])
    return bad("send the reasoning back");

  const features = [asked.tool && "tools", asked.forced && "forced", asked.schema && "schema", asked.json && "json"];
  const treatments = api === "responses" ? [] : features.flatMap((name) => (name && habits[name]) || []);
  const refused = treatments.find(({ status }) => status);
  if (refused) return refused;
  if (treatments.includes("ignored") || asked.hasResult || !features.some(Boolean)) return { text: "Fine." };
  const input = answer(sent);
  if (asked.tool) return { text: "", call: { name: asked.tool.name, input } };
  return { text: habits.fences ? `\`\`\`json\n${JSON.stringify(input)}\n\`\`\`` : JSON.stringify(input) };
}
