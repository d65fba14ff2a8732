import { basename, join, resolve } from "node:path";
import type { EvalDef } from "../../../authoring/definitions.ts";
import { withOrigin } from "../../../authoring/origin.ts";
import { UsageError } from "../../../core/errors.ts";
import { hashValue } from "../../../core/hash.ts";
import { projectPath } from "../../../core/location.ts";
import { line, plural } from "../../../core/text.ts";
import { namesIn, readingApart, requireFolder, unrunnable } from "../folders.ts";
import { warnOfData } from "../warnings.ts";
import { Repository } from "./repository.ts";
import { evalOf } from "./task-eval.ts";
import { INSTRUCTION_FILE, readInstruction, readTask, TASK_FILE, type Task } from "./task.ts";

const UNREVIEWED = "unreviewed";

export function loadTasks(path: string): Promise<Record<string, EvalDef>> {
  return readingApart(async () => {
    requireFolder(resolve(path));
    const tasks: [string, EvalDef][] = [];
    for (const folder of taskFolders(resolve(path))) tasks.push([basename(folder), await loadTask(folder)]);
    const unreviewed = tasks.filter(([, { tags }]) => tags?.includes(UNREVIEWED));
    if (unreviewed.length > 0) warnOfUnreviewed(resolve(path), unreviewed.length);
    return Object.fromEntries(tasks);
  });
}

function warnOfUnreviewed(folder: string, count: number): void {
  const risk = "A commit's message may give the answer away, or omit a name that the tests need.";
  const remedy = `Edit each ${INSTRUCTION_FILE}, and delete the comment at its top.`;
  warnOfData(`${projectPath(folder)} has ${plural(count, "unreviewed instruction")}. ${risk} ${remedy}`);
}

/** A folder with only one of the two files is among them, so that it is reported and not passed over. */
export function taskFolders(root: string): string[] {
  const children = namesIn(root).flatMap((name) => (name.startsWith(".") ? [] : join(root, name)));
  return children.filter((child) => namesIn(child).some((name) => name === TASK_FILE || name === INSTRUCTION_FILE));
}

async function loadTask(folder: string): Promise<EvalDef> {
  try {
    const [task, { prompt, isReviewed }] = [readTask(folder), readInstruction(folder)];
    const definition = {
      ...evalOf(await repositoryOf(task), task, prompt),
      description: line(prompt.split(/\s*[\r\n]/)[0] ?? ""),
      tags: [isReviewed ? "reviewed" : UNREVIEWED],
      metadata: { commit: task.commit },
    };
    // Neither where the repository is, nor the mark of a review, can change a verdict.
    const parts = {
      [projectPath(join(folder, TASK_FILE))]: hashValue({ ...task, repository: undefined }),
      [projectPath(join(folder, INSTRUCTION_FILE))]: hashValue(prompt),
    };
    return withOrigin(definition, { parts, replaces: [] });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return unrunnable({ refusals: [error.message], warnings: [error.message] });
  }
}

async function repositoryOf({ repository: path, commit, parent, setupCommit }: Task): Promise<Repository> {
  const repository = new Repository(resolve(path));
  if ((await repository.has([commit, parent, setupCommit])).every(Boolean)) return repository;
  const remedy = "In a shallow clone run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`";
  throw new UsageError(`${repository.root} lacks commits that its tasks need. ${remedy}`);
}
