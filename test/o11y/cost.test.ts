import { expect, test } from "vitest";
import { estimateCost } from "../../src/o11y/cost.ts";

const usage = { inputTokens: 600, outputTokens: 66, cacheReadTokens: 6000, cacheWriteTokens: 60 };

test.each(["claude-sonnet-4-6", "anthropic/claude-sonnet-4-6", "gateway/anthropic/claude-sonnet-4-6"])(
  "%s costs what Claude Code reported for the same tokens",
  async (model) => expect(await estimateCost(model, usage)).toBeCloseTo(0.004815, 9),
);

test.each([undefined, "no-such-model", "constructor", "acme/no-such-model", "/", "openai/"])(
  "%s has no cost",
  async (model) => {
    expect(await estimateCost(model, usage)).toBeUndefined();
  },
);

test("an exact price beats a provider's, which beats the list price", async () => {
  const flat = (rate) => ({ inputPerMTok: rate, outputPerMTok: rate });
  const pricing = { "anthropic/*": flat(1), "anthropic/free": flat(0) };
  expect(await estimateCost("anthropic/claude-sonnet-4-6", usage, pricing)).toBeCloseTo(0.006726, 9);
  expect(await estimateCost("anthropic/free", usage, pricing)).toBe(0);
});

test("the rate for long prompts goes by request, not by turn", async () => {
  const cost = (requests) => estimateCost("gemini-2.5-pro", { inputTokens: 1e6, outputTokens: 0, requests });
  expect([await cost(10), await cost(1), await cost(undefined)]).toEqual([1.25, 2.5, 1.25]);
});
