import { expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { project } from "../support/project.ts";

const env = { NICEEVAL_JUDGE_KEY: "made-up-judge-key" };
const choose = (choice) => ({ calls: [{ name: "select_choice", input: { reasons: "because", choice } }] });

async function suite(script, body) {
  const server = await model(script);
  // A call of the scripted model gives 20 tokens, and so costs $0.30.
  const pricing = { grader: { inputPerMTok: 0, outputPerMTok: 15_000 } };
  const made = project({
    "niceeval.config.ts": `export default ${JSON.stringify({ judge: { model: "grader", baseUrl: server.url }, pricing })};`,
    "evals/ask.eval.ts": `import { defineEval } from "niceeval";
      export default defineEval({ async test(t) { const turn = await t.send("Name the capital."); ${body} } });`,
    "experiments/echo.ts": `import { defineAgent } from "niceeval/adapter";
      const turn = { status: "completed", events: [{ type: "message", role: "assistant", text: "Paris" }] };
      export default { agent: defineAgent({ name: "echo", send: async () => turn }) };`,
  });
  return { server, ...made };
}

test("a judge decides on t, a conversation and a turn, and its reasoning is stored", async () => {
  const { report } = await suite(
    ({ body }) => choose(body.messages[1].content.includes("Is it rude?") ? "N" : "Y"),
    `const other = t.newSession(); await other.send("And again.");
     t.judge.autoevals.closedQA("Is it right?").gate();
     other.judge.autoevals.closedQA("Is it right?").gate();
     turn.judge.autoevals.closedQA("Is it rude?").gate();`,
  );
  const { results } = await report("run echo", { ...env, exit: 1 });
  expect(results[0].assertions.map(({ outcome }) => outcome)).toEqual(["passed", "passed", "failed"]);
  expect(results[0].assertions[2]).toMatchObject({
    evidence: "Paris",
    judge: { model: "grader", reasoning: "because" },
  });
  expect(results[0].judgeCostUSD).toBeCloseTo(0.9);
});

test.each(["", ".gate()"])("a broken judge errors the attempt under closedQA()%s", async (severity) => {
  const { report } = await suite([{ status: 400 }], `t.judge.autoevals.closedQA("Is it right?")${severity};`);
  const { results } = await report("run echo", { ...env, exit: 3 });
  expect([results[0].verdict, results[0].error.blame]).toEqual(["errored", "judge"]);
});

test("the judge's cost counts toward the budget", async () => {
  const { report, server } = await suite([choose("Y")], 't.judge.autoevals.closedQA("Is it right?");');
  const { results } = await report("run echo --runs 5 --budget 0.5", { ...env, exit: 3 });
  expect([results.length, server.requests.length]).toEqual([2, 2]);
});

test("a missing key is reported before the agent runs", async () => {
  const { output } = await (
    await suite([], 't.judge.autoevals.closedQA("Is it right?");')
  ).run("run echo", { exit: 2 });
  expect(output).toContain("NICEEVAL_JUDGE_KEY");
});

test("a login in the judge's address is refused, and not printed", async () => {
  const { run, write } = await suite([], 't.judge.autoevals.closedQA("Is it right?");');
  write({
    "niceeval.config.ts": 'export default { judge: { model: "m", baseUrl: "http://me:hunter2@127.0.0.1:1" } };',
  });
  const { output } = await run("run echo", { ...env, exit: 2 });
  expect([output.includes("holds a login"), output.includes("hunter2")]).toEqual([true, false]);
});
