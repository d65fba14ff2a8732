import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { sandboxLost } from "../../faults.ts";
import type { Access, ListedSandbox } from "../../provider.ts";
import { entranceOf, type Folder, KEPT_FILE, listFolders, readFolder, removeFolder } from "./folder.ts";
import { localSnapshots } from "./snapshots.ts";

function listed({ root, owner }: Folder): ListedSandbox {
  const kept = existsSync(join(root, KEPT_FILE));
  return { id: root, owner, kept, state: kept ? "dormant" : "alive" };
}

/** A kept local sandbox is only files, so there is nothing to wake or suspend. */
export const localAccess: Access = {
  list: async () => listFolders().map(listed),
  async state(id) {
    const folder = readFolder(id);
    return folder ? listed(folder).state : "expired";
  },
  wake: () => Promise.resolve(),
  suspend: () => Promise.resolve({ state: "dormant" }),
  async attach(id, argv) {
    const folder = readFolder(id);
    if (!folder) throw sandboxLost(`${id} has been removed`);
    const { prefix, env, workdir } = entranceOf(folder);
    const command = ["-c", `exec "$@"`, "sh", ...prefix, "/bin/sh", "-c", `cd "$0" && exec "$@"`, workdir, ...argv];
    const child = spawn("/bin/sh", command, { cwd: "/", env: { ...env, TERM: process.env.TERM }, stdio: "inherit" });
    await once(child, "exit");
    return child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1);
  },
  async destroy(id) {
    // An id may come from a record on disk, so only a folder that is one of ours is removed.
    if (readFolder(id)) await removeFolder(id);
  },
  snapshots: localSnapshots(true),
};
