import type { EvalDef } from "../../../authoring/definitions.ts";

/** One eval for each task that `niceeval tasks from-git` has written to a folder. The path is relative to the project. */
export async function loadGitTasks(path: string): Promise<Record<string, EvalDef>> {
  return (await import("./load.ts")).loadTasks(path);
}
