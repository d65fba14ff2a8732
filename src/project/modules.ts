import { createRequire, register } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { isUserModule, userFrames } from "../core/location.ts";
import type { Compiled } from "./compile.ts";
import { isProjectFile } from "./input-files.ts";
import { Reads, watchReads } from "./reads.ts";

const { cache: commonJsModules } = createRequire(import.meta.url);

/** Loads the user's TypeScript, and learns which files each module imports and reads. Paths are absolute. */
export class Modules {
  readonly #channel = new MessageChannel();
  readonly #imports = new Map<string, Set<string>>();
  readonly #reads = new Map<string, Reads>();

  constructor() {
    const { port2 } = this.#channel;
    process.setSourceMapsEnabled(true);
    register("./module-hooks.js", import.meta.url, { data: port2, transferList: [port2] });
  }

  /** Spares the hooks from compiling these. */
  offer(compiled: Compiled[]): void {
    this.#channel.port1.postMessage(compiled);
  }

  async load(path: string): Promise<Record<string, unknown>> {
    // A module runs once, so its reads must count for all who import it, and not only for the first.
    const readsOfEvaluatingModule = (): Reads => {
      const url = userFrames(100).at(-1)?.getFileName();
      return this.#readsOf(url ? fileURLToPath(url) : path);
    };
    return watchReads(readsOfEvaluatingModule, () => import(pathToFileURL(path).href));
  }

  /** The module and all the local modules that it has imported so far, directly or not. */
  closureOf(path: string): Set<string> {
    this.#receiveImports();
    const closure = new Set([path]);
    for (const module of closure) {
      this.#imports.get(module)?.forEach((imported) => closure.add(imported));
      // The hooks do not see `require`.
      commonJsModules[module]?.children.forEach(({ filename }) => isProjectFile(filename) && closure.add(filename));
    }
    return closure;
  }

  /** What these modules read while they loaded. */
  readsOf(modules: Iterable<string>): Record<string, string> {
    return Object.fromEntries(
      [...modules].flatMap((module) => Object.entries(this.#reads.get(module)?.toRecord() ?? {})),
    );
  }

  #readsOf(module: string): Reads {
    const reads = this.#reads.get(module) ?? new Reads();
    this.#reads.set(module, reads);
    return reads;
  }

  #receiveImports(): void {
    for (let next; (next = receiveMessageOnPort(this.#channel.port1));) {
      const [parent = "", child = ""]: (string | undefined)[] = next.message;
      if (!isUserModule(parent) || !isUserModule(child)) continue;
      const importer = fileURLToPath(parent);
      this.#imports.set(importer, (this.#imports.get(importer) ?? new Set<string>()).add(fileURLToPath(child)));
    }
  }
}
