import { join } from "node:path";
import { expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { project } from "../support/project.ts";
import { direct, suite } from "../support/suites.ts";
import { store } from "./support.ts";
import { setTimeout as sleep } from "node:timers/promises";

const turn = (label, durationMs, more) => ({ id: label, kind: "turn", label, startOffsetMs: 0, durationMs, ...more });
const phases = (...children) => [{ name: "eval.run", durationMs: 1, children }];

test("compare gives the agent's time apart from the judge's, also after a replay", async () => {
  let waitMs = 0;
  const server = await model(async () => {
    await sleep(waitMs);
    return { calls: [{ name: "select_choice", input: { reasons: "because", choice: "Y" } }] };
  });
  const agent = direct({ send: 'await sleep(100); return reply("Paris");' });
  const app = suite({ a: '(await t.send("go")).judge.autoevals.closedQA("Right?");' }, agent, {
    "experiments/y.ts": agent,
    "niceeval.config.ts": `export default { judge: { model: "grader", baseUrl: "${server.url}" } };`,
  });
  const env = { NICEEVAL_JUDGE_KEY: "made-up-judge-key" };
  const times = async () => JSON.parse((await app.run("compare x y --json")).stdout).perAttempt;
  await app.run("run x", env);
  waitMs = 1500;
  await app.run("run y", env);
  const { agentMs, otherMs, durationMs } = await times();
  expect(agentMs.candidate).toBeGreaterThan(90);
  expect(otherMs.candidate).toBeGreaterThan(1400);
  expect(agentMs.candidate + otherMs.candidate).toBe(durationMs.candidate);
  expect((await app.run("compare x y")).stdout).toMatch(/Agent's time per attempt .*\n(.*\n)*Judging and other time/);
  waitMs = 0;
  await app.run("replay y", env);
  expect((await times()).agentMs).toEqual(agentMs);
});

test("waits for a rate limit are not the agent's time, and an older replay has its original's", async () => {
  const app = project();
  const root = join(app.dir, ".niceeval");
  const ran = { phases: phases(turn("s1/t1", 700, { waitedMs: 500 }), turn("s1/t2", 100)) };
  store(root, "x", { a: "P" }, { each: ran });
  const [{ locator }] = store(root, "y", { a: "P" }, { each: ran }).stored;
  const replayed = { replayOf: locator, original: { durationMs: 5000 }, phases: phases(turn("s1/t1", 1)) };
  store(root, "y", { a: "F" }, { each: replayed });
  const { candidate, perAttempt } = JSON.parse((await app.run("compare x y --json")).stdout);
  expect([candidate.failed, perAttempt.agentMs]).toEqual([1, { baseline: 300, candidate: 300 }]);
});
