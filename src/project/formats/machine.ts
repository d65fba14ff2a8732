import { posix } from "node:path";
import { filesThrough } from "../../sandbox/files.ts";
import type { Instance } from "../../sandbox/provider.ts";
import { runScript, succeeded } from "../../sandbox/script.ts";
import { unpackTar, type TarEntry } from "../../sandbox/tar.ts";
import { readWorkspace } from "../../sandbox/workspace.ts";

/** The same sandbox, seen as another user or from another folder. */
export function seenAs(instance: Instance, { user, workdir }: { user?: string; workdir?: string }): Instance {
  const { id, otlpHost, singleUser } = instance;
  const exec: Instance["exec"] = (request) => instance.exec({ ...request, user: request.user ?? user });
  return {
    id,
    otlpHost,
    singleUser,
    workdir: workdir ?? instance.workdir,
    exec,
    ...filesThrough({ exec, singleUser }),
    destroy: () => instance.destroy(),
  };
}

/** Runs one of our own scripts as root, and gives its output. `action` completes "cannot ...". */
export async function administer(instance: Instance, action: string, text: string, ...args: string[]): Promise<string> {
  return succeeded(await runScript(instance, { text, args, privileged: true }), action).toString();
}

/** Reads everything at or under the absolute paths, and skips those that do not exist. The entries have absolute paths. */
export async function readPaths(instance: Instance, paths: string[]): Promise<TarEntry[]> {
  const fromRoot = paths.map((path) => posix.relative("/", path));
  const archive = await readWorkspace(seenAs(instance, { workdir: "/" }), fromRoot);
  return unpackTar(archive).map((entry) => ({ ...entry, path: posix.resolve("/", entry.path) }));
}

// Each command has a session of its own. This leaves out the script's, and those that the engine started: the first
// process, the channel and health checks.
const LIST_PROCESSES = `
session() { read -r line <"/proc/$1/stat" && set -- \${line##*) } && state=$1 parent=$2 session=$4; } 2>/dev/null
session 1; first=$session; session $$; own=$session
for folder in /proc/[0-9]*; do
  session "\${folder#/proc/}" && [ "$state" != Z ] && [ "$session" != "$first" ] && [ "$session" != "$own" ] &&
    ! { session "$session" && [ "$parent" = 0 ]; } && echo "\${folder#/proc/}"
done; exit 0`;

/** Gives a function that lists the processes which commands have left running since now. */
export async function watchProcesses(instance: Instance): Promise<() => Promise<string[]>> {
  const list = async (): Promise<string[]> =>
    (await administer(instance, "list processes", LIST_PROCESSES)).split("\n").filter(Boolean);
  const before = new Set(await list());
  return async () => (await list()).filter((pid) => !before.has(pid));
}
