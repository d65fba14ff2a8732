import { posix } from "node:path";
import { outputTail } from "../../../agents/workspace.ts";
import { Fault } from "../../../core/errors.ts";
import type { Feedback } from "../../../core/feedback.ts";
import type { FileEntry, Instance } from "../../../sandbox/provider.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import type { AgentEvalOptions } from "../loaders.ts";
import { readPaths } from "../machine.ts";
import { OWN_FOLDER, type Fixture } from "./files.ts";

const NPM_INSTALL = "npm install --no-audit --no-fund";

const COMMIT = `command -v git >/dev/null || exit 127
git init -q && git add -A && git -c user.name=niceeval -c user.email=niceeval@localhost commit -q -m "Start"`;

const FIND_LEAK = "find . -path ./node_modules -prune -o -name EVAL.ts -print -o -name EVAL.tsx -print";

const LOCATE = `
const fs = require("node:fs"), path = require("node:path");
const manifestOf = (folder) => JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8").trim());
function locate(name, from) {
  const folder = path.join(from, "node_modules", name);
  if (fs.existsSync(path.join(folder, "package.json"))) return folder;
  if (from !== path.dirname(from)) return locate(name, path.dirname(from));
}`;

/** Exits 0 when there is nothing for npm to do, as when the image holds the packages. */
const IS_INSTALLED = `${LOCATE}
const { dependencies, devDependencies, optionalDependencies, workspaces, scripts = {} } = manifestOf(".");
const names = Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies });
const hasHook = ["preinstall", "install", "postinstall", "prepare"].some((name) => scripts[name]);
process.exit(!workspaces && !hasHook && names.every((name) => locate(name, process.cwd())) ? 0 : 1);`;

/** Prints the folder of vitest, and then those of all that it depends on, with the links that lead to them. */
const LIST_RUNNER = `${LOCATE}
const first = locate("vitest", fs.realpathSync(process.argv[1])) ?? locate("vitest", path.join(process.execPath, "../../lib"));
const folders = new Set(first ? [fs.realpathSync(first)] : []);
for (const folder of folders) {
  const real = fs.realpathSync(folder), { dependencies, optionalDependencies } = manifestOf(real);
  const found = Object.keys({ ...dependencies, ...optionalDependencies }).flatMap((name) => locate(name, real) ?? []);
  for (const next of [real, ...found]) folders.add(next);
}
console.log([...folders].join("\\n"));`;

const setupFault = (message: string, kind: "leak" | "install"): Fault =>
  new Fault(message, { code: "fixture-setup-failed", kind });

/** Makes the starting project from the fixture's visible files, which are in the sandbox. */
export async function prepareProject(sandbox: Sandbox, options: AgentEvalOptions, feedback: Feedback): Promise<void> {
  await sandbox.writeFiles({ ".gitignore": `node_modules/\n${OWN_FOLDER}/\n` });
  const commit = await sandbox.runShell(COMMIT);
  if (commit.exitCode !== 0) {
    const message = `the project is no git repository: ${outputTail(commit) || "the sandbox has no git"}`;
    feedback.diagnostic({ code: "no-git", level: "warning", message });
  }
  await options.setup?.({ ...sandbox, getWorkingDirectory: () => sandbox.workdir });
  if ((await sandbox.runCommand("node", ["--input-type=commonjs", "-e", IS_INSTALLED])).exitCode !== 0)
    await install(sandbox, NPM_INSTALL);
  const leak = (await sandbox.runShell(FIND_LEAK)).stdout.trim();
  if (leak) throw setupFault(`the agent could read a test file: ${leak}`, "leak");
}

async function install(sandbox: Sandbox, command: string): Promise<void> {
  if ((await sandbox.runShell(command)).exitCode === 0) return;
  const second = await sandbox.runShell(command);
  if (second.exitCode !== 0) throw setupFault(`\`${command}\` failed twice: ${outputTail(second)}`, "install");
}

const RUNNER_HOME = "node_modules/.niceeval-runner";

/** Copies vitest to the host before the agent can change it. The entries, relative to the workdir, install it again. */
export async function takeRunner(sandbox: Sandbox, instance: Instance, { evalFile }: Fixture): Promise<FileEntry[]> {
  if (!evalFile) return [];
  const list = async (from: string): Promise<string[]> =>
    (await sandbox.runCommand("node", ["--input-type=commonjs", "-e", LIST_RUNNER, from])).stdout
      .split("\n")
      .filter(Boolean);
  const own = await list(".");
  if (own.length > 0) return runnerEntries(instance, own);
  const scratch = (await sandbox.runShell("mktemp -d")).stdout.trim();
  await install(sandbox, `${NPM_INSTALL} --prefix ${scratch} vitest@3`);
  const entries = await runnerEntries(instance, await list(scratch));
  await sandbox.runCommand("rm", ["-rf", scratch]);
  return entries;
}

/** In a folder of its own, vitest finds its own dependencies first, and the project keeps the versions that it has. */
async function runnerEntries(instance: Instance, folders: string[]): Promise<FileEntry[]> {
  const link = (path: string, target: string): FileEntry => ({
    path,
    kind: "link",
    mode: 0o777,
    bytes: Buffer.from(target),
  });
  const outermost = folders.filter((folder) => !folders.some((other) => folder.startsWith(`${other}/`)));
  return [
    ...(await readPaths(instance, outermost)).map((entry) => ({ ...entry, path: RUNNER_HOME + entry.path })),
    link("node_modules/vitest", posix.relative("node_modules", `${RUNNER_HOME}${folders[0]}`)),
    link("node_modules/.bin/vitest", "../vitest/vitest.mjs"),
  ];
}

/** What `takeRunner` replaces. */
export const RUNNER_PATHS = [RUNNER_HOME, "node_modules/vitest", "node_modules/.bin/vitest"];
