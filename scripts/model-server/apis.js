// The four model APIs, as far as agents need them. Each turns one reply, `{ id, model, text, calls, usage }`, into the
// frames of a stream and, where its API has one, a whole body. `usage` is in disjoint buckets; each API has its own habit.

const halves = (text) => [text.slice(0, text.length / 2), text.slice(text.length / 2)].filter(Boolean);
const allInput = ({ input, cacheRead }) => input + cacheRead;

const anthropic = {
  route: /\/v1\/messages$/,
  body: ({ id, model, text, calls, usage }) => ({
    id,
    type: "message",
    role: "assistant",
    model,
    content: [...(text ? [{ type: "text", text }] : []), ...calls.map((call) => ({ type: "tool_use", ...call }))],
    stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
    usage: {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      output_tokens: usage.output,
    },
  }),
  frames(reply) {
    const { text, calls } = reply;
    const { stop_reason, usage, ...head } = anthropic.body(reply);
    const blocks = [
      ...(text
        ? [[{ type: "text", text: "" }, halves(text).map((piece) => ({ type: "text_delta", text: piece }))]]
        : []),
      ...calls.map((call) => [
        { type: "tool_use", id: call.id, name: call.name, input: {} },
        [{ type: "input_json_delta", partial_json: JSON.stringify(call.input) }],
      ]),
    ];
    return [
      {
        type: "message_start",
        message: { ...head, content: [], usage: { ...usage, output_tokens: 1 } },
      },
      ...blocks.flatMap(([block, deltas], index) => [
        { type: "content_block_start", index, content_block: block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
      { type: "message_stop" },
    ];
  },
};

const responses = {
  route: /\/responses$/,
  frames({ id, text, calls, usage }) {
    const message = { type: "message", id: `${id}_text`, role: "assistant", content: [{ type: "output_text", text }] };
    const items = calls.map(({ id: call_id, name, namespace, input }) =>
      typeof input === "string"
        ? { type: "custom_tool_call", call_id, name, input }
        : { type: "function_call", call_id, name, namespace, arguments: JSON.stringify(input) },
    );
    const counts = {
      input_tokens: allInput(usage),
      input_tokens_details: { cached_tokens: usage.cacheRead },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: usage.reasoning },
      total_tokens: allInput(usage) + usage.output,
    };
    return [
      { type: "response.created", response: { id } },
      ...[...(text ? [message] : []), ...items].map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id, usage: counts } },
    ];
  },
};

const gemini = {
  route: /:(streamG|g)enerateContent$/,
  body: ({ text, calls, usage }) => ({
    candidates: [
      {
        content: {
          role: "model",
          parts: [
            ...(text ? [{ text }] : []),
            ...calls.map(({ name, input }) => ({ functionCall: { name, args: input } })),
          ],
        },
        finishReason: "STOP",
      },
    ],
    usageMetadata: {
      promptTokenCount: allInput(usage),
      cachedContentTokenCount: usage.cacheRead,
      candidatesTokenCount: usage.output - usage.reasoning,
      thoughtsTokenCount: usage.reasoning,
      totalTokenCount: allInput(usage) + usage.output,
    },
  }),
  frames(reply) {
    const pieces = halves(reply.text);
    const last = gemini.body({ ...reply, text: pieces.pop() });
    return [...pieces.map((text) => ({ candidates: [{ content: { role: "model", parts: [{ text }] } }] })), last];
  },
};

const chat = {
  route: /\/chat\/completions$/,
  body({ id, model, text, calls, usage }) {
    const toolCalls = calls.map((call, index) => ({
      index,
      id: call.id,
      type: "function",
      function: { name: call.name, arguments: JSON.stringify(call.input) },
    }));
    const message = { role: "assistant", content: text || null, ...(calls.length > 0 && { tool_calls: toolCalls }) };
    return {
      id,
      model,
      choices: [{ index: 0, message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }],
      usage: {
        prompt_tokens: allInput(usage),
        prompt_tokens_details: { cached_tokens: usage.cacheRead },
        completion_tokens: usage.output,
        completion_tokens_details: { reasoning_tokens: usage.reasoning },
        total_tokens: allInput(usage) + usage.output,
      },
    };
  },
  frames(reply) {
    const { choices, usage, ...head } = chat.body(reply);
    const [{ message, finish_reason }] = choices;
    const deltas = [
      ...halves(reply.text).map((content) => ({ role: "assistant", content })),
      ...(message.tool_calls ? [{ role: "assistant", tool_calls: message.tool_calls }] : []),
    ];
    return [
      ...deltas.map((delta) => ({ ...head, choices: [{ index: 0, delta }] })),
      { ...head, choices: [{ index: 0, delta: {}, finish_reason }], usage },
      "[DONE]",
    ];
  },
};

export const apis = [anthropic, responses, gemini, chat];
