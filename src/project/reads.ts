import { AsyncLocalStorage } from "node:async_hooks";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isRecord } from "../core/json.ts";
import { redact } from "../core/redact.ts";
import { Aspect, hashInput, inputKey, isProjectFile, MISSING } from "./input-files.ts";

/** The project files that some code has read, each with its hash at the first read. */
export class Reads {
  readonly hashes = new Map<string, string>();
  readonly #written = new Set<string>();

  read(path: string, aspect: Aspect): void {
    const key = inputKey(path, aspect);
    if (!this.hashes.has(key) && !this.#isOwn(path)) this.hashes.set(key, hashInput(key));
  }

  /** A file that the code writes is its output or its scratch space, and no input. */
  wrote(path: string): void {
    this.#written.add(path);
    for (const aspect of Object.values(Aspect)) this.hashes.delete(inputKey(path, aspect));
  }

  /** Leaves out a file that exists and was also read or listed: that says more. */
  toRecord(): Record<string, string> {
    const saysMore = (key: string): boolean => {
      const path = key.slice(0, -Aspect.existence.length);
      return key.endsWith(Aspect.existence) && (this.hashes.has(path) || this.hashes.has(path + Aspect.listing));
    };
    const inputs = [...this.hashes].filter(([key]) => !saysMore(key));
    // The name of a file that exists is no secret, but code may look for one that it names after a key.
    return Object.fromEntries(inputs.map(([key, hash]) => [hash === MISSING ? redact(key) : key, hash]));
  }

  #isOwn(path: string): boolean {
    return this.#written.has(path) || this.#written.has(dirname(path));
  }
}

const watcher = new AsyncLocalStorage<(() => Reads) | undefined>();

/** Notes what `body`, and all that it starts, reads of the project through `node:fs`. */
export function watchReads<Value>(reads: () => Reads, body: () => Value): Value {
  patchFileSystem();
  return watcher.run(reads, body);
}

/** Makes a file an input of the running code, also when it lies outside the project. */
export function noteInput(path: string): void {
  watcher.getStore()?.().read(resolve(path), Aspect.content);
}

export function unwatched<Value>(body: () => Value): Value {
  return watcher.run(undefined, body);
}

type Access = (args: unknown[]) => void;

function note(target: unknown, aspect: Aspect | "write"): void {
  const reads = watcher.getStore();
  const path = reads && pathOf(target);
  if (!path || !isProjectFile(path)) return;
  if (aspect === "write") reads().wrote(path);
  else reads().read(path, aspect);
}

function pathOf(target: unknown): string | undefined {
  if (target instanceof URL) return target.protocol === "file:" ? resolve(fileURLToPath(target)) : undefined;
  return typeof target === "string" || Buffer.isBuffer(target) ? resolve(target.toString()) : undefined;
}

const reading: Access = ([path]) => note(path, Aspect.content);
const probing: Access = ([path]) => note(path, Aspect.existence);
const writing: Access = ([path]) => note(path, "write");

const listing: Access = ([path, options]) =>
  note(path, isRecord(options) && options.recursive ? Aspect.tree : Aspect.listing);

const opening: Access = ([path, flags]) => {
  const writes = typeof flags === "number" ? (flags & 3) !== 0 : typeof flags === "string" && /[wa+]/.test(flags);
  note(path, writes ? "write" : Aspect.content);
};

const copying: Access = ([from, to]) => {
  note(from, Aspect.content);
  note(to, "write");
};

const ACCESSES: Record<string, Access> = {
  readFile: reading,
  readlink: reading,
  createReadStream: reading,
  openAsBlob: reading,
  open: opening,
  readdir: listing,
  opendir: listing,
  exists: probing,
  access: probing,
  stat: probing,
  lstat: probing,
  copyFile: copying,
  cp: ([from, to]) => {
    note(from, Aspect.tree);
    for (const file of filesUnder(pathOf(from))) copying([file, to]);
  },
  writeFile: writing,
  appendFile: writing,
  createWriteStream: writing,
  rm: writing,
  unlink: writing,
  rename: (paths) => paths.slice(0, 2).forEach((path) => note(path, "write")),
};

function filesUnder(path: string | undefined): string[] {
  if (!path || !watcher.getStore() || !isProjectFile(path)) return [];
  if (!fs.statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return fs.readdirSync(path, { recursive: true, encoding: "utf8" }).map((name) => resolve(path, name));
}

let isPatched = false;

function patchFileSystem(): void {
  if (isPatched) return;
  isPatched = true;
  for (const [name, access] of Object.entries(ACCESSES)) {
    patch(fs, name, access);
    patch(fs, `${name}Sync`, access);
    patch(fs.promises, name, access);
  }
  syncBuiltinESMExports();
}

function patch(owner: object, name: string, access: Access): void {
  const original: unknown = Reflect.get(owner, name);
  if (typeof original !== "function") return;
  const watched = new Proxy(original, {
    apply(target, self, args: unknown[]): unknown {
      access(args);
      return Reflect.apply(target, self, args);
    },
  });
  Reflect.set(owner, name, watched);
}
