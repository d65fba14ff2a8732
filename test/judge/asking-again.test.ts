// A judge is asked again without the agent, and without the eval's code.
import { expect, test, vi } from "vitest";
import { model } from "../support/agents.ts";
import { direct, suite } from "../support/suites.ts";

const choose = (choice) => ({ calls: [{ name: "select_choice", input: { reasons: "because", choice } }] });
const never = () => ({ hang: true });

async function refunds(answer) {
  const server = await model((request) => answer(request));
  const body = `log("test"); fs.writeFileSync("order", "open"); await t.send("refund");
    t.check(fs.readFileSync("order", "utf8"), equals("refunded"));
    t.judge.autoevals.closedQA("Polite?").gate(); t.judge.rubric(["Brief"]).atLeast(0.9);`;
  const app = suite(
    { one: body },
    direct({ send: 'log("agent"); fs.writeFileSync("order", "refunded"); return reply("Done.");' }),
  );
  const env = {
    NICEEVAL_JUDGE_MODEL: "first",
    NICEEVAL_JUDGE_KEY: "made-up-judge-key",
    NICEEVAL_JUDGE_BASE: server.url,
  };
  return { app, server, env };
}

const isRubric = ({ body }) => body.messages[1].content.includes("on each criterion");
const scored = {
  calls: [{ name: "score_criteria", input: { scores: [{ criterion: 1, score: 0.8, reasons: "so" }] } }],
};
const outcomes = ({ assertions }) => assertions.map(({ outcome }) => outcome);

test.each([
  ["fails", () => ({ status: 413 }), "judge-request-failed"],
  ["hangs", never, "judge-timeout"],
])("when it %s, the attempt keeps the rest, and only the open question is sent again", async (_, broken, code) => {
  let isDown = true;
  const { app, server, env } = await refunds((request) =>
    isRubric(request) ? scored : isDown ? broken() : choose("Y"),
  );
  const first = await app.report("run --timeout 2000", { ...env, exit: 3 });
  expect(first.byName.one.error).toMatchObject({ code, blame: "judge" });
  expect(outcomes(first.byName.one)).toEqual(["passed", "unavailable", "failed"]);

  isDown = false;
  const second = await app.report("run --timeout 2000", env);
  expect(outcomes(second.byName.one)).toEqual(["passed", "passed", "failed"]);
  expect(server.requests.at(-1).body).toEqual(server.requests.find((each) => !isRubric(each)).body);
  expect((await app.report("run --timeout 2000", env)).report.reused).toBe(1);
  expect([app.logged(), server.requests.length]).toEqual([["test", "agent"], 3]);
  expect((await app.run(`show ${second.byName.one.locator} --execution`)).stdout).toContain("Done.");
});

test.each(["SIGINT", "SIGKILL"])("after %s while it was at work", async (signal) => {
  let isDown = true;
  const { app, server, env } = await refunds((request) =>
    isDown ? never() : isRubric(request) ? scored : choose("Y"),
  );
  const { child, done } = app.start("run", env);
  await vi.waitFor(() => expect(server.requests).toHaveLength(2), 30_000);
  child.kill(signal);
  await done;
  isDown = false;
  await app.run("run", env);
  expect(app.logged()).toEqual(["test", "agent"]);
});

test("another judge is asked every question, and may change the verdict", async () => {
  const { app, server, env } = await refunds((request) =>
    isRubric(request) ? scored : choose(request.body.model === "first" ? "Y" : "N"),
  );
  await app.run("run", env);
  const other = { ...env, NICEEVAL_JUDGE_MODEL: "second" };
  expect((await app.run("run --dry", other)).stdout).toMatch(/^regrade .* only the judge changed/);
  expect((await app.report("run", { ...other, exit: 1 })).verdicts).toEqual({ one: "failed" });
  expect([app.logged(), server.requests.length]).toEqual([["test", "agent"], 4]);
  expect(JSON.parse((await app.run("show --json")).stdout).experiments).toMatchObject([{ attempts: 1, failed: 1 }]);
});

test("under early exit it is asked before another attempt is paid for, and the same verdicts are no new evidence", async () => {
  const { app, env } = await refunds((request) => (isRubric(request) ? scored : choose("Y")));
  await app.run("run", env);
  await app.run("run --runs 3 --early-exit", { ...env, NICEEVAL_JUDGE_MODEL: "second" });
  expect(app.logged()).toEqual(["test", "agent"]);
  await app.run("run", { ...env, NICEEVAL_JUDGE_MODEL: "second" });
  const { report } = await app.report("run --baseline x --require no-worse", { ...env, NICEEVAL_JUDGE_MODEL: "third" });
  expect(report).toMatchObject({ exitCode: 0, comparisons: [{ unchanged: true, candidate: { reused: 1 } }] });
});
