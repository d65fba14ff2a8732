import { appendFileSync, existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { evalFiles, experimentFiles } from "./discover.ts";

const CONFIG = `import { defineConfig } from "niceeval";
import { localSandbox } from "niceeval/sandbox";

export default defineConfig({
  // Where sandbox agents work. For a real coding agent, use dockerSandbox().
  sandbox: localSandbox(),
});
`;

const EVAL = `import { defineEval } from "niceeval";
import { includes } from "niceeval/expect";

export default defineEval({
  description: "The agent greets the user by name",
  async test(t) {
    const turn = await t.send("Hello, I am Ada.");
    turn.succeeded();
    t.check(turn.message, includes("Ada"));
  },
  // \`niceeval check\` tests the eval with this answer.
  solution: () => ({ events: [{ type: "message", role: "assistant", text: "Hello, Ada!" }] }),
});
`;

const EXPERIMENT = `import { defineExperiment } from "niceeval";
import { completeCoverage, defineAgent } from "niceeval/adapter";

// A scripted stand-in that needs no key. Call your application in \`send\`, or use an adapter such as claudeCodeAgent().
const agent = defineAgent({
  name: "scripted-echo",
  coverage: completeCoverage,
  async send(input) {
    return { status: "completed", events: [{ type: "message", role: "assistant", text: \`You said: \${input.text}\` }] };
  },
});

export default defineExperiment({ agent });
`;

const [BEGIN, END] = ["<!-- BEGIN:niceeval-agent-rules -->", "<!-- END:niceeval-agent-rules -->"];

const AGENT_RULES = `${BEGIN}
## Evals

This project tests its agents with niceeval. Read \`node_modules/niceeval/docs/evals.md\` before you write an eval.

- Evals are \`evals/**/*.eval.ts\`, and agents with their settings are \`experiments/**/*.ts\`.
- \`npx niceeval run --dry\` says what would run, and why. Attempts can cost money; unchanged ones are reused.
- \`npx niceeval show @locator\` explains one attempt. After mending an assertion, use \`npx niceeval replay\`.
${END}`;

/** Adds what a project lacks, and returns a line for each file. */
export function scaffold(): string[] {
  return [
    create("niceeval.config.ts", CONFIG),
    evalFiles().length > 0 ? "kept     evals/" : create("evals/hello.eval.ts", EVAL),
    experimentFiles().length > 0 ? "kept     experiments/" : create("experiments/echo.ts", EXPERIMENT),
    ignoreResultsAndKeys(),
    writeAgentRules(existsSync("CLAUDE.md") && !existsSync("AGENTS.md") ? "CLAUDE.md" : "AGENTS.md"),
  ];
}

function create(path: string, content: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })) return `kept     ${path}`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { flag: "wx" });
  return `created  ${path}`;
}

/** Latin-1 maps each byte to one character, so the user's own bytes survive whatever their encoding. */
const readBytes = (path: string): string => readFileSync(path, "latin1");

function append(path: string, text: string): string {
  if (!existsSync(path)) return create(path, `${text}\n`);
  const gap = /(^|\n)$/.test(readBytes(path)) ? "" : "\n";
  appendFileSync(path, `${gap}\n${text}\n`);
  return `added to ${path}`;
}

function ignoreResultsAndKeys(): string {
  const text = existsSync(".gitignore") ? readBytes(".gitignore") : "";
  // A project that has `!.env` has chosen to commit it.
  const rules = { ".niceeval/": /^\/?\.niceeval\/?\s*$/m, ".env": /^!?\/?\.env\*?\s*$/m };
  const missing = Object.entries(rules).flatMap(([line, present]) => (present.test(text) ? [] : [line]));
  return missing.length === 0 ? "kept     .gitignore" : append(".gitignore", missing.join("\n"));
}

function writeAgentRules(path: string): string {
  const text = existsSync(path) ? readBytes(path) : "";
  const end = text.indexOf(END);
  const begin = text.lastIndexOf(BEGIN, end);
  if (begin < 0 || end < 0) return append(path, AGENT_RULES);
  const updated = text.slice(0, begin) + AGENT_RULES + text.slice(end + END.length);
  if (updated === text) return `kept     ${path}`;
  writeFileSync(path, updated, "latin1");
  return `updated  ${path}`;
}
