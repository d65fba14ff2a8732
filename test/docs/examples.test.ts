// docs/examples.md tells readers what is tested here. Keep the two in step.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { examplesIn } from "../../scripts/examples.js";
import { repository as gitRepository } from "../formats/git-support.ts";
import { agentsPath, hasAgentClis, model } from "../support/agents.ts";
import { codingAgents } from "../support/coding-agents.ts";
import { project, repository } from "../support/project.ts";
import { direct, evals, sandboxed, sends, source } from "../support/suites.ts";
import { install, reader } from "./reader.ts";

const examples = examplesIn(repository);

test("every example compiles under strict", () => {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    allowImportingTsExtensions: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
  };
  const { dir } = project({
    ...Object.fromEntries(examples.map(({ file, code }) => [file, code])),
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  install(dir);
  const { status, stdout } = spawnSync(join(repository, "node_modules/.bin/tsc"), { cwd: dir, encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});

const REPLY = "Order 1182 has shipped, and comes on Friday.";
const TOOL = '{ type: "action.called", callId: "1", name: "refund", input: { order: 7 } }';
const answering = (text = REPLY, status = '"completed"') =>
  direct({
    send: `return { status: ${status}, events: [${TOOL}, say("${text}")], usage: { inputTokens: 9, outputTokens: 9, costUSD: 0.05 } };`,
  });
const mine = { "experiments/mine.ts": answering() };
const numbered = (count) => ({
  "evals/qa.eval.ts": evals(
    Object.fromEntries(
      Array.from({ length: count }, (_, n) => [
        n,
        [sends(String(n)), 'tags: ["qa", "slow"].slice(0, ' + ((n % 2) + 1) + ")"],
      ]),
    ),
  ),
});
const config = (keys) => ({ "niceeval.config.ts": source(`export default { ${keys} };`) });
const LOCAL = 'localSandbox({ isolation: "none" })';
const [local, judged] = [config(`sandbox: ${LOCAL}`), config('judge: { model: "gpt-5.5" }')];

const app = {
  "server/main.js": `import { createServer } from "node:http";
    const choices = [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: "${REPLY}" } }];
    createServer((_, response) => response.end(JSON.stringify({ choices }))).listen(3000);`,
  "package.json": '{ "type": "module", "scripts": { "start": "node server/main.js" } }',
};
const served = {
  ...app,
  ...numbered(1),
  ...config('services: [{ command: "node server/main.js", url: "http://localhost:3000" }]'),
};

function brokenBot() {
  const cwd = join(repository, "examples/support-bot");
  const read = (path) => readFileSync(join(cwd, path), "utf8").replace("REFUND_DAYS = 30", "REFUND_DAYS = 60");
  return { files: Object.fromEntries(globSync("**", { cwd }).map((path) => [path, read(path)])) };
}

function calculator() {
  const { dir, commit } = gitRepository();
  const testOf = (name) => ({
    [`test/${name}.js`]: `require("node:test")("${name}", () => require("../${name}.js"));`,
    [`${name}.js`]: "",
  });
  const manifest = JSON.stringify({ scripts: { test: "node --test --test-reporter=tap" } });
  commit("Start", {
    "package.json": manifest,
    "package-lock.json": '{ "lockfileVersion": 3, "packages": { "": {} } }',
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false",
    ...testOf("add"),
  });
  commit("Tidy the README", { "README.md": "" });
  commit("Add multiply", testOf("multiply"));
  return { files: local, swaps: { "../calc": dir } };
}

const toneEval = examples.find(({ page, path }) => page.endsWith("trust-a-judge.md") && path === "evals/tone.eval.ts");

/** What each page takes its reader to have already: `files`, and what the commands `before` leave. */
const FOLLOWED = {
  "README.md": brokenBot,
  "docs/how-to/test-an-app.md": () => ({ files: app }),
  "docs/how-to/gate-a-pull-request.md": () => ({ files: { ...mine, ...numbered(2) } }),
  "docs/how-to/make-tasks-from-your-history.md": calculator,
  "docs/how-to/trust-a-judge.md": () => ({ files: mine }),
  "docs/how-to/debug-a-failure.md": brokenBot,
  "docs/how-to/spend-less.md": () => ({
    files: {
      ...mine,
      "evals/qa.eval.ts": numbered(8)["evals/qa.eval.ts"].replaceAll(".succeeded()", '.messageIncludes("shipped")'),
    },
  }),
  "docs/calibration.md": () => ({
    files: { ...mine, ...judged, [toneEval.path]: toneEval.code },
    before: ["run", "show tone"],
  }),
  "docs/ci.md": () => ({ files: mine }),
  "docs/daily-loop.md": () => ({
    files: { ...mine, ...numbered(2), "evals/refund.eval.ts": evals({ one: sends("Refund") }) },
  }),
  "docs/datasets.md": () => ({
    files: { ...mine, "data/questions.csv": "id,question,answer,Max Cost\nrefund,When?,Friday,0.1\n" },
  }),
  "docs/evals.md": () => ({}),
  "docs/grading.md": () => ({
    files: {
      ...local,
      "experiments/mine.ts": sandboxed({ send: 'await ctx.sandbox.writeFiles({ fixed: "" }); return reply("");' }),
      "evals/fix/app/package.json": '{ "scripts": { "test": "sh test/run.sh" } }',
      "evals/fix/app/.npmrc": "update-notifier=false",
      "evals/fix/app/test/run.sh": "test -e fixed",
    },
  }),
  "docs/judges.md": () => ({ files: mine }),
  "docs/metrics.md": () => ({
    files: {
      "experiments/old.ts": answering("You have 30 days."),
      "experiments/new.ts": answering("You have 30 days!"),
    },
  }),
  "docs/models.md": () => ({ files: served }),
  "docs/results.md": () => ({
    files: { "experiments/prompt/new.ts": answering(), ...numbered(1) },
    before: ["run", "show qa/0"],
  }),
  "docs/reuse.md": () => ({ files: served }),
  "docs/runs.md": () => ({ files: { ...mine, ...numbered(8) }, before: ["run --runs 5"] }),
  "docs/services.md": () => ({
    files: { ...app, ...mine, ...numbered(1), "orders.json": "[]" },
    env: { npm_config_update_notifier: "false" },
  }),
  "docs/simulated-user.md": () => ({ files: { ...mine, ...judged } }),
  "docs/statistics.md": () => ({
    files: { "experiments/prompt/old.ts": answering(), "experiments/prompt/new.ts": answering(), ...numbered(8) },
    before: ["run --runs 10 && cp -r .niceeval main-results", "run --runs 10 --force"],
  }),
  "docs/stop-when-sure.md": () => ({
    files: {
      "experiments/old.ts": answering(),
      "experiments/new.ts": answering(REPLY, 'input.text < 8 ? "failed" : "completed"'),
      ...numbered(20),
    },
  }),
  "docs/sweeps.md": () => ({ files: { ...served, "prompts/short.md": "Short", "prompts/long.md": "Long" } }),
  "docs/tasks-from-history.md": calculator,
  "docs/tracing.md": () => ({ files: numbered(1) }),
};

test.for(Object.keys(FOLLOWED))("%s works as written", async (page) => {
  const { before = [], ...given } = FOLLOWED[page]();
  const { type, follow } = await reader(given);
  for (const command of before) await type(`npx niceeval ${command}`);
  await follow(page);
});

const CODING = "docs/how-to/compare-coding-agents.md";

test.skipIf(!hasAgentClis())(`${CODING} works as written, with the real CLIs in a local sandbox`, async () => {
  const fix = "echo 'module.exports = (list) => list.reduce((a, b) => a + b, 0);' >sum.js";
  const { url } = await model(({ path, body }) =>
    JSON.stringify(body).includes("a + b, 0")
      ? { text: "Done." }
      : codingAgents[path.endsWith("messages") ? "claude-code" : "codex"].shell(fix),
  );
  const env = {
    PATH: agentsPath,
    ANTHROPIC_API_KEY: "made-up-key",
    ANTHROPIC_BASE_URL: url,
    CODEX_BASE_URL: `${url}/v1`,
  };
  await (
    await reader({ files: local, env, swaps: { "dockerSandbox()": LOCAL, dockerSandbox: "localSandbox" } })
  ).follow(CODING);
});

test("the examples of the other pages load", async () => {
  const others = examples.filter(({ page }) => !(page in FOLLOWED) && page !== CODING);
  const files = {
    ...Object.fromEntries(others.map(({ file, code }) => [file, code])),
    "tasks/one/task.toml": "",
    "fixtures/one/PROMPT.md": "Go.",
    "fixtures/one/EVAL.ts": "",
    "fixtures/one/package.json": '{ "type": "module" }',
    "evals/all.eval.ts": `${others.map(({ file }) => `import "../${file}";`).join("\n")}${evals({ one: "" })}`,
  };
  await (await reader({ files, env: { SEARCH_TOKEN: "made-up-token" } })).type("npx niceeval list");
});
