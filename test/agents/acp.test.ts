import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";

const program = join(import.meta.dirname, "../fixtures/acp-agent.cjs");

async function attempt(sends, { exit, ...settings } = {}, { command = process.execPath, args = [] } = {}) {
  const { report, json, find } = project({
    "evals/ask.eval.ts": `import { defineEval } from "niceeval";
      export default defineEval({ async test(t) { 
        for (const input of ${JSON.stringify([sends].flat())}) await t.send(input);
        t.succeeded();
      } });`,
    "experiments/acp.ts": `import { acpAgent } from "niceeval/adapter";
      import { localSandbox } from "niceeval/sandbox";
      const agent = acpAgent(${JSON.stringify({ command, args: [program, ...args] })});
      export default { agent, sandbox: localSandbox({ isolation: "none" }), ...${JSON.stringify(settings)} };`,
  });
  const [result] = (await report("run acp", { exit })).results;
  return { ...result, said: json(find(".niceeval/**/events.json")[0]).map((event) => event.text ?? event.message) };
}

test("the experiment's model is set through the protocol", async () => {
  expect(await attempt("end_turn", { model: "big-model" })).toMatchObject({
    verdict: "passed",
    said: ["end_turn", "I am big-model"],
  });
});

test("an effort that cannot be set is refused, not dropped", async () => {
  const given = (arg, exit) => attempt("end_turn", { reasoningEffort: "low", exit }, { args: [arg] });
  expect((await given("--allow-all", 3)).error.code).toBe("agent-setting-unsupported");
  expect((await given("--effort=low")).verdict).toBe("passed");
});

test.each([
  ["max_tokens", "stopped early: max_tokens"],
  ["crash", "exited with code 7"],
  [{ text: "hang", timeoutMs: 4000 }, "timed out"],
])("%j is a failed turn that keeps what was said", async (send, reason) => {
  const { verdict, said } = await attempt(send, { exit: 1 });
  expect([verdict, ...said.slice(1)]).toEqual(["failed", "I am default", expect.stringContaining(reason)]);
});

test.each(["crash", { text: "hang", timeoutMs: 4000 }])("the conversation goes on after %j", async (first) => {
  const { said } = await attempt([first, "end_turn"], { model: "big-model" });
  expect(said.slice(3)).toEqual(["end_turn", "I am big-model"]);
});

test("an agent that cannot load a session does not start afresh", async () => {
  const { said } = await attempt(["crash", "end_turn"], { exit: 1 }, { args: ["--forgetful"] });
  expect(said.slice(3)).toEqual(["end_turn", expect.stringContaining("cannot load a session")]);
});

test("missing credentials and a missing program are not the agent's fault", async () => {
  expect((await attempt("auth", { exit: 3 })).error).toMatchObject({
    code: "credentials-rejected",
    blame: "infrastructure",
  });
  const { error } = await attempt("end_turn", { exit: 3 }, { command: "no-such-program" });
  expect(error).toMatchObject({ code: "agent-did-not-start", message: expect.stringContaining("no-such-program") });
});
