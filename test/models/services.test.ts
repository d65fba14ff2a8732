// The judge, the simulated user and the chat agent, against each service's habits.
import * as Effect from "effect/Effect";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { openAiCompatibleAgent } from "../../src/agents/apps/openai-compatible-agent.ts";
import { toolCallsOf } from "../../src/core/calls.ts";
import { lastReply } from "../../src/core/events.ts";
import { askUser } from "../../src/models/simulated-user.ts";
import { closedQuestion, rubricQuestion } from "../../src/scoring/judge/questions.ts";
import { JudgeSession } from "../../src/scoring/judge/session.ts";
import { converse } from "../support/agents.ts";
import { blamed } from "../support/blame.ts";
import { LASTING, OF_THE_REQUEST, SERVICES, TRANSIENT } from "./habits.ts";
import { REASONING, standIn } from "./stand-in.ts";

beforeEach(() => {
  vi.stubEnv("NICEEVAL_JUDGE_KEY", "made-up-key");
  vi.stubEnv("NICEEVAL_SERVICE_WAIT_MS", "");
});
afterEach(() => vi.unstubAllEnvs());

const material = { task: "Name the capital.", output: "Paris" };
const answer = (sent) =>
  sent.includes("goalMet")
    ? { reasons: "so", goalMet: false, message: "Hello" }
    : sent.includes("each criterion")
      ? { scores: [{ criterion: "1", reasons: "so", score: 0.5 }] }
      : { reasons: "so", choice: "Y" };

function judgeAt(config) {
  const session = new JudgeSession({ config, timeoutMs: 60_000, price: async () => undefined });
  return (question = closedQuestion("Right?", material)) => Effect.runPromise(session.ask(question));
}

const agentAt = (settings, more) => converse(openAiCompatibleAgent({ ...settings, apiKey: "made-up-key", ...more }));
const tools = {
  weather: { parameters: { type: "object", properties: { city: { type: "string" } } }, execute: () => -3 },
};

describe.each(Object.entries(SERVICES))("%s", (_name, habits) => {
  test("the judge finds a form once, for ten questions at once", async () => {
    const { settings, requests } = await standIn(habits, { answer });
    const ask = judgeAt(settings);
    const questions = Array.from({ length: 9 }, (_, n) => closedQuestion(`Right, ${n}?`, material));
    const answers = await Promise.all(
      [...questions, rubricQuestion([{ criterion: "Kind", weight: 1 }], material)].map(ask),
    );
    expect(answers.map(({ score, reason }) => score ?? reason)).toEqual([...Array(9).fill(1), 0.5]);
    expect(answers[5].judge).toMatchObject({ reasoning: "so", usage: { inputTokens: 100, outputTokens: 20 } });
    expect(requests.length).toBeLessThanOrEqual(10 + 3);
  });

  test("the simulated user speaks", async () => {
    const { settings } = await standIn(habits, { answer });
    const endpoint = { ...settings, api: settings.api ?? "chat", apiKey: "made-up-key" };
    const move = await askUser(endpoint, { goal: "Greet" }, "", { signal: new AbortController().signal });
    expect(move.value).toEqual({ reasons: "so", message: "Hello" });
  });

  test("the agent's reply holds no reasoning", async () => {
    const turn = await agentAt((await standIn(habits)).settings).send("Hi");
    expect([turn.status, lastReply(turn.events)]).toEqual(["completed", "Fine."]);
    const thoughts = turn.events.flatMap((event) => (event.type === "thinking" ? event.text : []));
    expect(thoughts).toEqual(habits.reasoning || habits.api ? [REASONING] : []);
    expect(turn.usage).toMatchObject({ inputTokens: 100, outputTokens: 20, requests: 1 });
  });

  if (habits.tools === undefined || habits.hasResponses)
    test("the agent calls a tool, and sends back what the service wants back", async () => {
      const { settings, requests } = await standIn(habits, { answer: () => ({ city: "Oslo" }) });
      const { send } = agentAt(settings, { tools });
      for (const turn of [await send("Weather?"), await send("And now?")]) {
        expect([turn.status, lastReply(turn.events)]).toEqual(["completed", "Fine."]);
        expect(toolCallsOf(turn.events)).toMatchObject([{ input: { city: "Oslo" }, output: -3, status: "completed" }]);
      }
      expect(requests).toHaveLength(habits.hasResponses && !habits.api ? 5 : 4);
    });
});

const failing = (reply, api = "chat", times = 1) => standIn({ api }, { answer, before: Array(times).fill(reply) });

describe.each(TRANSIENT)("transient: %s", (_name, reply, api) => {
  test("is tried again", async () => {
    const [forAgent, forJudge] = [await failing(reply, api), await failing(reply, api)];
    const turn = await agentAt(forAgent.settings).send("Hi");
    expect([turn.status, lastReply(turn.events), forAgent.requests.length]).toEqual(["completed", "Fine.", 2]);
    expect([(await judgeAt(forJudge.settings)()).score, forJudge.requests.length]).toEqual([1, 2]);
  });
});

test.each(LASTING)("lasting: %s", async (_name, reply, api, code) => {
  const { settings, requests } = await failing(reply, api, 100);
  expect(await blamed(agentAt(settings).send("Hi"), "agent.run")).toMatchObject({
    code,
    fatal: true,
    blame: "infrastructure",
  });
  expect(await judgeAt(settings)()).toMatchObject({ code: "judge-request-failed", kind: "lasting" });
  expect(requests).toHaveLength(2);
});

test.each(OF_THE_REQUEST)("of the request: %s", async (_name, reply, api, cause) => {
  const { settings, requests } = await failing(reply, api, 100);
  const turn = await agentAt(settings).send("Hi");
  expect([turn.status, turn.events.at(-1).message, requests.length]).toEqual([
    "failed",
    expect.stringMatching(cause),
    1,
  ]);
  const judged = await judgeAt(settings)();
  expect([judged.score, judged.kind, judged.reason]).toEqual([undefined, undefined, expect.stringMatching(cause)]);
});

test("a service that has no tools stops an agent that needs them", async () => {
  const { settings } = await standIn(SERVICES["vLLM, with no parsers"]);
  await expect(agentAt(settings, { tools }).send("Hi")).rejects.toMatchObject({ fatal: true });
});

test("a refusal that says nothing is neither graded nor a reason to stop", async () => {
  const { settings } = await failing({ status: 400, body: { error: { message: "No." } } });
  expect(await blamed(agentAt(settings).send("Hi"), "agent.run")).toMatchObject({
    fatal: false,
    blame: "infrastructure",
  });
});

test("the address's query, the headers and the body all arrive", async () => {
  const { settings, requests } = await standIn({ api: "gemini" }, { answer });
  const body = { generationConfig: { temperature: 0 } };
  const config = { ...settings, baseUrl: `${settings.baseUrl}?api-version=1`, headers: { "x-team": "a" }, body };
  expect((await judgeAt(config)()).score).toBe(1);
  expect(requests).toMatchObject([
    {
      url: "/v1/models/m:generateContent?api-version=1",
      headers: { "x-team": "a" },
      body: { generationConfig: { temperature: 0, responseMimeType: "application/json" } },
    },
  ]);
});

test.each(["chat", "responses", "anthropic", "gemini"])("with no key, none is sent over %s", async (api) => {
  for (const name of ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"])
    vi.stubEnv(name, "made-up-key");
  const { settings, requests } = await standIn({ api });
  await expect(converse(openAiCompatibleAgent(settings)).send("Hi")).rejects.toMatchObject({ fatal: true });
  expect(Object.keys(requests[0].headers).filter((name) => /key|auth/.test(name))).toEqual([]);
});

test("a server that is only nearly compatible is understood", async () => {
  const loose = (message) => ({
    body: {
      id: 1,
      created: "now",
      error: { code: 0, message: "" },
      usage: { prompt_tokens: "1" },
      choices: [{ message: { role: "model", reasoning: {}, ...message } }],
    },
  });
  const calls = [
    { id: 1, function: { name: "weather" } },
    { function: { name: "weather", arguments: { city: "Oslo" } } },
  ];
  const { settings } = await standIn({}, { before: [loose({ tool_calls: calls }), loose({ content: "Cold." })] });
  const turn = await agentAt(settings, { tools }).send("Weather?");
  expect([turn.status, lastReply(turn.events), turn.usage]).toEqual(["completed", "Cold.", undefined]);
  expect(toolCallsOf(turn.events)).toMatchObject([
    { input: {}, output: -3 },
    { input: { city: "Oslo" }, output: -3 },
  ]);
});

test("a reply that keeps breaking off is paid for three times, and no more", async () => {
  const { settings, requests } = await failing({ finish: "error" }, "chat", 100);
  await expect(agentAt(settings).send("Hi")).rejects.toMatchObject({ code: "service-unavailable", fatal: false });
  expect(requests).toHaveLength(3);
});
