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
  #readAt = 0;
  readonly #roots = new Set<string>();

  constructor(onChange: (path: string, at: number) => void) {
    const ignored = (path: string): boolean => NEVER.test(projectPath(resolve(path))) || isClutter(basename(path));
    this.#watcher = new FSWatcher({ ignored, followSymlinks: false, alwaysStat: true })
      .on("all", (event, path, stats) => {
        const wasThere = event === "add" && stats !== undefined && stats.ctimeMs < this.#readAt;
        if (!wasThere && !event.endsWith("Dir")) onChange(projectPath(resolve(path)), stats?.ctimeMs ?? Date.now());
      })
      .on("error", (error) => warn(`a change may go unnoticed: ${messageOf(error)}`));
  }

  /** A file that has changed since `readAt` is reported at once, since it may have been saved before it was watched. */
  add(paths: readonly string[], readAt: number): void {
    const added = paths.filter((path) => !this.#roots.has(path));
    for (const path of added) this.#roots.add(path);
    if (added.length === 0) return;
    this.#readAt = readAt;
    this.#watcher.add(added);
  }

  close(): Promise<void> {
    return this.#watcher.close();
  }
}
