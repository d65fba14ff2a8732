import { basename, resolve } from "node:path";
import { FSWatcher } from "chokidar";
import { messageOf } from "../../core/errors.ts";
import { isClutter } from "../../core/files.ts";
import { projectPath } from "../../core/location.ts";
import { warn } from "../../reporters/output.ts";

const NEVER = /(^|\/)(node_modules|\.git|\.niceeval|\.venv|__pycache__)(\/|$)/;

/** Tells of files that are saved, added or deleted below the project's root or the paths that it is given. */
export class FileWatch {
  readonly #onChange: (path: string, at: number) => void;
  readonly #roots = new Set<string>();
  #watcher: Promise<FSWatcher> | undefined;

  constructor(onChange: (path: string, at: number) => void) {
    this.#onChange = onChange;
  }

  /** A file that has changed since `readAt` is reported at once, since it may have been saved before it was watched. */
  add(paths: readonly string[], readAt: number): void {
    if (paths.every((path) => this.#roots.has(path))) return;
    for (const path of paths) this.#roots.add(path);
    // Only a new watcher says when it is ready, so one takes over from the last.
    const last = this.#watcher;
    this.#watcher = this.#start(readAt).finally(async () => (await last)?.close());
  }

  /** Until then, a file that is created in a folder that is being read may go unnoticed. */
  async ready(): Promise<void> {
    await this.#watcher;
  }

  async close(): Promise<void> {
    await (await this.#watcher)?.close();
  }

  #start(readAt: number): Promise<FSWatcher> {
    const ignored = (path: string): boolean => NEVER.test(projectPath(resolve(path))) || isClutter(basename(path));
    const watcher = new FSWatcher({ ignored, followSymlinks: false, alwaysStat: true })
      .on("all", (event, path, stats) => {
        const wasThere = event === "add" && stats !== undefined && stats.ctimeMs < readAt;
        if (!wasThere && !event.endsWith("Dir"))
          this.#onChange(projectPath(resolve(path)), stats?.ctimeMs ?? Date.now());
      })
      .on("error", (error) => warn(`a change may go unnoticed: ${messageOf(error)}`));
    return new Promise((onReady) => watcher.add([...this.#roots]).once("ready", () => onReady(watcher)));
  }
}
