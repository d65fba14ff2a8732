// Decides whether one commit makes a task.
import { Fault } from "../../core/errors.ts";
import { projectPath } from "../../core/location.ts";
import { endingOf, goalsOf, meets, namesWith, type TestRun } from "../../project/formats/git/goals.ts";
import { changedPaths, type Commit, type Repository } from "../../project/formats/git/repository.ts";
import { testsOf } from "../../project/formats/git/roles.ts";
import { SETUP_FAILED, setupCommitOf } from "../../project/formats/git/setup.ts";
import type { Recipe, Task } from "../../project/formats/git/task.ts";
import { listed } from "../../reporters/format.ts";
import type { TryTask } from "./trial.ts";

const FIRST_LIMIT_MS = 30 * 60_000;
/** A task's limit only has to end tests that hang. It must not fail them on a machine that is slower or busier. */
const [LEAST_LIMIT_MS, SLOWDOWN] = [120_000, 10];

export interface Rejection {
  reason: string;
  log?: string;
}

export class Examiner {
  readonly #repository: Repository;
  readonly #recipe: Recipe;
  readonly #try: TryTask;
  /** The commits on whose files the setup has failed. */
  readonly #brokenSetups = new Set<string>();

  constructor(repository: Repository, recipe: Recipe, tryTask: TryTask) {
    this.#repository = repository;
    this.#recipe = recipe;
    this.#try = tryTask;
  }

  /** Why the commit cannot become a task, if that can be told without running its tests. */
  async reasonToSkip({ id, parents: [parent, ...merged], message }: Commit): Promise<string | undefined> {
    if (parent === undefined) return "it has no parent in this clone";
    if (merged.length > 0) return "it is a merge";
    const [after, isTest] = [await this.#repository.tree(id), testsOf(this.#recipe.tests)];
    const changed = changedPaths(await this.#repository.tree(parent), after);
    if (!changed.some((path) => isTest(path) && after.has(path))) return "it adds or changes no test";
    if (changed.every(isTest)) return "it changes only tests";
    return message === "" ? "it has no message" : undefined;
  }

  /** Runs the commit's tests with and without its code, twice each. It stops as soon as the commit cannot become a task. */
  async examine(commit: Commit): Promise<Task | Rejection> {
    const [draft, after] = await this.#firstRun(commit);
    const failure = await this.#failureAfter(draft, after);
    if (failure) return { ...failure, reason: `after the commit, ${failure.reason}` };

    const testTimeoutMs = Math.max(LEAST_LIMIT_MS, Math.ceil(after.durationMs / 1000) * 1000 * SLOWDOWN);
    const before = await this.#try({ ...draft, testTimeoutMs }, "nothing");
    const task = { ...draft, testTimeoutMs, ...goalsOf(before, after) };
    const hasFailed = before.exitCode !== 0 || namesWith("failed", before).size > 0;
    if (!hasFailed || meets(task, before)) return { reason: "its tests already pass before the commit" };

    const afterAgain = await this.#try(task, "solution");
    if (!meets(task, afterAgain)) return flaky("after", after, afterAgain);
    const beforeAgain = await this.#try(task, "nothing");
    return meets(task, beforeAgain) || differing(before, beforeAgain).length > 0
      ? flaky("before", before, beforeAgain)
      : task;
  }

  /** A setup may need a script that came in after the lock files. Then it runs on the parent's files, for this task alone. */
  async #firstRun({ id: commit, parents: [parent = commit] }: Commit): Promise<[Task, TestRun]> {
    const start = { repository: projectPath(this.#repository.root) || ".", commit, parent, ...this.#recipe };
    const shared: Task = {
      ...start,
      ...(start.setup === undefined ? { setupCommit: parent } : await setupCommitOf(this.#repository, start)),
      testTimeoutMs: FIRST_LIMIT_MS,
      exitsZero: true,
      fix: [],
      keep: [],
    };
    if (shared.setupCommit !== parent && !this.#brokenSetups.has(shared.setupCommit)) {
      try {
        return [shared, await this.#try(shared, "solution")];
      } catch (error) {
        if (!(error instanceof Fault && error.code === SETUP_FAILED)) throw error;
        this.#brokenSetups.add(shared.setupCommit);
      }
    }
    const own = { ...shared, setupCommit: parent };
    return [own, await this.#try(own, "solution")];
  }

  /** Why the tests fail with the commit's code, if they do. A test that already fails at the parent is excused. */
  async #failureAfter(draft: Task, after: TestRun): Promise<Rejection | undefined> {
    const failed = after.tests.filter(({ status }) => status === "failed");
    const [ending, log] = [`\`${draft.test}\` ${endingOf(after)}`, after.log];
    if (draft.report !== undefined && after.tests.length === 0)
      return { reason: `${ending}, and ${draft.report} lists no test`, log };
    if (after.timedOut || failed.length === 0) return after.exitCode === 0 ? undefined : { reason: ending, log };
    const parent = { ...draft, commit: draft.parent, changesDependencies: undefined };
    const failedAtParent = namesWith("failed", await this.#try(parent, "nothing"));
    const broken = failed.filter(({ name }) => !failedAtParent.has(name));
    const names = broken.map(({ name }) => name);
    return broken[0] && { reason: `tests fail: ${listed(names, 3)}`, log: broken[0].message ?? log };
  }
}

function differing(one: TestRun, other: TestRun): string[] {
  const [first, second] = [namesWith("passed", one), namesWith("passed", other)];
  return [...new Set([...first, ...second])].filter((name) => first.has(name) !== second.has(name));
}

function flaky(when: "before" | "after", one: TestRun, other: TestRun): Rejection {
  const names = differing(one, other);
  const what =
    names.length > 0 ? `on ${listed(names, 3)}` : `as the first ${endingOf(one)} and the second ${endingOf(other)}`;
  return { reason: `its tests are flaky: two runs ${when} the commit differ, ${what}` };
}
