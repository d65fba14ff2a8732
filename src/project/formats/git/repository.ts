import { statSync } from "node:fs";
import { UsageError } from "../../../core/errors.ts";
import { plural } from "../../../core/text.ts";
import { git } from "../../../sandbox/git.ts";
import { decodeName } from "../../../sandbox/names.ts";
import type { FileEntry } from "../../../sandbox/provider.ts";
import { MIB } from "../../../sandbox/script.ts";

const MAX_TREE_MIB = 512;
const LINK = 0o120000;

interface Blob {
  id: string;
  mode: number;
  size: number;
}

/** The files of a commit, by path. Submodules are left out. */
export type Tree = ReadonlyMap<string, Blob>;

export interface Commit {
  id: string;
  parents: string[];
  message: string;
}

/** Reads a repository's objects, and never its checkout. `git archive` would drop what is marked `export-ignore`. */
export class Repository {
  readonly root: string;

  constructor(root: string) {
    this.root = root;
  }

  static async around(folder: string): Promise<Repository> {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new UsageError(
        `there is no folder ${folder}`,
        "Name a repository on this machine. Clone a remote one first.",
      );
    const here = new Repository(folder);
    const isBare = (await here.#text("rev-parse", "--is-bare-repository")) === "true";
    return isBare ? here : new Repository(await here.#text("rev-parse", "--show-toplevel"));
  }

  /** Newest first. */
  async history(since: string | undefined): Promise<string[]> {
    const [hasHead, hasSince] = await this.has(["HEAD", since ?? "HEAD"]);
    if (!hasHead) throw new UsageError(`${this.root} has no commits`);
    if (!hasSince)
      throw new UsageError(
        `--since ${since} is no commit of ${this.root}`,
        "Name a commit, a tag or a branch, such as HEAD~50.",
      );
    const ids = await this.#text("rev-list", "--date-order", "HEAD", ...(since ? [`^${since}`] : []), "--");
    return ids.split("\n").filter(Boolean);
  }

  async has(revisions: readonly string[]): Promise<boolean[]> {
    const names = revisions.map((revision) => `${revision}^{commit}\n`).join("");
    const answers = await git(this.root, ["cat-file", "--batch-check=%(objecttype)"], names);
    const types = answers.toString().split("\n");
    return revisions.map((_revision, index) => types[index] === "commit");
  }

  async commit(id: string): Promise<Commit> {
    const [, parents = "", ...message] = (
      await this.#text("rev-list", "-1", "--encoding=UTF-8", "--format=:%P%n%B", id, "--")
    ).split(/\r?\n/);
    return { id, parents: parents.slice(1).split(" ").filter(Boolean), message: message.join("\n").trim() };
  }

  /** The newest commit up to `id` that changed one of the paths. */
  lastChange(id: string, paths: readonly string[]): Promise<string> {
    return this.#text("--literal-pathspecs", "rev-list", "-1", "--first-parent", id, "--", ...paths);
  }

  async tree(id: string): Promise<Tree> {
    const listing = decodeName(await git(this.root, ["ls-tree", "-r", "-z", "--long", "--full-tree", id]));
    const rows = [...listing.matchAll(/(?<=^|\0)(\d+) blob (\w+) +(\d+)\t([^\0]+)/g)];
    return new Map(
      rows.map(([, mode = "", blob = "", size, path = ""]) => [
        path,
        { id: blob, mode: Number.parseInt(mode, 8), size: Number(size) },
      ]),
    );
  }

  /** The files' contents, with paths from the repository's root. */
  async read(tree: Tree): Promise<FileEntry[]> {
    const blobs = [...tree.values()];
    if (blobs.reduce((sum, { size }) => sum + size, 0) > MAX_TREE_MIB * MIB)
      throw new UsageError(`the ${plural(tree.size, "file")} of this commit hold more than ${MAX_TREE_MIB} MiB`);
    const output = await git(this.root, ["cat-file", "--batch"], blobs.map(({ id }) => `${id}\n`).join(""));
    let end = -1;
    return [...tree].map(([path, { mode, size }]): FileEntry => {
      // Each is a line of description, the content, and a line break.
      const start = output.indexOf("\n", end + 1) + 1;
      const bytes = output.subarray(start, (end = start + size));
      return mode === LINK
        ? { path, kind: "link", mode: 0o777, bytes }
        : { path, kind: "file", mode: mode & 0o777, bytes };
    });
  }

  async #text(...args: string[]): Promise<string> {
    return (await git(this.root, args)).toString().trimEnd();
  }
}

export function only(tree: Tree, isWanted: (path: string) => boolean): Tree {
  return new Map([...tree].filter(([path]) => isWanted(path)));
}

/** Added, changed and deleted. */
export function changedPaths(before: Tree, after: Tree): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => {
    const [old, now] = [before.get(path), after.get(path)];
    return old?.id !== now?.id || old?.mode !== now?.mode;
  });
}
