import { expect, test } from "vitest";
import { toolCallsOf } from "../../src/core/calls.ts";
import { toTrajectory } from "../../src/results/atif.ts";
import { toConversation } from "../../src/results/conversation.ts";
import { conversationPages } from "../../src/view/documents/conversation.ts";
import { call, expectOutcomes, played, result } from "../support/verdicts.ts";

test("the start of a list settles nothing", async () => {
  const turn = played(
    call("1", "rm", { files: ["a", "b"], options: {}, deep: [{ tags: ["x"] }] }),
    call("2", "cp", { files: ["a", "b"] }),
    call("3", "cp", { files: ["a"] }),
  );
  const start = 't.calledTool("rm", { input: { files: ["a"] } });';
  const results = await expectOutcomes(turn, {
    "partial-list-match eval": [
      start,
      't.calledTool("rm", { input: { files: [] } });',
      't.calledTool("rm", { input: { deep: [{ tags: [] }] } });',
      't.calledTool("rm", { input: { files: ["a"] }, count: 0 });',
      't.calledTool("cp", { input: { files: ["a"] }, count: 1 });',
      't.calledTool("cp", { input: { files: ["a"] }, count: 2 });',
    ],
    passed: [
      't.calledTool("rm", { input: { files: ["a", /b/], deep: [{}] } });',
      't.calledTool("rm", { input: { files: (files) => files.includes("a") } });',
      't.calledTool("cp", { input: { files: ["a"] } });',
    ],
    failed: [
      't.notCalledTool("rm", { input: { files: ["a"] } });',
      't.calledTool("rm", { input: { files: ["b"] } });',
      't.calledTool("rm", { input: { files: ["a", "b", "c"] } });',
      't.calledTool("rm", { input: { files: ["a"], force: true } });',
      't.calledTool("rm", { input: { options: [] } });',
      't.calledTool("rm", { input: { options: new URL("http://localhost") } });',
      't.calledTool("cp", { input: { files: ["a"] }, count: 0 });',
      't.calledTool("cp", { input: { files: ["a"] }, count: 3 });',
    ],
  });
  expect(results[start].assertions[0].reason).toContain("give the whole list, or a predicate");
});

const twice = [call("1", "a"), call("1", "b"), result("1", "failed", "A"), result("1", "completed", "B")];
const subagent = (status) => ({ type: "subagent.completed", callId: "1", status });
const helper = { type: "subagent.called", callId: "1", name: "helper" };

test("no result erases another's failure", () =>
  expectOutcomes("", {
    failed: [
      `${played(...twice)} t.noFailedActions();`,
      `${played(helper, helper, subagent("failed"), subagent("completed"))} t.noFailedActions();`,
      `${played(call("1", "a"), result("1", "failed"), result("1", "completed"))} t.noFailedActions();`,
    ],
    passed: [
      `${played(...twice)} t.calledTool("a", { status: "failed" }); t.calledTool("b", { status: "completed" });`,
    ],
  }));

test("a result goes to a waiting call of its own turn, or else to the oldest", () => {
  const user = { type: "message", role: "user", text: "" };
  const outputs = (...events) => toolCallsOf(events).map(({ output }) => output);
  const [a, b] = [result("1", "completed", "A"), result("1", "completed", "B")];
  expect(outputs(user, call("1", "a"), user, call("1", "b"), b)).toEqual([undefined, "B"]);
  expect(outputs(user, call("1", "a"), user, call("1", "b"), user, a, user, b)).toEqual(["A", "B"]);
  expect(outputs(helper, call("1", "a"), a, subagent("failed"))).toEqual(["A"]);
});

test("the viewer and ATIF pair them alike", async () => {
  expect(conversationPages(toConversation({ events: twice }))[0]).toMatchObject([
    { title: "a", status: "failed", output: "A" },
    { title: "b", status: "completed", output: "B" },
  ]);
  const attempt = {
    snapshot: { meta: {} },
    result: { assertions: [] },
    events: () => twice,
    storedTurns() {},
    agentSetup() {},
  };
  expect((await toTrajectory(attempt)).steps[0].observation.results).toMatchObject([
    { source_call_id: "1", content: "A" },
    { source_call_id: "1#2", content: "B" },
  ]);
});
