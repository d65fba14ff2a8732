import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { isAbsolute, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { memoized } from "../core/collections.ts";
import { isRecord } from "../core/json.ts";
import { framesBelow, isUserModule, OWN_FOLDER } from "../core/location.ts";
import { isOwnWork, unowned } from "./code-owner.ts";
import { Aspect, isProjectFile } from "./input-files.ts";

const STACK_DEPTH = 100;

export interface FileAccess {
  /** Absolute. */
  path: string;
  aspect: Aspect | "write";
  /** One of our loaders reads it for the user. */
  isLoader?: boolean;
}

export interface Callers {
  /** Whose code called `node:fs`. */
  nearest: "user" | "package" | "niceeval" | "require" | undefined;
  /** The user's modules on the stack, innermost first. */
  modules: string[];
  /** The modules whose function was called by a package, such as a `memoize` helper. */
  viaPackage: Set<string>;
  /** The outermost of them that is running, and not just awaiting. */
  resumed?: string;
}

let listener: ((access: FileAccess) => void) | undefined;

/** Makes a file an input of the running code, wherever it lies. */
export function noteInput(path: string): void {
  if (!isOwnWork()) listener?.({ path: resolve(path), aspect: Aspect.content, isLoader: true });
}

const isWrapper = (frame: NodeJS.CallSite): boolean =>
  ["watchedCall", "noteInput"].includes(frame.getFunctionName() ?? "");

const codeIn = memoized((file: string): { kind: Callers["nearest"]; path?: string } => {
  const url = isAbsolute(file) ? pathToFileURL(file).href : file;
  if (!url.startsWith("file:")) return { kind: url.startsWith("node:internal/modules/") ? "require" : undefined };
  const kind = isUserModule(url) ? "user" : url.startsWith(OWN_FOLDER) ? "niceeval" : "package";
  return { kind, path: fileURLToPath(url) };
});

/** Who is using `node:fs` now. Call it only from the listener, since it reads the stack. */
export function callersNow(): Callers {
  const callers: Callers = { nearest: undefined, modules: [], viaPackage: new Set() };
  const frames = framesBelow(callersNow, STACK_DEPTH);
  let callee: string | undefined;
  for (const frame of frames.slice(frames.findIndex(isWrapper))) {
    const { kind, path } = codeIn(frame.getFileName() ?? "");
    if (kind === "require") callers.nearest ??= kind;
    if (!path) continue;
    // Node's own functions call one another through our wrappers.
    if (!isWrapper(frame)) callers.nearest ??= kind;
    if (kind === "package" && callee && !frame.isAsync()) callers.viaPackage.add(callee);
    callee = kind === "user" ? path : undefined;
    if (callee) callers.modules.push(callee);
    if (callee && !frame.isAsync()) callers.resumed = callee;
  }
  return callers;
}

type Access = (args: unknown[]) => void;

function note(target: unknown, aspect: FileAccess["aspect"]): void {
  const path = isOwnWork() ? undefined : pathOf(target);
  if (path) listener?.({ path, aspect });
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
  const { O_WRONLY, O_TRUNC, O_APPEND } = fs.constants;
  const isOutput =
    typeof flags === "number"
      ? flags & (O_WRONLY | O_TRUNC | O_APPEND)
      : typeof flags === "string" && /[wa]/.test(flags);
  note(path, isOutput ? "write" : Aspect.content);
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
  if (!path || isOwnWork() || !isProjectFile(path)) return [];
  return unowned(() => {
    if (!fs.statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
    return fs.readdirSync(path, { recursive: true, encoding: "utf8" }).map((name) => resolve(path, name));
  });
}

/** Tells the listener of each use of `node:fs` in this thread. Call it once. */
export function watchFileSystem(onAccess: (access: FileAccess) => void): void {
  listener = onAccess;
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
  function watchedCall(target: (...args: unknown[]) => unknown, self: unknown, args: unknown[]): unknown {
    access(args);
    return Reflect.apply(target, self, args);
  }
  Reflect.set(owner, name, new Proxy(original, { apply: watchedCall }));
}
