import { ancestorsOf } from "../names.ts";
import type { FileEntry, Instance } from "../provider.ts";
import { runScript } from "../script.ts";
import type { Lock } from "./scan.ts";

type Author = "agent" | "eval";

export type AuthoredLock = Lock & { author: Author };

/** A lock that is not among the `known` is by `author`. */
export function withAuthors(locks: readonly Lock[], known: readonly AuthoredLock[], author: Author): AuthoredLock[] {
  const keyOf = ({ path, isUnreadable }: Lock): string => `${isUnreadable} ${path}`;
  const authors = new Map(known.map((lock) => [keyOf(lock), lock.author]));
  return locks.map((lock) => ({ ...lock, author: authors.get(keyOf(lock)) ?? author }));
}

/** Who locked any of the paths or a folder above it. If both did, the agent. Without `paths`, any lock counts. */
export function whoLocked(locks: readonly AuthoredLock[], paths?: readonly string[]): Author | undefined {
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
export function clashes(entries: readonly FileEntry[], filesOfEval: readonly string[]): boolean {
  const files = new Set([...filesOfEval, ...entries.flatMap(({ path, kind }) => (kind === "folder" ? [] : path))]);
  const folders = new Set(["", ...[...files].flatMap(ancestorsOf)]);
  return entries.some(
    ({ path, kind }) =>
      (kind === "folder" ? files : folders).has(path) || ancestorsOf(path).some((folder) => files.has(folder)),
  );
}
