// `--setup` runs once for the commits that share their lock files, and the tasks start from a snapshot of what it installed.
import type { Translation } from "../../../authoring/translation.ts";
import { outputTail } from "../../../agents/workspace.ts";
import { Fault } from "../../../core/errors.ts";
import { changedPaths, only, type Repository, type Tree } from "./repository.ts";
import { isLockFile, isManifest, testsOf, type PathTest } from "./roles.ts";
import type { Recipe, Task } from "./task.ts";
import { removeFiles, startRepository, writeFiles } from "./workspace.ts";

export const SETUP_FAILED = "task-setup-failed";

/** In seconds. The setup's files get this old date, so that a compiler's cache sees the task's files as changed. */
const LONG_AGO = Date.UTC(2000, 0) / 1000;

/** The lock files, or the manifests of a repository that has none. Those of tests' fixtures do not count. */
function dependencyLists(tree: Tree, isTest: PathTest): Tree {
  const locks = only(tree, (path) => isLockFile(path) && !isTest(path));
  return locks.size > 0 ? locks : only(tree, (path) => isManifest(path) && !isTest(path));
}

/**
 * The setup runs on the commit that last changed the lock files. If the task's own commit changes them, it runs on the
 * parent.
 */
export async function setupCommitOf(
  repository: Repository,
  { parent, commit, tests }: Pick<Task, "parent" | "commit" | "tests">,
): Promise<Pick<Task, "setupCommit" | "changesDependencies">> {
  const listsOf = async (id: string): Promise<Tree> => dependencyLists(await repository.tree(id), testsOf(tests));
  const lists = await listsOf(parent);
  if (changedPaths(lists, await listsOf(commit)).length > 0) return { setupCommit: parent, changesDependencies: true };
  return { setupCommit: await repository.lastChange(parent, [...lists.keys()]) };
}

type Setup = Pick<Task, "commit" | "setupCommit" | "changesDependencies"> & Pick<Recipe, "setup">;

export function setupOf(repository: Repository, task: Setup): Translation["prepare"] {
  const { setup, setupCommit, commit, changesDependencies } = task;
  if (setup === undefined) return undefined;
  const isList: PathTest = (path) => isLockFile(path) || isManifest(path);
  return {
    identity: [setup, setupCommit, changesDependencies && commit],
    async hook(sandbox) {
      const newLists = changesDependencies ? only(await repository.tree(commit), isList) : [];
      const tree = new Map([...(await repository.tree(setupCommit)), ...newLists]);
      const files = (await repository.read(tree)).map((file) => ({ ...file, mtime: LONG_AGO }));
      await writeFiles(sandbox, files);
      await startRepository(sandbox, files);
      const result = await sandbox.runShell(setup, { stream: true });
      if (result.exitCode !== 0)
        throw new Fault(`\`${setup}\` exited with ${result.exitCode}:\n${outputTail(result)}`, { code: SETUP_FAILED });
      await removeFiles(sandbox, [".git", ...tree.keys()]);
    },
  };
}
