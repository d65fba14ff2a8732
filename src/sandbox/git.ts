import { execFile } from "node:child_process";
import { join, relative } from "node:path";
import { codeOf, UsageError } from "../core/errors.ts";
import type { Feedback } from "../core/feedback.ts";
import { projectPath } from "../core/location.ts";
import { line, plural } from "../core/text.ts";
import type { FileEntry } from "./provider.ts";

/** Runs the host's git in a folder, and gives its output. */
export function git(folder: string, args: readonly string[], input = ""): Promise<Buffer> {
  // Within a git hook, these name the hook's own repository.
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined };
  return new Promise((resolve, reject) => {
    const options = { env, encoding: "buffer", maxBuffer: Infinity } as const;
    const child = execFile("git", ["-C", folder, ...args], options, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (codeOf(error) === "ENOENT") reject(new UsageError("git is not installed", "Put it on the PATH."));
      else reject(new UsageError(`git cannot read ${folder}: ${line(stderr.toString().trim() || error.message, 500)}`));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Warns of each uploaded `.git` folder that holds commits beyond HEAD. The entries were uploaded from `source` to `target`. */
export async function warnOfLaterCommits(
  entries: readonly FileEntry[],
  { source, target }: { source: string; target: string },
  feedback: Pick<Feedback, "diagnostic"> | undefined,
): Promise<void> {
  for (const { path } of entries.filter((entry) => entry.kind === "folder" && entry.path.endsWith("/.git"))) {
    const folder = join(source, relative(target, path));
    // Without git on this machine, or for a folder that is no repository, there is nothing to tell.
    const count = await commitsBeyondHead(folder).catch(() => 0);
    if (count <= 0) continue;
    const remedy = 'Upload it with { ignore: [".git"] }, or make the eval with `niceeval tasks from-git`.';
    const message = `the uploaded ${projectPath(folder)} holds ${plural(count, "commit")} beyond HEAD, where the agent may find the answer. ${remedy}`;
    feedback?.diagnostic({ code: "history-uploaded", level: "warning", message, dedupeKey: message });
  }
}

/** Counts such commits wherever they are: on a branch, in a stash, or on no ref at all, as after a reset. */
async function commitsBeyondHead(gitFolder: string): Promise<number> {
  const ask = async (...args: string[]): Promise<string> => (await git(gitFolder, ["--git-dir=.", ...args])).toString();
  const [types, reached] = await Promise.all([
    ask("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objecttype)"),
    ask("rev-list", "--count", "--ignore-missing", "HEAD", "--"),
  ]);
  return (types.match(/^commit$/gm)?.length ?? 0) - Number(reached);
}
