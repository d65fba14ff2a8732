import { readFileSync } from "node:fs";
import { join } from "node:path";
import { project, scratch } from "./project.ts";

const IMPORTS = `
import * as fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ExperimentFatalError } from "niceeval";
import { completeCoverage, defineAgent, defineSandboxAgent } from "niceeval/adapter";
import { commandSucceeded, equals, excludes, includes, isDefined, isFalse, isTrue } from "niceeval/expect";
import { makeAssertion, matches, satisfies, similarity } from "niceeval/expect";
import { defineSandbox, dockerSandbox, localSandbox } from "niceeval/sandbox";
const say = (text) => ({ type: "message", role: "assistant", text });
const reply = (text, more) => ({ status: "completed", events: [say(text)], ...more });
const unseen = (name) => process.env[name];
const log = (line) => fs.appendFileSync(unseen("TEST_LOG"), line + "\\n");
`;

/** A module with the usual imports, `say`, `reply` and `log` in scope. `unseen` reads a variable without making it an input. */
export const source = (body) => `${IMPORTS}${body}`;

/** An eval file in record form. Each value is the body of `test(t)`, or `[body, other keys]`. */
export function evals(tests) {
  const members = Object.entries(tests).map(([name, test]) => {
    const [body, keys = ""] = [test].flat();
    return `${JSON.stringify(name)}: { async test(t) { ${String(body)} }, ${String(keys)} },`;
  });
  return source(`export default {\n${members.join("\n")}\n};`);
}

/** An eval file whose evals each send their own number, and fail if the reply is a multiple of 7. */
export const manyEvals = (count) =>
  source(`export default Array.from({ length: ${count} }, (_, n) => ({ async test(t) {
    t.check(Number((await t.send(String(n))).message) % 7, satisfies((rest) => rest > 0));
  } }));`);

/** An experiment whose direct agent has `send` as its body. By default it logs its input and echoes it. */
export function direct({ send = "log(input.text); return reply(input.text);", agent = "", keys = "" } = {}) {
  return source(`export default {
    agent: defineAgent({ name: "direct", coverage: completeCoverage, async send(input, ctx) { ${send} }, ${agent} }),
    ${keys}
  };`);
}

/** An experiment whose sandbox agent by default runs its input as a shell script, and answers with the output. */
export function sandboxed({
  send = "log(input.text); return reply((await ctx.sandbox.runShell(input.text)).stdout);",
  agent = "",
  keys = "",
  sandbox = 'localSandbox({ isolation: "none" })',
} = {}) {
  return source(`export default {
    agent: defineSandboxAgent({ name: "shell", coverage: completeCoverage, async send(input, ctx) { ${send} }, ${agent} }),
    sandbox: ${sandbox},
    ${keys}
  };`);
}

/** A project with the eval file `e` and the experiment `x`, and a log outside it that its code can write to. */
export function suite(tests, experiment = direct(), files = {}) {
  const log = join(scratch(), "log");
  const base = project({ "evals/e.eval.ts": evals(tests), "experiments/x.ts": experiment, ...files });
  const withLog = (run) => (args, env) => run(args, { TEST_LOG: log, ...env });
  const report = withLog(base.report);
  return {
    ...base,
    start: withLog(base.start),
    run: withLog(base.run),
    /** Adds `byName` and `verdicts`, keyed by the names given in `tests`. */
    async report(args, env) {
      const outcome = await report(args, env);
      const named = (value) =>
        Object.fromEntries(outcome.results.map((each) => [each.id.replace(/^e\//, ""), value(each)]));
      return { ...outcome, byName: named((result) => result), verdicts: named(({ verdict }) => verdict) };
    },
    logged() {
      try {
        return readFileSync(log, "utf8").split("\n").slice(0, -1);
      } catch {
        return [];
      }
    },
  };
}

/** A test body that sends its text and checks that the turn succeeded. */
export const sends = (text) => `(await t.send(${JSON.stringify(text)})).succeeded();`;

export function isAlive(pid) {
  try {
    return !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    try {
      return process.platform !== "linux" && process.kill(Number(pid), 0);
    } catch {
      return false;
    }
  }
}
