import { expect, test } from "vitest";
import { toolCallsOf } from "../../src/core/calls.ts";
import { lastReply } from "../../src/core/events.ts";
import * as adapter from "../../src/entries/adapter.ts";
import { GeminiTranscript } from "../../src/o11y/transcripts/gemini.ts";
import { converse } from "../support/agents.ts";

const usageAfter = (reducer, frame) => (reducer.add(frame), reducer.usage);
const cursorOver = (frames) =>
  adapter.sseJsonFrames(
    new Response(frames.map((frame) => `data: ${JSON.stringify(frame)}\r\n\r\n`).join("") + "data: [DONE]\n\n").body,
  );
const drive = (frames, reducer, onFrame) =>
  adapter.driveFrameStream(cursorOver(frames), reducer, converse().ctx, onFrame);

test.each(
  Object.entries({
    chat: adapter.fromChatCompletion({
      choices: [],
      usage: { prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 900 } },
    }).usage,
    deepSeek: adapter.fromChatCompletion({ choices: [], usage: { prompt_tokens: 1000, prompt_cache_hit_tokens: 900 } })
      .usage,
    responses: adapter.fromResponses({
      output: [],
      usage: { input_tokens: 1000, input_tokens_details: { cached_tokens: 900 } },
    }).usage,
    aiSdk: adapter.fromAiSdk({ totalUsage: { inputTokens: 1000, inputTokenDetails: { cacheReadTokens: 900 } } }).usage,
    aiSdk5: adapter.fromAiSdk({ usage: { inputTokens: 1000, cachedInputTokens: 900 } }).usage,
    claude: usageAfter(adapter.fromClaudeSdkMessages(), {
      type: "result",
      usage: { input_tokens: 100, cache_read_input_tokens: 900 },
    }),
    codex: usageAfter(adapter.fromCodexThreadEvents(), {
      type: "turn.completed",
      usage: { input_tokens: 1000, cached_input_tokens: 900 },
    }),
    gemini: usageAfter(new GeminiTranscript(), { type: "result", stats: { input_tokens: 1000, cached: 900 } }),
    pi: usageAfter(adapter.fromPiAgentEvents(), {
      type: "message_end",
      message: { role: "assistant", usage: { input: 100, cacheRead: 900 } },
    }),
    langGraph: usageAfter(adapter.fromLangGraphEvents(), {
      method: "messages",
      params: {
        data: { event: "message-finish", usage: { input_tokens: 1000, input_token_details: { cache_read: 900 } } },
      },
    }),
  }),
)("1,000 input tokens with 900 cached, in the shape of %s", (_name, usage) => {
  expect(usage).toMatchObject({ inputTokens: 100, cacheReadTokens: 900 });
});

test("a response without counts has no usage", () => {
  expect(
    [adapter.fromChatCompletion({ choices: [] }), adapter.fromResponses({ output: [] }), adapter.fromAiSdk({})].map(
      ({ usage }) => usage,
    ),
  ).toEqual([undefined, undefined, undefined]);
});

test("OpenAI's two APIs give text and calls, with broken arguments kept as text", () => {
  const chat = { content: "Hi", tool_calls: [{ id: "a", function: { name: "find", arguments: '{"q":' } }] };
  const output = [
    { type: "message", content: [{ type: "output_text", text: "Hi" }] },
    { type: "function_call", call_id: "a", name: "find", arguments: '{"q":' },
  ];
  for (const { events } of [
    adapter.fromChatCompletion({ choices: [{ message: chat }] }),
    adapter.fromResponses({ output }),
  ]) {
    expect(events).toMatchObject([{ text: "Hi" }, { callId: "a", name: "find", input: '{"q":' }]);
  }
});

test("deltas are joined, also when the stream ends without saying so", async () => {
  const ops = [
    { kind: "tool-call-start", callId: "a", name: "bash" },
    { kind: "tool-args-delta", callId: "a", delta: '{"command":' },
    { kind: "tool-args-delta", callId: "a", delta: '"ls"}' },
    { kind: "tool-result", callId: "a", output: "x" },
    { kind: "text-delta", text: "Do" },
    { kind: "text-delta", text: "ne" },
  ];
  const { events, status } = await drive(ops, adapter.deltaStream({ toOps: (op) => [op] }));
  expect([status, lastReply(events)]).toEqual(["completed", "Done"]);
  expect(toolCallsOf(events)).toMatchObject([{ name: "shell", input: { command: "ls" }, output: "x" }]);
});

test("a paused stream goes on where it stopped, with the refused call marked", async () => {
  const cursor = cursorOver([
    { type: "tool_execution_start", toolCallId: "a", toolName: "refund", args: {} },
    { type: "ask" },
    { type: "tool_execution_end", toolCallId: "a", isError: true },
    { type: "agent_end" },
  ]);
  const [reducer, { ctx }] = [adapter.fromPiAgentEvents(), converse()];
  const first = await adapter.driveFrameStream(cursor, reducer, ctx, ({ type }) =>
    type === "ask" ? { pause: { id: "a" } } : undefined,
  );
  reducer.markRejected("a");
  const second = await adapter.driveFrameStream(cursor, reducer, ctx);
  expect([first.status, second.status, second.events[0].status]).toEqual(["waiting", "completed", "rejected"]);
});

test("a stream that closes before its last frame is a failed turn", async () => {
  const frames = [{ type: "assistant", message: { content: [{ type: "text", text: "Half" }] } }];
  expect((await drive(frames, adapter.fromClaudeSdkMessages())).status).toBe("failed");
  expect((await drive([...frames, { type: "result" }], adapter.fromClaudeSdkMessages())).status).toBe("completed");
});

test("LangGraph's call is seen once, a user's text is no reply, and an interrupt waits", async () => {
  const frame = (method, data) => ({ method, params: { namespace: [], data } });
  const block = (content) => frame("messages", { event: "content-block-finish", content });
  const { events, status } = await drive(
    [
      frame("messages", { event: "message-start", role: "human" }),
      block({ type: "text", text: "Find it." }),
      frame("messages", { event: "message-start", role: "ai" }),
      block({ type: "tool_call", id: "a", name: "find", args: { q: 1 } }),
      frame("tools", { event: "tool-started", tool_call_id: "a", tool_name: "find" }),
      frame("tools", { event: "tool-finished", tool_call_id: "a", output: 2 }),
      frame("input.requested", { interrupt_id: "i", payload: "Go on?" }),
    ],
    adapter.fromLangGraphEvents(),
  );
  expect([status, lastReply(events), events.at(-1).request.prompt]).toEqual(["waiting", "", "Go on?"]);
  expect(toolCallsOf(events)).toMatchObject([{ input: { q: 1 }, output: 2 }]);
});

test("the text helpers find frames and ids among other output", () => {
  const stdout = 'banner\n{"type":"thread.started","thread_id":"t1"}\n{"type":"item.comp';
  const { shared } = adapter;
  expect(shared.codexThreadId(stdout)).toBe("t1");
  expect(shared.parseCodex(stdout).parseSuccess).toBe(false);
  expect(shared.parseCodex(shared.extractJsonlFromStdout(stdout)).parseSuccess).toBe(true);
});
