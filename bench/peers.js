// The same work under other harnesses. They come from npm into a scratch folder, and run with no network.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { alternate, cli, folderWith, heading, measure, row, times, writeFiles } from "./support/measure.js";
import { echoProject } from "./support/projects.js";

const QUIET = {
  CI: "1",
  DO_NOT_TRACK: "1",
  NO_UPDATE_NOTIFIER: "1",
  PROMPTFOO_DISABLE_TELEMETRY: "1",
  PROMPTFOO_DISABLE_UPDATE: "1",
};

function install(name, packages) {
  const dir = join(tmpdir(), "niceeval-peers", name);
  if (existsSync(join(dir, "node_modules/.bin", name))) return dir;
  writeFiles(dir, { "package.json": '{ "private": true, "type": "module" }' });
  execFileSync("npm", ["install", "--loglevel=error", ...packages], { cwd: dir, stdio: ["ignore", 2, 2] });
  return dir;
}

/** promptfoo needs Node 22 or later. */
const newerNode =
  process.env.NICEEVAL_TEST_NODE24 ?? (parseInt(process.versions.node) >= 22 ? process.execPath : undefined);

function offline(cwd, args, node = process.execPath) {
  const script = 'ip link set lo up && exec "$@"';
  return measure("unshare", ["--net", "--map-root-user", "sh", "-c", script, "sh", node, ...args], {
    cwd,
    env: { ...QUIET, HOME: folderWith({}) },
  });
}

const evaliteDir = install("evalite", ["evalite@0.19", "vitest@4"]);
const promptfooDir = newerNode && install("promptfoo", ["promptfoo@0.126"]);

function evalite(count) {
  writeFiles(evaliteDir, {
    "evalite.config.ts": `import { defineConfig } from "evalite/config";
      import { createSqliteStorage } from "evalite/sqlite-storage";
      export default defineConfig({ storage: () => createSqliteStorage(process.env.HOME + "/evalite.db") });`,
    "echo.eval.ts": `import { evalite } from "evalite";
      evalite("echo", {
        data: Array.from({ length: ${count} }, (_, n) => ({ input: "case " + n, expected: "case " + n })),
        task: async (input) => input,
        scorers: [
          { name: "equals", scorer: ({ output, expected }) => Number(output === expected) },
          { name: "includes", scorer: ({ output }) => Number(output.includes("case")) },
          { name: "matches", scorer: ({ output }) => Number(/\\d+/.test(output)) },
        ],
      });`,
  });
  return offline(evaliteDir, ["node_modules/.bin/evalite", "run"]);
}

function promptfoo(count) {
  const assert = [
    { type: "equals", value: "{{text}}" },
    { type: "contains", value: "case" },
    { type: "regex", value: "\\d+" },
  ];
  const tests = Array.from({ length: count }, (_, n) => ({ vars: { text: `case ${n}` } }));
  writeFiles(promptfooDir, {
    "promptfooconfig.json": JSON.stringify({
      prompts: ["{{text}}"],
      providers: ["echo"],
      defaultTest: { assert },
      tests,
    }),
  });
  return offline(promptfooDir, ["node_modules/.bin/promptfoo", "eval", "--no-cache", "--no-table"], newerNode);
}

heading("Peers");
for (const count of [1, 1000]) {
  const results = await alternate({
    niceeval: () => offline(echoProject(count), [cli, "run"]),
    evalite: () => evalite(count),
    ...(newerNode && { promptfoo: () => promptfoo(count) }),
  });
  for (const [name, result] of Object.entries(results)) {
    row(
      `${name}: ${count === 1 ? "1 case" : "1,000 cases"}`,
      result,
      name === "niceeval" ? "" : `${times(result, results.niceeval)} ours`,
    );
  }
}
if (!newerNode)
  console.log("\nSkipped promptfoo: it needs Node 22 or later. Set NICEEVAL_TEST_NODE24 to the path of one.");
