import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { direct, suite } from "../support/suites.ts";

const move = (goalMet, message = "") => ({ text: JSON.stringify({ reasons: "so", goalMet, message }) });
/** Content with the second answer. */
const customer = ({ body }) => {
  const heard = body.messages[1].content.match(/^assistant: /gm)?.length ?? 0;
  return move(heard >= 2, `message ${heard + 1}`);
};
const simulates = (options = "", on = "t") =>
  `const s = await ${on}.simulateUser({ goal: "Get a refund", persona: "Terse", ${options} });
   log(s.ended + " " + s.turns.length); t.check(s.goalMet, isTrue());`;

async function shop(tests, script = customer, experiment = direct()) {
  const server = await model(script);
  // A call of the scripted model gives 20 tokens, and so costs $0.30.
  const pricing = { first: { inputPerMTok: 0, outputPerMTok: 15_000 } };
  const app = suite(tests, experiment, { "niceeval.config.ts": `export default ${JSON.stringify({ pricing })};` });
  const env = {
    NICEEVAL_JUDGE_MODEL: "first",
    NICEEVAL_JUDGE_KEY: "made-up-judge-key",
    NICEEVAL_JUDGE_BASE: server.url,
  };
  return { app, server, env };
}

test("it talks until its goal is met, in ordinary turns, at a cost of its own", async () => {
  const { app, server, env } = await shop({ one: `${simulates()} t.messageIncludes("message 2");` });
  const { byName, report } = await app.report("run", env);
  expect(app.logged()).toEqual(["message 1", "message 2", "goal-met 2"]);
  expect(server.requests[0].body.messages[1].content).toMatch(/Get a refund[^]*Terse/);
  expect([byName.one.estimatedCostUSD, byName.one.judgeCostUSD]).toEqual([undefined, undefined]);
  expect([byName.one.userCostUSD, report.experiments[0].userCostUSD]).toEqual([
    expect.closeTo(0.9),
    expect.closeTo(0.9),
  ]);
  expect((await app.run(`show ${byName.one.locator}`)).stdout).toMatch(/Simulated user +\$0\.90/);
});

test("it says when the turns ran out, or the agent's turn failed, and works on a session", async () => {
  const { app, server, env } = await shop({ one: simulates('maxTurns: 1, model: "own"', "t.newSession()") });
  await app.run("run", { ...env, exit: 1 });
  expect(app.logged()).toEqual(["message 1", "max-turns 1"]);
  expect(server.requests[0].body.model).toBe("own");
  app.write({ "experiments/x.ts": direct({ send: 'return { status: "failed", events: [] };' }) });
  await app.run("run", { ...env, exit: 1 });
  expect(app.logged().at(-1)).toBe("turn-failed 1");
});

test("a replay takes its messages from the record, and refuses another goal", async () => {
  const { app, server, env } = await shop({ one: simulates() });
  app.write({ "niceeval.config.ts": 'export default { judge: { model: "first" } };' });
  await app.run("run", env);
  await app.report("replay x", { ...env, NICEEVAL_JUDGE_KEY: "" });
  expect([app.logged().slice(3), server.requests.length]).toEqual([["goal-met 2"], 3]);
  expect((await app.report("run", env)).report.reused).toBe(1);
  app.write({ "evals/e.eval.ts": app.read("evals/e.eval.ts").replace("Get a refund", "Complain") });
  expect((await app.report("replay x", { ...env, exit: 3 })).byName.one.error.code).toBe("replay-diverged");
});

test("another model for it runs the agent again", async () => {
  const { app, env } = await shop({ one: simulates() });
  await app.run("run", env);
  const { stdout } = await app.run("run --dry", { ...env, NICEEVAL_JUDGE_MODEL: "second" });
  expect(stdout).toContain("the simulated user's model changed");
});

test.each([
  ["user-answer-invalid", { text: "Hm." }],
  ["user-request-failed", { status: 401 }],
  ["user-timeout", { hang: true }],
])("%s is not the agent's, even if the eval catches it, and is not reused", async (code, reply) => {
  let isDown = true;
  const script = (request, index) => (isDown && index > 0 ? reply : customer(request));
  const { app, env } = await shop({ one: `try { ${simulates()} } catch {}` }, script);
  const first = await app.report("run --timeout 3000", { ...env, exit: 3 });
  expect(first.byName.one.error).toMatchObject({ code, blame: "judge" });
  isDown = false;
  expect((await app.report("run --timeout 3000", env)).verdicts).toEqual({ one: "passed" });
});

test("its time is off the attempt's clock", async () => {
  const { app, env } = await shop({ one: simulates() }, (request) => sleep(1200, customer(request)));
  await app.run("run --timeout 3000", env);
});

test("a wrong option is named", async () => {
  const { app, env } = await shop({ none: "await t.simulateUser();", typo: simulates("maxturns: 2") });
  const { byName } = await app.report("run", { ...env, exit: 3 });
  expect(byName.none.error).toMatchObject({ blame: "eval", message: expect.stringContaining("needs a goal") });
  expect(byName.typo.error.message).toContain("maxturns");
});
