import type { Recipe } from "../../project/formats/git/task.ts";

/** The arguments of `tasks from-git`. Paths are absolute. */
export interface TasksRequest {
  /** The repository, or a folder of it. */
  folder: string;
  recipe: Recipe;
  since?: string;
  limit: number;
  out: string;
}
