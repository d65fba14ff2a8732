import { readFileSync } from "node:fs";
import Module from "node:module";
import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { memoized } from "../core/collections.ts";
import { isUserModule } from "../core/location.ts";
import { asOwner, currentOwner, unowned } from "./code-owner.ts";
import { compileNow, LOADERS, type Compiled } from "./compile.ts";
import { callersNow, watchFileSystem, type Callers, type FileAccess } from "./file-system.ts";
import { Aspect, inputKey, isOutsideData, isProjectFile } from "./input-files.ts";
import { installHooks } from "./install-hooks.ts";
import { ModuleSource } from "./module-source.ts";
import { Reads } from "./reads.ts";

/** Loads the user's TypeScript, and learns each module's code and which files it imports and reads. Paths are absolute. */
export class Modules {
  readonly #hooks = installHooks();
  readonly #imports = memoized((_module: string) => new Set<string>());
  readonly #importers = memoized((_module: string) => new Set<string>());
  readonly #sources = new Map<string, ModuleSource>();
  /** Files that any code has written. They are inputs of no module, whichever module reads them. */
  readonly #written = new Set<string>();
  readonly #reads = memoized((_module: string) => new Reads(this.#written));
  /** The keys that the first release counted for each module. */
  readonly #readsAtLoad = memoized((_module: string) => new Set<string>());
  /** Modules that were first imported by an attempt. */
  readonly #late = new Set<string>();
  #isLoading = false;
  /** Goes up whenever a closure or a module's reads may have grown. */
  #revision = 0;

  constructor() {
    watchFileSystem((access) => this.#note(access));
    watchRequire((importer, imported) => this.#noteImport(importer, imported));
  }

  offer(compiled: Compiled[]): void {
    this.#hooks.offer(compiled);
  }

  async load(path: string): Promise<Record<string, unknown>> {
    this.#isLoading = true;
    const exports = await asOwner({ loading: path }, () => import(pathToFileURL(path).href));
    this.#catchUp();
    this.#isLoading = false;
    return exports;
  }

  get revision(): number {
    this.#catchUp();
    return this.#revision;
  }

  /** The module and all the local modules that it has imported so far, directly or not. */
  closureOf(path: string): Set<string> {
    this.#catchUp();
    const closure = new Set([path]);
    for (const module of closure) this.#imports(module).forEach((imported) => closure.add(imported));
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

  keysReadAtLoad(modules: Iterable<string>): string[] {
    return [...modules].flatMap((module) => {
      const inputs = this.#reads(module).toRecord();
      return [...this.#readsAtLoad(module)].filter((key) => key in inputs);
    });
  }

  #note({ path, aspect, isLoader }: FileAccess): void {
    const owner = currentOwner();
    const isInProject = isProjectFile(path);
    if (!isInProject && !isLoader && !isOutsideData(path)) return;
    if (aspect === "write") {
      this.#written.add(path);
      return owner?.reads?.wrote(path);
    }
    // No module keeps what is uploaded, so there is no need to look at the stack for each of many files.
    if (owner?.isUploading) return owner.reads?.read(path, aspect);
    const callers = callersNow();
    if (callers.nearest === "require")
      return aspect === Aspect.content ? this.#noteSource(path, sourceOnDisk(path)) : undefined;
    if (!isInProject && !isLoader && callers.nearest !== "user") return;
    owner?.reads?.read(path, aspect);
    // A module runs once, and a cache is filled once, so such reads count for all who import the module.
    const evaluating = owner?.reads ? undefined : (callers.modules.at(-1) ?? owner?.loading);
    if (evaluating && (isInProject || isLoader)) this.#readsAtLoad(evaluating).add(inputKey(path, aspect));
    const caches = callers.nearest !== "niceeval" || isLoader ? this.#cachesAmong(callers) : [];
    for (const module of evaluating ? [evaluating, ...caches] : caches) {
      this.#reads(module).read(path, aspect);
      this.#revision++;
    }
  }

  /** The modules that may keep what is being read for later attempts. */
  #cachesAmong({ modules, viaPackage, resumed }: Callers): string[] {
    this.#catchUp();
    // A module that caches a promise is off the stack once that promise has awaited something, so importers count too.
    const importers = resumed ? this.#importers(resumed) : [];
    const caching = [...modules, ...importers].filter((module) => this.sourceOf(module).keepsState());
    return [...caching, ...modules.filter((module) => viaPackage.has(module) || this.#late.has(module))];
  }

  #noteSource(path: string, source: ModuleSource): void {
    if (this.#sources.has(path)) return;
    this.#sources.set(path, source);
    if (!this.#isLoading) this.#late.add(path);
  }

  #noteImport(importer: string, imported: string): void {
    if (this.#imports(importer).has(imported)) return;
    this.#imports(importer).add(imported);
    this.#importers(imported).add(importer);
    this.#revision++;
  }

  #catchUp(): void {
    for (const event of this.#hooks.drain()) {
      if ("loaded" in event) this.#noteSource(event.loaded, new ModuleSource(event.loaded, event.code));
      else if (isUserModule(event.importer) && isUserModule(event.imported))
        this.#noteImport(fileURLToPath(event.importer), fileURLToPath(event.imported));
    }
  }
}

/** The module hooks do not see `require`. */
function watchRequire(onImport: (importer: string, imported: string) => void): void {
  Module.prototype.require = new Proxy(Module.prototype.require, {
    apply(require, importer: Module | undefined, args): unknown {
      const exports: unknown = Reflect.apply(require, importer, args);
      if (!importer?.filename || !isProjectFile(importer.filename)) return exports;
      for (const { filename } of importer.children) if (isProjectFile(filename)) onImport(importer.filename, filename);
      return exports;
    },
  });
}

/** The module as it would be loaded now. One that is missing or broken gets a hash that matches no real code. */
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
