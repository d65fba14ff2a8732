import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { outputTail } from "../../../agents/workspace.ts";
import type { TestContext } from "../../../authoring/context-types.ts";
import { hostOf } from "../../../authoring/context.ts";
import { needsSandbox, type EvalHost } from "../../../authoring/host.ts";
import type { EvalDef } from "../../../authoring/definitions.ts";
import { Fault, messageOf } from "../../../core/errors.ts";
import { clip } from "../../../core/text.ts";
import { fieldsOf, itemsOf, parseJson, stringOf } from "../../../core/wire.ts";
import type { FileEntry, Instance } from "../../../sandbox/provider.ts";
import type { CommandResult, Sandbox } from "../../../sandbox/sandbox.ts";
import { packTar } from "../../../sandbox/tar.ts";
import { CLAUDE_SESSIONS, outputOf } from "../agent-output.ts";
import { turnLimitMs } from "../folders.ts";
import type { AgentEvalOptions } from "../loaders.ts";
import { readPaths } from "../machine.ts";
import { filesOf, MATCHERS, OWN_FOLDER, resultsOf, vitestConfig, type Fixture } from "./files.ts";
import { withJudge, type JudgeContext } from "./judging.ts";
import { prepareProject, RUNNER_PATHS, takeRunner } from "./project.ts";

/** For installing, and again for validating. */
const OVERHEAD_MS = 1_800_000;
const REPORT = `${OWN_FOLDER}/report.json`;

/** A workspace file would override our config. No link or file may stand where our folders go. */
const MAKE_WAY = `rm -rf -- "$@" vitest.workspace.* vitest.projects.* && for folder in node_modules node_modules/.bin; do
  [ -d $folder ] || rm -f $folder; mkdir -p $folder; done && tar -xpof -`;

/** An `.npmrc` of the agent's could make any script pass. */
const NPM_RUN = ["run", "--script-shell=/bin/sh", "--if-present=false"];

export function runOf(fixture: Fixture, options: AgentEvalOptions): Pick<EvalDef, "setup" | "test" | "timeoutMs"> {
  const agentMs = (options.timeout ?? 600) * 1000;
  return {
    timeoutMs: agentMs + 2 * OVERHEAD_MS,
    async setup(sandbox, ctx) {
      await refuseSyntaxErrors(fixture);
      await unpack(sandbox, "tar -xpof -", filesOf(fixture).visible);
      await prepareProject(sandbox, options, ctx);
    },
    async test(t) {
      const host = hostOf(t);
      const [workspace, machines] = [host.sandbox, host.machines()];
      if (!workspace || !machines) throw needsSandbox("a fixture");
      const runner = await takeRunner(workspace, machines.own, fixture);
      const helpers = await helpersIn(machines.own);
      const task = (await options.editPrompt?.(fixture.prompt)) ?? fixture.prompt;
      const turn = await t.send({ text: task, timeoutMs: turnLimitMs(host, agentMs, OVERHEAD_MS) });
      turn.succeeded();
      if (turn.status !== "completed") return;
      const transcript = await transcriptOf(host, workspace);
      await validate(
        t,
        fixture,
        options,
        { runner, helpers, transcript },
        { host, workspace, task, events: turn.events },
      );
    },
  };
}

/** What `setup` put in our folder. It is taken before the agent can change it. */
async function helpersIn(instance: Instance): Promise<FileEntry[]> {
  const entries = await readPaths(instance, [posix.join(instance.workdir, OWN_FOLDER)]);
  return entries.map((entry) => ({ ...entry, path: posix.relative(instance.workdir, entry.path) }));
}

/** The CLI's own output, or for Claude Code its session file. That file is put in the record, so that a replay finds it. */
async function transcriptOf({ recording }: EvalHost, workspace: Sandbox): Promise<string> {
  const turn = recording.turns.at(-1);
  if (turn?.output?.agent === "claude-code") {
    const { stdout } = await workspace.runShell(`ls -t ${CLAUDE_SESSIONS}/*/*.jsonl | head -n 1`);
    if (stdout.trim()) turn.output.text = await workspace.readFile(stdout.trim());
  }
  return turn ? outputOf(turn) : "";
}

async function unpack(sandbox: Sandbox, script: string, entries: FileEntry[], args: string[] = []): Promise<void> {
  const result = await sandbox.runCommand("sh", ["-c", script, "sh", ...args], { stdin: packTar(entries) });
  if (result.exitCode !== 0)
    throw new Fault(`cannot copy the fixture's files: ${outputTail(result)}`, {
      code: "sandbox-io",
    });
}

function validate(
  t: TestContext,
  fixture: Fixture,
  { scripts = [] }: AgentEvalOptions,
  { runner, helpers, transcript }: { runner: FileEntry[]; helpers: FileEntry[]; transcript: string },
  context: JudgeContext,
): Promise<void> {
  const { host, events } = context;
  const { evalFile } = fixture;
  const written = {
    [`${OWN_FOLDER}/results.json`]: resultsOf(events),
    [`${OWN_FOLDER}/transcript.txt`]: transcript,
    ...(evalFile && { [`${OWN_FOLDER}/matchers.js`]: MATCHERS, "vitest.config.ts": vitestConfig(evalFile) }),
  };
  const { visible, hidden } = filesOf(fixture);
  const files = [
    ...hidden,
    // The agent may read what the tests expect, but not rewrite it.
    ...visible.filter(({ path }) => path === `__snapshots__/${evalFile}.snap`),
    ...Object.entries(written).map(([path, text]): FileEntry => ({
      path,
      kind: "file",
      mode: 0o644,
      bytes: Buffer.from(text),
    })),
  ];
  const replaced = [OWN_FOLDER, ...files.map(({ path }) => path), ...(evalFile ? RUNNER_PATHS : [])];
  return t.verify(async (sandbox) => {
    await unpack(sandbox, MAKE_WAY, [...helpers, ...files, ...runner], replaced);
    if (evalFile) await runVitest(sandbox, evalFile, context);
    for (const script of scripts)
      recordCommand(host, `npm run ${script}`, await sandbox.runCommand("npm", [...NPM_RUN, script]));
  });
}

async function runVitest(sandbox: Sandbox, evalFile: string, context: JudgeContext): Promise<void> {
  const { host } = context;
  const args = `node_modules/vitest/vitest.mjs run --config vitest.config.ts --reporter=default --reporter=json --outputFile.json=${REPORT}`;
  const result = await withJudge(
    sandbox,
    context,
    sandbox.runCommand("node", args.split(" "), { env: { NO_COLOR: "1" } }),
  );
  const report = (await sandbox.fileExists(REPORT)) ? parseJson(await sandbox.readFile(REPORT)) : undefined;
  const [file] = itemsOf(fieldsOf(report).testResults);
  const tests = itemsOf(file?.assertionResults).filter(({ status }) => status === "passed" || status === "failed");
  for (const { status, fullName, failureMessages } of tests) {
    const messages = Array.isArray(failureMessages) ? failureMessages.join("\n") : "";
    record(host, stringOf(fullName)?.trim() || evalFile, status === "passed" ? undefined : messages);
  }
  if (tests.some(({ status }) => status === "failed")) return;
  if (tests.length > 0)
    return result.exitCode === 0 ? undefined : recordCommand(host, "vitest reports no other error", result);
  // A file that does not load, or a hook that throws, most often meets a module that the agent left missing or broken.
  const message = stringOf(file?.message) ?? "";
  const isAgentToBlame = report
    ? result.exitCode !== 0 && !/^No test (suite )?found/.test(message)
    : (await sandbox.runCommand("node", ["-p", "require('./package.json')"])).exitCode !== 0;
  throw noTests(evalFile, message || outputTail(result), isAgentToBlame ? "broken-by-agent" : undefined);
}

function noTests(evalFile: string, why: string, kind?: string): Fault {
  return new Fault(`${evalFile} runs no test: ${clip(why, 2000)}`, { code: "no-tests", kind });
}

/** Finds a syntax error in the eval file before the agent is paid, so that the agent is never blamed for it. */
async function refuseSyntaxErrors({ folder, evalFile }: Fixture): Promise<void> {
  if (!evalFile) return;
  const { transform } = await import("esbuild");
  const loader = evalFile.endsWith("x") ? "tsx" : "ts";
  await transform(readFileSync(join(folder, evalFile)), { loader, sourcefile: evalFile }).catch((error: unknown) => {
    throw noTests(evalFile, messageOf(error));
  });
}

function recordCommand(host: EvalHost, name: string, { exitCode, stdout, stderr }: CommandResult): void {
  const output = outputTail({ stdout: `${stdout}\n${stderr}`, stderr: "" });
  record(host, name, exitCode === 0 ? undefined : `exit code ${exitCode}\n${output}`);
}

function record({ recording }: EvalHost, name: string, failure: string | undefined): void {
  const received =
    failure &&
    clip(stripVTControlCharacters(failure).replace(/\n\s+at .*(node_modules|node:internal|<anonymous>).*/g, ""), 4000);
  recording.record({
    name,
    severity: "gate",
    evaluate: () => (failure === undefined ? { score: 1 } : { score: 0, received }),
  });
}
