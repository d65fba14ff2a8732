import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Channel, CHANNEL_COMMAND } from "../../channel/index.ts";
import { unsupported } from "../../faults.ts";
import { filesThrough } from "../../files.ts";
import type { ExecRequest, Instance } from "../../provider.ts";
import { runScript, succeeded } from "../../script.ts";
import { hostIsRoot } from "./bubblewrap.ts";
import { entranceOf, type Folder, KEPT_FILE, REMOVE_ROOT, removeFolder } from "./folder.ts";
import { saveSnapshot } from "./snapshots.ts";

/** This shell is in a session of its own, so it is still there to remove the files when the harness has been killed. */
const GUARDIAN = `root=$0; "$@"; [ -e "$root/${KEPT_FILE}" ] || { ${REMOVE_ROOT}; }`;

export async function startInstance(
  folder: Folder,
  env: Record<string, string>,
  signal: AbortSignal,
): Promise<Instance> {
  const { root, isolated } = folder;
  const entrance = entranceOf(folder);
  const { workdir, spool } = entrance;
  const argv = ["-c", GUARDIAN, root, ...entrance.prefix, ...CHANNEL_COMMAND];
  const child = spawn("/bin/sh", argv, { cwd: "/", env: entrance.env, detached: true });
  await once(child, "spawn");
  // Not "close": without isolation, a process that got away could hold the streams open.
  const ended = new Promise<void>((resolve) => child.on("exit", () => setImmediate(resolve)));
  const transport = { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, ended };
  const channel = await Channel.open(transport, { workdir, spool, contained: isolated, env }, signal).catch(
    async (error: unknown) => {
      child.stdin.end();
      await ended;
      throw error;
    },
  );
  const stop = async (): Promise<void> => {
    channel.close();
    await ended;
  };
  const exec = async ({ user, ...request }: ExecRequest): Promise<number> => {
    if (user === undefined || (user === "root" && hostIsRoot && !isolated)) return channel.exec(request);
    throw unsupported(`localSandbox() cannot run a command as ${user}. Use dockerSandbox().`);
  };
  const executor = { exec, singleUser: true };
  return {
    id: root,
    workdir,
    otlpHost: folder.offline ? null : "127.0.0.1",
    ...executor,
    ...filesThrough(executor),
    lost: channel.lost,
    async destroy() {
      await stop();
      await removeFolder(root);
    },
    async keep() {
      writeFileSync(join(root, KEPT_FILE), "");
      await stop();
      return { state: "dormant" };
    },
    async snapshot(key) {
      // Copied from within, where a snapshot underneath and the changes on top are seen as one.
      const script = { text: `cp -a "$1" "$2/copy"`, args: [entrance.home, spool] };
      succeeded(await runScript(executor, script), "copy the sandbox's files");
      await saveSnapshot(key, folder, join(root, "spool", "copy"));
    },
  };
}
