import { images } from "../support/services.ts";
import { project } from "../support/project.ts";
import { sandboxed } from "../support/suites.ts";

export const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

/** A test script that rewards 1 when the condition holds. Its own exit code says the opposite. */
export const rewarding = (condition) =>
  `#!/bin/sh\nif ${condition}; then echo 1 >/logs/verifier/reward.txt; exit 3; fi\necho "not so"; echo 0 >/logs/verifier/reward.txt\n`;

export const dockerfile = (more = "") => `FROM ${images.busybox}\nWORKDIR /app\n${more}`;

/** By default the prompt, which the shell agent runs, and the solution both make the file that the test wants. */
export const task = (files = {}) => ({
  "task.toml": "",
  "instruction.md": "touch done",
  "environment/Dockerfile": dockerfile(),
  "tests/test.sh": rewarding("[ -f /app/done ]"),
  "solution/solve.sh": "#!/bin/sh\ntouch done\n",
  ...files,
});

function withResults(base) {
  return {
    ...base,
    async report(args, env) {
      const outcome = await base.report(args, env);
      const named = (value) => Object.fromEntries(outcome.results.map((each) => [each.id.slice(2), value(each)]));
      return { ...outcome, byName: named((each) => each), verdicts: named((each) => each.error?.code ?? each.verdict) };
    },
  };
}

/** A project whose eval file `e` loads the folders, with an agent `x` that runs its prompt as a shell script. */
export function loading(loader, folders, { options = "{}", files = {}, ...experiment } = {}) {
  const send = `const { stdout, exitCode } = await ctx.sandbox.runShell(input.text);
    const call = { type: "action.called", callId: "1", name: "sh", tool: "shell", input: { command: input.text } };
    const result = { type: "action.result", callId: "1", status: "completed", output: { exitCode } };
    return { status: exitCode === 0 ? "completed" : "failed", events: [call, result, say(stdout)] };`;
  return withResults(
    project({
      "evals/e.eval.ts": `import { ${loader} } from "niceeval/loaders"; export default await ${loader}("./tasks", ${options});`,
      "experiments/x.ts": sandboxed({ send, sandbox: 'dockerSandbox({ network: "none" })', ...experiment }),
      ...Object.assign({}, ...Object.entries(folders).map(([name, each]) => under(`tasks/${name}`, each))),
      ...files,
    }),
  );
}
