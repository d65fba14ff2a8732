import { basename, resolve } from "node:path";
import { FSWatcher } from "chokidar";
import { messageOf } from "../../core/errors.ts";
import { isClutter } from "../../core/files.ts";
import { projectPath } from "../../core/location.ts";
import { warn } from "../../reporters/output.ts";

const NEVER = /(^|\/)(node_modules|\.git|\.niceeval|\.venv|__pycache__)(\/|$)/;

/** Tells of files that are saved, added or deleted below the project's root or the paths that it is given. */
export class FileWatch {
  readonly #watcher: FSWatcher;
  readonly #roots = new Set<string>();

  constructor(onChange: (path: string) => void) {
    const ignored = (path: string): boolean => NEVER.test(projectPath(resolve(path))) || isClutter(basename(path));
    this.#watcher = new FSWatcher({ ignoreInitial: true, ignored, followSymlinks: false })
      .on("all", (event, path) => event.endsWith("Dir") || onChange(projectPath(resolve(path))))
      .on("error", (error) => warn(`a change may go unnoticed: ${messageOf(error)}`));
  }

  add(paths: readonly string[]): void {
    const added = paths.filter((path) => !this.#roots.has(path));
    for (const path of added) this.#roots.add(path);
    if (added.length > 0) this.#watcher.add(added);
  }

  close(): Promise<void> {
    return this.#watcher.close();
  }
}
