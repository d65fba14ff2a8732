import { expect, test } from "vitest";
import { direct, sends, suite } from "../support/suites.ts";

/** An attempt costs as many dollars as its input says. */
const priced = (keys) =>
  direct({
    send: `await sleep(200); return reply("ok", { usage: { inputTokens: 1, outputTokens: 1, costUSD: Number(input.text) } });`,
    keys,
  });

const seconds = (text) => {
  const [, amount, unit] = /Estimated time: about ([\d.]+)(ms|s)/.exec(text);
  return unit === "s" ? Number(amount) : amount / 1000;
};

test("--dry prices each attempt like the earlier ones of its eval, and says what it cannot know", async () => {
  const project = suite({ cheap: sends("1"), dear: sends("3") }, priced());
  const dry = async (args) => (await project.run(`run ${args} --dry`)).stdout;
  expect(await dry("x")).toMatch(/cost: unknown.*\n.*time: unknown/);
  const { results } = await project.report();
  expect(await dry("x")).not.toContain("Estimated");
  expect(await dry("x e/dear --runs 3")).toContain("Estimated cost: about $6.00");
  expect(await dry("x --runs 3 --budget 5")).toContain("x would stop at its budget of $5.00, short of $8.00");
  expect(await dry("x --force --runs 3 --early-exit")).toContain("up to about $12.00");

  const round = (results[0].durationMs + results[1].durationMs) / 1000;
  expect(seconds(await dry("x --runs 11 --max-concurrency 1"))).toBeCloseTo(10 * round, 0);
  expect(seconds(await dry("x --runs 11 --max-concurrency 5"))).toBeCloseTo(2 * round, 0);

  project.write({ "experiments/y.ts": priced() });
  expect(await dry("x,y --runs 2")).toContain("about $4.00, from earlier attempts, without y, for which it is unknown");
});

test("--dry says how small a change the plan could detect, from the noise of earlier repeats", async () => {
  const project = suite(Object.fromEntries([0, 1, 2, 3].map((n) => [n, sends("hi")])));
  const dry = async (runs) => (await project.run(`run --dry --runs ${runs}`)).stdout;
  expect(await dry(1)).toContain("could not reliably detect any change");
  // Two sets of 100 coin flips: d² = 2.8² (0.005 + d / 100).
  expect(await dry(25)).toContain("about 24.1 points. That assumes the noisiest evals");
  await project.run("run --runs 2");
  // With no noise, the exact test still needs about eight failures.
  expect(await dry(25)).toMatch(/about 7.8 points.\n/);
});
