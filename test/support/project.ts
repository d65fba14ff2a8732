import { spawn } from "node:child_process";
import { globSync } from "tinyglobby";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";

export const repository = join(import.meta.dirname, "../..");
export const cli = join(repository, "bin/niceeval.js");

/** A folder that is removed when the test ends. */
export function scratch() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "niceeval-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A tiny project on which to run the built CLI. Files may import `niceeval` and its subpaths. */
export function project(files = {}) {
  const dir = scratch();
  const write = (more) => {
    for (const [path, content] of Object.entries(more)) {
      if (content === undefined) continue;
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), content);
    }
  };
  write({ "niceeval.config.ts": "export default {};", ...files });
  const read = (path) => readFileSync(join(dir, path), "utf8");
  const start = (args, env) => startCli(dir, args, env);
  const run = (args, env) => runCli(dir, args, env);
  return {
    dir,
    write,
    read,
    json: (path) => JSON.parse(read(path)),
    exists: (path) => existsSync(join(dir, path)),
    /** Matching files, hidden ones too, in order. */
    find: (pattern) => globSync(pattern, { cwd: dir, dot: true }).sort(),
    start,
    run,
    runIn: (folder, args, env) => runCli(join(dir, folder), args, env),
    /** Runs with `--json`, and adds the report and its `results`. */
    async report(args = "run", env = {}) {
      const outcome = await run(`${args} --json report.json`, env);
      if (!existsSync(join(dir, "report.json"))) throw new Error(`no report was written:\n${outcome.output}`);
      const report = JSON.parse(read("report.json"));
      rmSync(join(dir, "report.json"));
      return { ...outcome, report, results: report.results };
    },
  };
}

/**
 * Expects the exit code 0, or the one that `exit` states beside the variables: `run("run", { exit: 1 })`.
 * Resolves to `{ code, stdout, stderr, output }`.
 */
async function runCli(cwd, args, { exit = 0, ...env } = {}) {
  const outcome = await startCli(cwd, args, env).done;
  expectExit(outcome, exit, args);
  return outcome;
}

/** `exit` is a code, or a list of them where the test cannot know which. */
export function expectExit({ code, output }, exit, args) {
  const message = `the exit code of \`niceeval ${[args].flat().join(" ")}\`, which said:\n${output.slice(-10_000)}\n`;
  expect(code, message).toBeOneOf([exit].flat());
}

function startCli(cwd, args, env) {
  const { PATH, HOME, TMPDIR, DOCKER_HOST, NICEEVAL_SERVICE_WAIT_MS } = process.env;
  const inherited = { PATH, HOME, TMPDIR, DOCKER_HOST, NICEEVAL_SERVICE_WAIT_MS };
  const words = typeof args === "string" ? args.split(" ") : args;
  const child = spawn(process.execPath, [cli, ...words], { cwd, env: { ...inherited, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { stdout: "", stderr: "", output: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      seen[name] += chunk;
      seen.output += chunk;
    });
  }
  const done = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal, ...seen })));
  return { child, seen, done };
}
