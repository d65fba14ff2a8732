// Runs a commit's tests on the agent's work, in a fresh sandbox.
import type { EvalHost } from "../../../authoring/host.ts";
import { isWithin } from "../../../core/files.ts";
import { clip } from "../../../core/text.ts";
import { ancestorsOf } from "../../../sandbox/names.ts";
import type { FileEntry } from "../../../sandbox/provider.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import type { TestRun } from "./goals.ts";
import { testsIn } from "./reports.ts";
import { only, type Repository } from "./repository.ts";
import { INSTALLED_FOLDERS, isInstalled, runnerOf, testsOf, type PathTest } from "./roles.ts";
import type { Task } from "./task.ts";
import { startRepository } from "./workspace.ts";

const LOG_LINES = 20;

export async function runHiddenTests(host: EvalHost, repository: Repository, task: Task): Promise<TestRun> {
  const tree = await repository.tree(task.commit);
  const [isTest, isRunner] = [testsOf(task.tests), await runnerOf(repository, tree, task.test)];
  const isProtected: PathTest = (path) => isTest(path) || isRunner(path) || isInstalled(path);
  const isReport: PathTest = (path) => task.report !== undefined && isWithin(task.report, path);
  const protectedFiles = await repository.read(only(tree, isProtected));
  warnOfLostChanges(host, isRunner);
  let files: FileEntry[] = [];
  return host.verifyFiles({
    without: INSTALLED_FOLDERS,
    choose(agentFiles) {
      files = overlaid(
        agentFiles.filter(({ path }) => !isProtected(path)),
        protectedFiles,
      ).filter(({ path }) => !isReport(path));
      return files;
    },
    async grade(sandbox) {
      await startRepository(
        sandbox,
        files.filter(({ path }) => tree.has(path)),
      );
      return runTests(sandbox, task);
    },
  });
}

/** Both lists together. A file of `under` is dropped where `over` has a folder at its path, or a file above it. */
function overlaid(under: FileEntry[], over: FileEntry[]): FileEntry[] {
  const paths = over.map(({ path }) => path);
  const [files, folders] = [new Set(paths), new Set(paths.flatMap(ancestorsOf))];
  return [
    ...under.filter(({ path }) => !folders.has(path) && !ancestorsOf(path).some((above) => files.has(above))),
    ...over,
  ];
}

/** Warns of changed manifests, settings and scripts. Changed tests get no warning, since agents often add tests. */
function warnOfLostChanges({ recording, feedback }: EvalHost, isRunner: PathTest): void {
  const paths = recording.turns
    .flatMap(({ changes }) => changes?.files ?? [])
    .map(({ path }) => path)
    .filter(isRunner);
  if (paths.length === 0) return;
  const message = `the agent changed files that say how the tests run, and the commit's were used: ${clip(paths.join(", "), 500)}`;
  feedback.diagnostic({ code: "protected-path-changed", level: "warning", message });
}

async function runTests(sandbox: Sandbox, { test, report, testTimeoutMs }: Task): Promise<TestRun> {
  const started = performance.now();
  const {
    exitCode,
    timedOut = false,
    stdout,
    stderr,
  } = await sandbox.runShell(test, { timeoutMs: testTimeoutMs, env: { CI: "true" } });
  const durationMs = performance.now() - started;
  const reports = report === undefined ? [stdout] : await readReports(sandbox, report);
  const log = [stdout, stderr]
    .flatMap((text) => text.trimEnd().split("\n").slice(-LOG_LINES))
    .join("\n")
    .trim();
  return { exitCode, timedOut, durationMs, log, tests: testsIn(reports, sandbox.workdir) };
}

/** A file, or the XML files of a folder. */
async function readReports(sandbox: Sandbox, report: string): Promise<string[]> {
  if (await sandbox.fileExists(report)) return [await sandbox.readFile(report)];
  const { stdout } = await sandbox.runCommand("find", [`./${report}`, "-type", "f", "-name", "*.xml"]);
  return Promise.all(
    stdout
      .split("\n")
      .filter(Boolean)
      .sort()
      .map((path) => sandbox.readFile(path)),
  );
}
