import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { memoized } from "../core/collections.ts";
import { isUserModule } from "../core/location.ts";
import { asOwner, currentOwner, unowned, type FileWatcher } from "./code-owner.ts";
import { compileNow, LOADERS, type Compiled } from "./compile.ts";
import { callersNow, watchFileSystem, type FileAccess } from "./file-system.ts";
import { Aspect, isOutsideData, isProjectFile } from "./input-files.ts";
import { installHooks } from "./install-hooks.ts";
import { ModuleSource } from "./module-source.ts";
import { Reads } from "./reads.ts";

const { cache: commonJsModules } = createRequire(import.meta.url);

/** Loads the user's TypeScript, and learns each module's code and which files it imports and reads. Paths are absolute. */
export class Modules {
  readonly #hooks = installHooks();
  readonly #imports = memoized((_module: string) => new Set<string>());
  readonly #sources = new Map<string, ModuleSource>();
  /** Their files are shared, so what any code writes is the input of no module. */
  readonly #written = new Set<string>();
  readonly #reads = memoized((_module: string) => new Reads(this.#written));
  /** Goes up whenever a closure or a module's reads may have grown. */
  #revision = 0;

  constructor() {
    watchFileSystem((access) => this.#note(access));
  }

  offer(compiled: Compiled[]): void {
    this.#hooks.offer(compiled);
  }

  load(path: string): Promise<Record<string, unknown>> {
    return asOwner({ loading: path }, () => import(pathToFileURL(path).href));
  }

  get revision(): number {
    this.#catchUp();
    return this.#revision;
  }

  /** The module and all the local modules that it has imported so far, directly or not. */
  closureOf(path: string): Set<string> {
    this.#catchUp();
    const closure = new Set([path]);
    for (const module of closure) {
      this.#imports(module).forEach((imported) => closure.add(imported));
      // The hooks do not see `require`.
      commonJsModules[module]?.children.forEach(({ filename }) => isProjectFile(filename) && closure.add(filename));
    }
    return closure;
  }

  sourceOf(path: string): ModuleSource {
    this.#catchUp();
    const source = this.#sources.get(path) ?? sourceOnDisk(path);
    this.#sources.set(path, source);
    return source;
  }

  /** What these modules have read on behalf of all who import them. */
  readsOf(modules: Iterable<string>): Record<string, string> {
    return Object.fromEntries([...modules].flatMap((module) => Object.entries(this.#reads(module).toRecord())));
  }

  #note({ path, aspect, isLoader }: FileAccess): void {
    const owner = currentOwner();
    const isInProject = isProjectFile(path);
    if (!isInProject && !isLoader && !isOutsideData(path)) return;
    if (aspect === "write") {
      this.#written.add(path);
      return owner?.reads?.wrote(path);
    }
    const { nearest, modules, viaPackage } = callersNow();
    if (nearest === "require") return this.#noteRequired(path, aspect);
    if (!isInProject && !isLoader && nearest !== "user") return;
    const watchers: (FileWatcher | undefined)[] = [owner?.reads];
    // A module runs once, and a cache is filled once, so such reads count for all who import the module.
    const evaluating = owner?.reads ? undefined : (modules.at(-1) ?? owner?.loading);
    const canBeCached = nearest !== "niceeval" || isLoader;
    const caching = canBeCached
      ? modules.filter((each) => viaPackage.has(each) || this.sourceOf(each).keepsState())
      : [];
    for (const module of evaluating ? [evaluating, ...caching] : caching) watchers.push(this.#reads(module));
    if (watchers.length > 1) this.#revision++;
    for (const watcher of watchers) watcher?.read(path, aspect);
  }

  #noteRequired(path: string, aspect: Aspect): void {
    if (aspect !== Aspect.content || this.#sources.has(path)) return;
    this.#sources.set(path, sourceOnDisk(path));
    this.#revision++;
  }

  #catchUp(): void {
    for (const sighting of this.#hooks.drain()) {
      this.#revision++;
      if ("loaded" in sighting) this.#sources.set(sighting.loaded, new ModuleSource(sighting.loaded, sighting.code));
      else if (isUserModule(sighting.importer) && isUserModule(sighting.imported))
        this.#imports(fileURLToPath(sighting.importer)).add(fileURLToPath(sighting.imported));
    }
  }
}

/** As it would be loaded now. One that is gone or broken is like no other. */
export function sourceOnDisk(path: string): ModuleSource {
  try {
    return unowned(() => {
      const text = readFileSync(path, "utf8");
      return new ModuleSource(path, (LOADERS[extname(path)] ?? "json") === "json" ? text : compileNow(path, text));
    });
  } catch {
    return new ModuleSource(path, "#unreadable");
  }
}
