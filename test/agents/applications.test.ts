import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { convertToModelMessages, generateText, stepCountIs, streamText, tool } from "ai";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { toolCallsOf } from "../../src/core/calls.ts";
import { lastReply } from "../../src/core/events.ts";
import { aiSdkOtel } from "../../src/entries/adapter-otel.ts";
import { aiSdkAgent, openAiCompatibleAgent, uiMessageStreamAgent } from "../../src/entries/adapter.ts";
import { createTelemetry } from "../../src/runner/attempt/telemetry.ts";
import { blamed } from "../support/blame.ts";
import { converse, model } from "../support/agents.ts";

const call = (name, input) => ({ calls: [{ name, input }] });
const weatherScript = [call("weather", { city: "Oslo" }), { text: "It is cold." }, { text: "You asked about Oslo." }];
const weatherCall = { originalName: "weather", input: { city: "Oslo" }, output: { degrees: -3 }, status: "completed" };
const twoRequests = { inputTokens: 200, cacheReadTokens: 1800, outputTokens: 40, requests: 2 };

function application(server) {
  const refunds = [];
  const settings = {
    model: createOpenAICompatible({ name: "scripted", baseURL: `${server.url}/v1`, includeUsage: true })("m1"),
    maxRetries: 0,
    stopWhen: stepCountIs(5),
    onError() {},
    tools: {
      weather: tool({ inputSchema: z.object({ city: z.string() }), execute: () => ({ degrees: -3 }) }),
      broken: tool({ inputSchema: z.object({}), execute: () => Promise.reject(new Error("out of order")) }),
      refund: tool({
        inputSchema: z.object({ order: z.number() }),
        needsApproval: true,
        execute: ({ order }) => refunds.push(order),
      }),
    },
  };
  return { settings, refunds };
}

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/api/chat`;
}

const adapters = {
  generateText: (settings) => aiSdkAgent({ generate: ({ messages }) => generateText({ ...settings, messages }) }),
  streamText: (settings) => aiSdkAgent({ generate: ({ messages }) => streamText({ ...settings, messages }) }),
  uiMessageStream: async (settings) =>
    uiMessageStreamAgent({
      url: await serve(async (request, response) => {
        const messages = await convertToModelMessages((await json(request)).messages);
        await streamText({ ...settings, messages }).pipeUIMessageStreamToResponse(response);
      }),
    }),
};

describe.each(Object.keys(adapters))("%s", (kind) => {
  async function start(script) {
    const server = await model(script);
    const { settings, refunds } = application(server);
    return { server, refunds, ...converse(await adapters[kind](settings)) };
  }

  test("gives calls, reply and usage, and remembers the conversation", async () => {
    const { send, server } = await start(weatherScript);
    const turn = await send("Weather?");
    expect([turn.status, lastReply(turn.events)]).toEqual(["completed", "It is cold."]);
    expect(toolCallsOf(turn.events)).toMatchObject([weatherCall]);
    if (kind !== "uiMessageStream") expect(turn.usage).toMatchObject(twoRequests);
    expect((await send("Where?")).events).toEqual([
      { type: "message", role: "assistant", text: "You asked about Oslo." },
    ]);
    expect(server.requests[2].body.messages.map(({ role }) => role)).toEqual([
      "user",
      "assistant",
      "tool",
      "assistant",
      "user",
    ]);
  });

  test("a tool that throws is a failed call", async () => {
    const turn = await (await start([call("broken", {}), { text: "Sorry." }])).send("Try.");
    expect([turn.status, toolCallsOf(turn.events)[0].status]).toEqual(["completed", "failed"]);
  });

  test.each([
    ["approve", "completed", [7]],
    ["deny", "rejected", []],
  ])("waits for approval, and goes on after %s", async (optionId, status, refunded) => {
    const { send, refunds } = await start([call("refund", { order: 7 }), { text: "Done." }]);
    const first = await send("Refund order 7.");
    const { request } = first.events.at(-1);
    expect([first.status, refunds]).toEqual(["waiting", []]);
    expect(request).toMatchObject({ action: "refund", input: { order: 7 } });
    const second = await send(optionId, { responses: [{ requestId: request.id, optionId }] });
    expect([second.status, lastReply(second.events), refunds]).toEqual(["completed", "Done.", refunded]);
    expect(toolCallsOf([...first.events, ...second.events])).toMatchObject([{ originalName: "refund", status }]);
    expect((await send("Thanks.")).status).toBe("completed");
  });

  test("a message in place of an answer is the eval's mistake", async () => {
    const { send } = await start([call("refund", { order: 7 })]);
    await send("Refund order 7.");
    expect(await blamed(send("Hello?"), "agent.run")).toMatchObject({ code: "approval-unanswered", blame: "eval" });
  });

  if (kind !== "generateText")
    test("a model stream that closes early is a failed turn", async () => {
      expect((await (await start([{ text: "It is cold.", cut: true }])).send("Weather?")).status).toBe("failed");
    });

  // An application behind a UI message stream does not pass its model's status on.
  if (kind !== "uiMessageStream")
    test.each([{ status: 401 }, { status: 429 }, { status: 500 }, { reset: true }])(
      "%j is not the agent's fault",
      async (reply) => {
        const failing = (await start([reply])).send("Weather?");
        expect(await blamed(failing, "agent.run")).toMatchObject({
          blame: "infrastructure",
          fatal: reply.status === 401,
        });
      },
    );
});

test.each(["end", "destroy"])("a UI message stream cut by %s is a failed turn that keeps its text", async (how) => {
  const url = await serve((_request, response) => {
    const frames = [
      { type: "text-start", id: "a" },
      { type: "text-delta", id: "a", delta: "Half" },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(frames.map((frame) => `data: ${JSON.stringify(frame)}\n\n`).join(""), () =>
      setTimeout(() => response[how](), 100),
    );
  });
  const turn = await converse(uiMessageStreamAgent({ url })).send("Hi");
  expect([turn.status, lastReply(turn.events)]).toEqual(["failed", "Half"]);
});

function streaming(write) {
  const url = serve((_request, response) => write(response.writeHead(200, { "content-type": "text/event-stream" })));
  return converse(uiMessageStreamAgent({ url: () => url }));
}

test("an error chunk that names a rate limit is not graded, and any other is a failed turn", async () => {
  const failing = (errorText) =>
    streaming((response) => response.end(`data: ${JSON.stringify({ type: "error", errorText })}\n\n`)).send("Hi");
  expect(await blamed(failing("Rate limit reached for m1"), "agent.run")).toMatchObject({ blame: "infrastructure" });
  expect((await failing("An error occurred.")).status).toBe("failed");
});

test("a stream without end is refused at its limit", async () => {
  const endless = new Readable({ read: () => endless.push("x".repeat(65_536)) });
  const { send } = streaming((response) => response.write("data: ", () => endless.pipe(response)));
  expect(await blamed(send("Hi"), "agent.run")).toMatchObject({ code: "output-too-large", blame: "agent" });
});

test("an application that is down is not graded", async () => {
  const url = await serve((_request, response) => response.writeHead(503).end());
  await expect(converse(uiMessageStreamAgent({ url })).send("Hi")).rejects.toMatchObject({
    code: "service-unavailable",
  });
});

test("aiSdkOtel sends each turn's model and tool spans", async () => {
  const { settings } = application(await model(weatherScript));
  const generate = ({ messages, telemetry }) => generateText({ ...settings, messages, telemetry });
  const agent = aiSdkAgent({ generate, tracing: aiSdkOtel() });
  const run = createTelemetry();
  onTestFinished(() => run.close());
  const attempt = await run.open(agent);
  const { send, ctx } = converse(agent);
  for (const label of ["s1/t1", "s1/t2"]) {
    ctx.telemetry = attempt.beginTurn(label).telemetry;
    await send("Weather?");
  }
  const spans = (await attempt.collect()).filter(({ kind }) => kind === "model" || kind === "tool");
  expect(spans.map(({ turn, kind }) => `${turn} ${kind}`).sort()).toEqual([
    "s1/t1 model",
    "s1/t1 model",
    "s1/t1 tool",
    "s1/t2 model",
  ]);
});

describe("openAiCompatibleAgent", () => {
  async function start(script, options) {
    const server = await model(script);
    const tools = { weather: { execute: () => ({ degrees: -3 }) } };
    return {
      server,
      ...converse(openAiCompatibleAgent({ baseUrl: `${server.url}/v1`, model: "m1", tools, ...options })),
    };
  }

  test("runs tools, and remembers the conversation", async () => {
    const { send, server } = await start(weatherScript, { system: "Be brief." });
    const turn = await send("Weather?");
    expect(turn).toMatchObject({ status: "completed", usage: twoRequests });
    expect(toolCallsOf(turn.events)).toMatchObject([weatherCall]);
    await send("Where?");
    const { body, headers } = server.requests[2];
    expect(body.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "assistant", "user"]);
    expect([body.model, headers.authorization]).toEqual(["m1", undefined]);
  });

  test("a model that never stops calling tools fails its turn", async () => {
    const turn = await (await start([call("toString", {})], { maxSteps: 2 })).send("Go.");
    expect([turn.status, ...toolCallsOf(turn.events).map(({ status }) => status)]).toEqual([
      "failed",
      "failed",
      "failed",
    ]);
  });

  test.each([
    [401, "credentials-rejected"],
    [404, "request-rejected"],
    [429, "rate-limited"],
    [500, "service-unavailable"],
  ])("HTTP %i is %s", async (status, code) => {
    const { send } = await start([{ status, headers: { "retry-after": "0" } }]);
    expect(await blamed(send("Hi"), "agent.run")).toMatchObject({ code, blame: "infrastructure" });
  });

  test("outgrowing the context is the agent's own failure", async () => {
    const { send } = await start([{ status: 400, body: "This model's maximum context length is 8192 tokens" }]);
    expect((await send("Hi")).status).toBe("failed");
  });
});
