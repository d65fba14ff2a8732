// Each service's errors as it words them, and what a real CLI makes of them.
import { describe, expect, test } from "vitest";
import { hasAgentClis } from "../support/agents.ts";
import { realAgent } from "../support/coding-agents.ts";

const refusal = (status, body) => ({ status, body: JSON.stringify(body) });
const openAi = (status, type, code, message) => refusal(status, { error: { message, type, code } });
const anthropic = (status, type, message, details) =>
  refusal(status, { type: "error", error: { type, message, details } });
const google = (code, status, message, details) => refusal(code, { error: { code, status, message, details } });

const QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const OPENAI = {
  429: openAi(429, "requests", "rate_limit_exceeded", "Rate limit reached for requests"),
  503: openAi(503, "server_error", null, "The engine is currently overloaded"),
  529: openAi(529, "overloaded_error", null, "Overloaded"),
  quota: openAi(429, "insufficient_quota", "insufficient_quota", QUOTA),
  model: openAi(
    404,
    "invalid_request_error",
    "model_not_found",
    "The model `m` does not exist or you do not have access to it.",
  ),
};
const ANSWERS = {
  codex: OPENAI,
  opencode: OPENAI,
  "claude-code": {
    429: anthropic(429, "rate_limit_error", "This request would exceed your rate limit"),
    503: anthropic(503, "api_error", "Service unavailable"),
    529: anthropic(529, "overloaded_error", "Overloaded"),
    quota: OPENAI.quota,
    limit: anthropic(429, "rate_limit_error", "You have reached your spend limit", {
      error_code: "enforced_spend_limit_reached",
    }),
    credit: anthropic(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    model: anthropic(404, "not_found_error", "model: m"),
  },
  gemini: {
    429: google(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted"),
    503: google(503, "UNAVAILABLE", "The model is overloaded."),
    529: OPENAI[529],
    quota: OPENAI.quota,
    daily: google(429, "RESOURCE_EXHAUSTED", QUOTA, [
      {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
      },
    ]),
    model: google(404, "NOT_FOUND", "models/m is not found for API version v1beta"),
  },
};

const NO_RETRIES = {
  "claude-code": { env: { CLAUDE_CODE_MAX_RETRIES: "0" } },
  gemini: { configFile: "gemini.json" },
};

async function meet(name, answer, { options, settings, headers }) {
  const { server, attempts } = await realAgent(name, [{ ...ANSWERS[name][answer], headers }], {
    options,
    settings: { restarts: false, maxConcurrency: 1, ...settings },
    files: { "gemini.json": '{ "general": { "maxAttempts": 1 } }' },
  });
  return { errors: (await attempts({ exit: 3 })).map(({ error }) => error), requests: server.requests.length };
}

describe.skipIf(!hasAgentClis())("a real CLI", () => {
  test.each(
    Object.keys(ANSWERS).flatMap((name) => [
      [name, 429, "rate-limited"],
      [name, 529, "service-unavailable"],
      [name, 503, "service-unavailable"],
    ]),
  )("%s is not blamed for HTTP %i", async (name, status, code) => {
    const { errors } = await meet(name, status, {
      options: NO_RETRIES[name],
      headers: { "retry-after-ms": "10", "retry-after": "0" },
    });
    expect(errors).toMatchObject([{ code, blame: "infrastructure" }]);
  });

  test.each([
    ["claude-code", "credit", "credit-exhausted"],
    ["claude-code", "model", "request-rejected"],
    ["codex", "quota", "credit-exhausted"],
    ["codex", "model", "request-rejected"],
    ["gemini", "quota", "credit-exhausted"],
    ["gemini", "daily", "quota-exhausted"],
    ["gemini", "model", "request-rejected"],
    ["opencode", "quota", "credit-exhausted"],
    ["opencode", "model", "request-rejected"],
  ])("%s stops its experiment at the lasting failure %s, and does not go on retrying", async (name, answer, code) => {
    const { errors, requests } = await meet(name, answer, { settings: { runs: 2 } });
    expect(errors).toMatchObject([{ code, blame: "infrastructure" }]);
    expect(requests).toBeLessThanOrEqual(3);
  });

  test.each(["quota", "limit"])(
    "claude-code names an empty account behind a 429 once it gives up: %s",
    async (answer) => {
      const { errors } = await meet("claude-code", answer, {
        options: NO_RETRIES["claude-code"],
        settings: { runs: 2 },
      });
      expect(errors).toMatchObject([{ code: "credit-exhausted" }]);
    },
  );

  test("claude-code stops its experiment when a subscription is used up", async () => {
    const limits = {
      status: "rejected",
      "representative-claim": "five_hour",
      reset: Math.round(Date.now() / 1000) + 7200,
    };
    const headers = Object.fromEntries(
      Object.entries(limits).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
    );
    const { errors } = await meet("claude-code", 429, {
      headers,
      options: { auth: "subscription" },
      settings: { runs: 2, timeoutMs: 20_000 },
    });
    expect(errors).toMatchObject([{ code: "credit-exhausted" }]);
  });
});
