import { ancestorsOf, decodeName } from "../names.ts";
import type { FileEntry, Instance } from "../provider.ts";
import { runScript } from "../script.ts";
import { scopeOf } from "./scope.ts";

export type Author = "agent" | "eval";

/** A folder that its owner may not change, or a file or folder that its owner may not even read. */
export interface Lock {
  /** Relative to the workdir, which is "" itself. */
  path: string;
  isUnreadable: boolean;
  author: Author;
}

const FIND_LOCKS = String.raw`cd "$1" && find . \( \
  \( -type d ! -perm -500 -o -type f ! -perm -400 \) -exec printf 'r%s\0' {} + -o \
  -type d ! -perm -200 -exec printf 'w%s\0' {} + -o -name '*' \) ${scopeOf({}).prunes} -prune`;

/** The locks that there are now. One that is not among the `known` is by `author`. */
export async function findLocks(instance: Instance, known: readonly Lock[], author: Author): Promise<Lock[]> {
  // Elsewhere files are read and written as root, whom no lock stops.
  if (!instance.singleUser) return [];
  const { stdout } = await runScript(instance, { text: FIND_LOCKS, args: [instance.workdir] });
  const keyOf = ({ path, isUnreadable }: Omit<Lock, "author">): string => `${isUnreadable} ${path}`;
  const authors = new Map(known.map((lock) => [keyOf(lock), lock.author]));
  return decodeName(stdout)
    .split("\0")
    .slice(0, -1)
    .map((record) => {
      const lock = { path: record.slice("r./".length), isUnreadable: record.startsWith("r") };
      return { ...lock, author: authors.get(keyOf(lock)) ?? author };
    });
}

/** Who locked any of the paths or a folder above it. If both did, the agent. Without `paths`, any lock counts. */
export function whoLocked(locks: readonly Lock[], paths?: readonly string[]): Author | undefined {
  const onTheWay = paths && new Set(paths.flatMap((path) => ["", ...ancestorsOf(path), path]));
  const found = locks.filter(({ path }) => onTheWay?.has(path) ?? true);
  return (found.find(({ author }) => author === "agent") ?? found[0])?.author;
}

export async function hasWorkdir(instance: Instance): Promise<boolean> {
  const { exitCode } = await runScript(instance, { text: `cd "$1"`, args: [instance.workdir], privileged: true });
  return exitCode === 0;
}

export const isOutside = (path: string): boolean => /^\.\.(\/|$)/.test(path);

/** Whether a write needs a folder where the eval has put a file, or the reverse. All paths are relative. */
export function clashes(entries: readonly FileEntry[], evalsFiles: readonly string[]): boolean {
  const files = new Set([...evalsFiles, ...entries.flatMap(({ path, kind }) => (kind === "folder" ? [] : path))]);
  const folders = new Set(["", ...[...files].flatMap(ancestorsOf)]);
  return entries.some(
    ({ path, kind }) =>
      (kind === "folder" ? files : folders).has(path) || ancestorsOf(path).some((folder) => files.has(folder)),
  );
}
