import fs from "node:fs";
import { createHash } from "node:crypto";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { memoized, once } from "../core/collections.ts";
import { projectPath } from "../core/location.ts";
import { isClutter, isWithin } from "../core/files.ts";
import { shortHash } from "../core/hash.ts";

// Taken before `node:fs` is watched, so that hashing an input is not itself a read.
const { closeSync, existsSync, lstatSync, openSync, readdirSync, readlinkSync, readSync, statSync } = fs;

/** What the code learnt of a path. It is the suffix of the input's key, as in `fixtures/app/` for a listing. */
export const Aspect = { content: "", listing: "/", tree: "/**", existence: "/?" } as const;

export type Aspect = (typeof Aspect)[keyof typeof Aspect];

export const MISSING = "missing";

const NEVER_INPUTS = /(^|[\\/])(node_modules|\.git|\.niceeval)($|[\\/])/;

/** The `.env` or `.env.local` of the project, or of a folder above it, holds keys. One further down is part of a fixture. */
function holdsKeys(path: string): boolean {
  return /^\.env(\..*local)?$/.test(basename(path)) && isWithin(dirname(path), process.cwd());
}

const places = once(() => ({ boundary: findBoundary(), temporary: tmpdir() }));

/** In a monorepo, the whole repository counts as the project. */
function findBoundary(): string {
  for (let folder = process.cwd(); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
  }
  return process.cwd();
}

export function isProjectFile(path: string): boolean {
  if (isClutter(basename(path))) return false;
  const { boundary, temporary } = places();
  if (!isWithin(boundary, path) || NEVER_INPUTS.test(path.slice(boundary.length)) || holdsKeys(path)) return false;
  return !isWithin(temporary, path) || isWithin(temporary, boundary);
}

/** Whether the path is outside the project, and not in a temporary or system folder. */
export function isOutsideData(path: string): boolean {
  const { boundary, temporary } = places();
  const isPassing = [temporary, "/tmp", "/proc", "/sys", "/dev", "/run", "/var/run"].some((each) =>
    isWithin(each, path),
  );
  return !isPassing && !isWithin(boundary, path) && !NEVER_INPUTS.test(path) && !holdsKeys(path);
}

/** Every attempt reads much the same files. */
const nameOf = memoized((path: string) => projectPath(path) || ".");

/** Relative, so that moving the checkout changes nothing. */
export function inputKey(path: string, aspect: Aspect): string {
  return nameOf(path) + aspect;
}

export function parseInputKey(key: string): { path: string; aspect: Aspect } {
  const aspect = [Aspect.existence, Aspect.tree, Aspect.listing].find((suffix) => key.endsWith(suffix)) ?? "";
  return { path: resolve(key.slice(0, key.length - aspect.length)), aspect };
}

/** The hash of an input as it is now. */
export function hashInput(key: string): string {
  const { path, aspect } = parseInputKey(key);
  try {
    if (aspect === Aspect.content) return hashContent(path);
    if (aspect === Aspect.existence) return statSync(path).isDirectory() ? "folder" : "file";
    const names = readdirSync(path, { recursive: aspect === Aspect.tree, encoding: "utf8" });
    const inputs = names.filter(
      (name) => !NEVER_INPUTS.test(name) && !holdsKeys(join(path, name)) && !name.split(sep).some(isClutter),
    );
    return shortHash(JSON.stringify(inputs.sort()));
  } catch {
    return MISSING;
  }
}

const contentHashes = new Map<string, { version: string; hash: string }>();

/** Covers what an upload carries: the bytes, whether the file is executable, and a link's target. */
function hashContent(path: string): string {
  const own = lstatSync(path, { bigint: true });
  const target = own.isSymbolicLink() ? readlinkSync(path) : "";
  const file = target ? statSync(path, { bigint: true, throwIfNoEntry: false }) : own;
  if (!file?.isFile()) return shortHash(target);
  const version = `${file.ino}:${file.size}:${file.ctimeNs}:${target}`;
  const cached = contentHashes.get(path);
  if (cached?.version === version) return cached.hash;
  const hash = shortHash(`${target}:${(file.mode & 0o100n) !== 0n}:${hashBytes(path)}`);
  contentHashes.set(path, { version, hash });
  return hash;
}

const chunk = Buffer.allocUnsafe(256 * 1024);

function hashBytes(path: string): string {
  const hash = createHash("sha256");
  const descriptor = openSync(path, "r");
  try {
    for (let length; (length = readSync(descriptor, chunk)) > 0;) hash.update(chunk.subarray(0, length));
  } finally {
    closeSync(descriptor);
  }
  return hash.digest("hex");
}
