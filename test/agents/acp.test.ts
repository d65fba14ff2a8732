import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";

const program = join(import.meta.dirname, "../fixtures/acp-agent.cjs");

async function attempt(send, settings = {}, command = process.execPath) {
  const { report, json, find } = project({
    "evals/ask.eval.ts": `import { defineEval } from "niceeval";
      export default defineEval({ async test(t) { await t.send(${JSON.stringify(send)}); t.succeeded(); } });`,
    "experiments/acp.ts": `import { acpAgent } from "niceeval/adapter";
      import { localSandbox } from "niceeval/sandbox";
      const agent = acpAgent(${JSON.stringify({ command, args: [program] })});
      export default { agent, sandbox: localSandbox({ isolation: "none" }), ...${JSON.stringify(settings)} };`,
  });
  const [result] = (await report("run acp")).results;
  return { ...result, said: json(find(".niceeval/**/events.json")[0]).map((event) => event.text ?? event.message) };
}

test("the experiment's model is set through the protocol", async () => {
  expect(await attempt("end_turn", { model: "big-model" })).toMatchObject({
    verdict: "passed",
    said: ["end_turn", "I am big-model"],
  });
});

test("an effort that cannot be set is refused, not dropped", async () => {
  expect((await attempt("end_turn", { reasoningEffort: "xhigh" })).error.code).toBe("agent-setting-unsupported");
});

test.each([
  ["max_tokens", "stopped early: max_tokens"],
  ["crash", "exited with code 7"],
  [{ text: "hang", timeoutMs: 4000 }, "timed out"],
])("%j is a failed turn that keeps what was said", async (send, reason) => {
  const { verdict, said } = await attempt(send);
  expect([verdict, ...said.slice(1)]).toEqual(["failed", "I am default", expect.stringContaining(reason)]);
});

test("missing credentials and a missing program are not the agent's fault", async () => {
  expect((await attempt("auth")).error).toMatchObject({ code: "credentials-rejected", blame: "infrastructure" });
  const { error } = await attempt("end_turn", {}, "no-such-program");
  expect(error).toMatchObject({ code: "agent-did-not-start", message: expect.stringContaining("no-such-program") });
});
