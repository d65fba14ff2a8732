// The project that the sequences edit, and what a forced run of it would give.
import { direct, source } from "../suites.ts";

/** Each number stands for one version of that input. An eval that is `null` is not in the project. */
export const FIRST_STATE = {
  model: 0,
  flag: 0,
  variable: 0,
  systemPrompt: 0,
  agentHelper: 0,
  evalHelper: 0,
  runs: 1,
  comment: 0,
  crlf: 0,
  a: { prompt: 0, expects: 0 },
  b: { prompt: 0, expects: 1 },
  "rows/c": { prompt: 0, expects: 0 },
  "rows/d": null,
};

export const EVALS = ["a", "b", "rows/c", "rows/d"];
export const AGENT_INPUTS = ["model", "flag", "variable", "systemPrompt", "agentHelper"];

export const evalsOf = (state) => EVALS.filter((id) => state[id]);

/** All that one eval's verdict depends on. Every stored result carries its own, as the name of its assertion. */
export const questionOf = (state, id) => ({
  agent: AGENT_INPUTS.map((name) => state[name]).join(""),
  prompt: `${id}:${state[id].prompt}`,
  grading: `${state[id].expects}${state.evalHelper}`,
});

/** A step of one in any input turns the verdict round. */
export function verdictOf({ agent, prompt, grading }) {
  const digits = `${agent}${prompt}${grading}`.match(/\d/g);
  return digits.reduce((sum, digit) => sum + Number(digit), 0) % 2 === 0 ? "passed" : "failed";
}

/** It answers with its inputs, and gives each call an id. It hangs in the call whose number is `HANG_AT`. */
const SEND = `
  const call = crypto.randomUUID().slice(0, 8);
  const systemPrompt = fs.readFileSync("prompts/system.txt", "utf8");
  const agent = [ctx.model.slice(-1), ctx.flags.level, process.env.TONE, systemPrompt, style].join("");
  log(JSON.stringify({ call, agent, prompt: input.text }));
  if (++calls === Number(unseen("HANG_AT"))) await sleep(100_000, undefined, { signal: ctx.signal });
  return reply(JSON.stringify({ call, agent, prompt: input.text }), { usage: { inputTokens: 1, outputTokens: 1, costUSD: 1 } });`;

const evalHelper = (version) =>
  source(`export async function ask(t, prompt, expects) {
    const answer = { ...JSON.parse((await t.send(prompt)).message), grading: expects + "${version}" };
    const digits = (answer.agent + answer.prompt + answer.grading).match(/\\d/g);
    const sum = digits.reduce((sum, digit) => sum + Number(digit), 0);
    t.check(sum, satisfies((value) => value % 2 === 0, Object.values(answer).join(" ")));
  }`);

const ASK = 'import { ask } from "../lib/ask.ts";';

/** By path. A file that must not be there is `null`. */
export function filesOf(state) {
  const { a, b } = state;
  const keys = `model: "model-${state.model}", flags: { level: ${state.flag} }, runs: ${state.runs}`;
  const code = {
    "experiments/x.ts": `import { style } from "../lib/style.ts";\nlet calls = 0;${direct({ send: SEND, keys })}`,
    "lib/style.ts": `export const style = ${state.agentHelper};\n`,
    "lib/ask.ts": evalHelper(state.evalHelper),
    "evals/a.eval.ts": a && `${ASK}\nexport default { test: (t) => ask(t, "a:${a.prompt}", ${a.expects}) };`,
    "evals/b.eval.ts":
      b &&
      `${ASK}\nimport { readFileSync } from "node:fs";
      export default { test: (t) => ask(t, readFileSync("prompts/b.txt", "utf8"), ${b.expects}) };`,
    "evals/rows.eval.ts": `${ASK}\nimport { defineEvals } from "niceeval";\nimport { loadCsv } from "niceeval/loaders";
      const rows = await loadCsv("data/rows.csv");
      export default defineEvals(rows, { id: "id" }, (row) => ({ test: (t) => ask(t, row.prompt, row.expects) }));`,
  };
  const rows = evalsOf(state)
    .filter((id) => id.startsWith("rows/"))
    .map((id) => `${id.slice("rows/".length)},${id}:${state[id].prompt},${state[id].expects}\n`);
  const withLineEnds = (text) => (state.crlf ? text.replaceAll("\n", "\r\n") : text);
  const comments = "// A comment.\n".repeat(state.comment);
  return {
    ...Object.fromEntries(Object.entries(code).map(([path, text]) => [path, text && withLineEnds(comments + text)])),
    "data/rows.csv": withLineEnds(`id,prompt,expects\n${rows.join("")}`),
    "prompts/system.txt": String(state.systemPrompt),
    "prompts/b.txt": b && `b:${b.prompt}`,
  };
}

/** A result of `show --json` or `run --json` as the model has it. One that got no answer has no `call`. */
export function attemptOf({ id, attempt, assertions }) {
  const [call, agent, prompt, grading] = assertions[0]?.name.match(/\w{8} \d+ \S+:\d \d\d/)?.[0].split(" ") ?? [];
  return { id, number: attempt, call, agent, prompt, grading };
}
