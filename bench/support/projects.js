import { folderWith } from "./measure.js";

const ECHO = `import { completeCoverage, defineAgent } from "niceeval/adapter";
export default { agent: defineAgent({ name: "echo", coverage: completeCoverage, async send({ text }) {
  return { status: "completed", events: [{ type: "message", role: "assistant", text }] };
} }) };`;

const cases = (count) => `import { defineEval } from "niceeval";
import { equals, includes } from "niceeval/expect";
export default Array.from({ length: ${count} }, (_, n) => defineEval({ async test(t) {
  const { message } = await t.send("case " + n);
  t.check(message, equals("case " + n));
  t.check(message, includes("case"));
  t.check(message, includes(/\\d+/));
} }));`;

/** An in-process echo agent, and three assertions for each case. */
export function echoProject(count, files = 1) {
  const evals = Array.from({ length: files }, (_, at) => [`evals/f${at}.eval.ts`, cases(count / files)]);
  return folderWith({
    "niceeval.config.ts": "export default {};",
    "experiments/echo.ts": ECHO,
    ...Object.fromEntries(evals),
  });
}

/** An agent that runs its input as a shell script. */
export function shellProject({ sandbox, test, runs = 1, send = "", files = {} }) {
  return folderWith({
    "niceeval.config.ts": "export default { maxConcurrency: 4 };",
    "experiments/shell.ts": `import { completeCoverage, defineSandboxAgent } from "niceeval/adapter";
      import { dockerSandbox, localSandbox } from "niceeval/sandbox";
      export default { runs: ${runs}, sandbox: ${sandbox}, agent: defineSandboxAgent({ name: "shell", coverage: completeCoverage,
        async send({ text }, ctx) { ${send} await ctx.sandbox.runShell(text); return { status: "completed", events: [] }; } }) };`,
    "evals/task.eval.ts": `import { commandSucceeded } from "niceeval/expect"; export default { async test(t) { ${test} } };`,
    ...files,
  });
}
