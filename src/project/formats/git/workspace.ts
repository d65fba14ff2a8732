// Puts a repository's files into a sandbox. Its history stays on the host.
import { ancestorsOf, nameList } from "../../../sandbox/names.ts";
import type { FileEntry } from "../../../sandbox/provider.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import { succeeded } from "../../../sandbox/script.ts";
import { packTar, type TarEntry } from "../../../sandbox/tar.ts";

const START_REPOSITORY = `
rm -rf .git && git init -q && git update-index --add -z --stdin &&
  git -c user.name=niceeval -c user.email=niceeval@localhost -c commit.gpgsign=false -c gc.auto=0 \\
    commit -q --no-verify --allow-empty -m "Start of the task"`;

export async function writeFiles(sandbox: Sandbox, files: readonly TarEntry[]): Promise<void> {
  if (files.length > 0) await mustRun(sandbox, "write the task's files", "tar -xpof -", packTar(files));
}

/** Also the folders that this leaves empty. */
export async function removeFiles(sandbox: Sandbox, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return;
  await mustRun(sandbox, "remove the task's files", "xargs -0 rm -rf --", nameList(paths));
  const folders = [...new Set(paths.flatMap(ancestorsOf))].reverse();
  await sandbox.runShell("xargs -0 rmdir --", { stdin: nameList(folders) });
}

/** Agents and build tools expect a repository. This one has a single commit, and is left out where there is no git. */
export async function startRepository(sandbox: Sandbox, files: readonly FileEntry[]): Promise<void> {
  await sandbox.runShell(START_REPOSITORY, { stdin: nameList(files.map(({ path }) => path)) });
}

async function mustRun(sandbox: Sandbox, action: string, script: string, stdin: Uint8Array): Promise<void> {
  const { exitCode, stderr } = await sandbox.runShell(script, { stdin });
  succeeded({ exitCode, stderr, stdout: Buffer.of() }, action);
}
