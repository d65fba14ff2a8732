import { hostOf } from "../../../authoring/context.ts";
import type { EvalDef } from "../../../authoring/definitions.ts";
import type { EvalHost } from "../../../authoring/host.ts";
import { withTranslation } from "../../../authoring/translation.ts";
import { MAX_TIMEOUT_MS } from "../../../core/rules.ts";
import { noteFailedTurn } from "../failed-turn.ts";
import { turnLimitMs } from "../folders.ts";
import { checksOf, resultsOf, type TestRun } from "./goals.ts";
import { runHiddenTests } from "./hidden-tests.ts";
import { changedPaths, only, type Repository } from "./repository.ts";
import { testsOf } from "./roles.ts";
import { setupOf } from "./setup.ts";
import type { Task } from "./task.ts";
import { removeFiles, startRepository, writeFiles } from "./workspace.ts";

const AGENT_MS = 30 * 60_000;

function gradeBy(task: Task): (run: TestRun, host: EvalHost) => void {
  return (run, host) => {
    const tests = resultsOf(task, run);
    if (tests.length > 0) host.noteTests(tests);
    for (const check of checksOf(task, run)) host.recording.record(check);
  };
}

/** The eval of a task. While a task is being made, `conclude` only looks at how its tests ran. */
export function evalOf(repository: Repository, task: Task, prompt: string, conclude = gradeBy(task)): EvalDef {
  const definition: EvalDef = {
    // An image with no WORKDIR would put the repository at the root.
    environment: task.image === undefined ? {} : { image: task.image, workdir: "/workspace" },
    timeoutMs: Math.min(AGENT_MS + task.testTimeoutMs, MAX_TIMEOUT_MS),
    async setup(sandbox) {
      const files = await repository.read(await repository.tree(task.parent));
      await writeFiles(sandbox, files);
      await startRepository(sandbox, files);
    },
    async test(t) {
      const host = hostOf(t);
      await t.send({ text: prompt, timeoutMs: turnLimitMs(host, undefined, task.testTimeoutMs) });
      noteFailedTurn(host);
      conclude(await runHiddenTests(host, repository, task), host);
    },
    async solution(_input, { sandbox }) {
      const [before, after, isTest] = [
        await repository.tree(task.parent),
        await repository.tree(task.commit),
        testsOf(task.tests),
      ];
      const paths = new Set(changedPaths(before, after).filter((path) => !isTest(path)));
      await removeFiles(sandbox, [...paths]);
      await writeFiles(sandbox, await repository.read(only(after, (path) => paths.has(path))));
    },
  };
  return withTranslation(definition, { prepare: setupOf(repository, task) });
}
