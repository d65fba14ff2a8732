import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { lstat, mkdir, readdir, readFile, readlink, rename, symlink, unlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../../core/errors.ts";
import { cachePath } from "../../../core/files.ts";
import { shortHash } from "../../../core/hash.ts";
import type { Snapshots } from "../../provider.ts";
import { type Folder, listFolders, removeFolder, rootFor, run } from "./folder.ts";

// A snapshot is a folder with `home`, its `key` and, if it was made without isolation, `origin` and `mentions`.

function store(): string {
  return cachePath("snapshots");
}

/** The two kinds of sandbox have their homes at different paths, so they share no snapshot. */
export function snapshotPath(key: string, isolated: boolean): string {
  return join(store(), shortHash(`${isolated || rootFor("")}\n${key}`));
}

export function localSnapshots(isolated: boolean): Snapshots {
  return {
    has: (key) => Promise.resolve(existsSync(snapshotPath(key, isolated))),
    list: async () => [...new Set((await stored()).map(({ key }) => key))],
    async remove(key) {
      for (const { path } of (await stored()).filter((snapshot) => snapshot.key === key)) {
        if (listFolders().some(({ lower }) => lower === join(path, "home"))) throw new UsageError("a sandbox uses it");
        // Renamed first, so that no run starts from half of it.
        await rename(path, `${path}.removed`);
        await removeFolder(`${path}.removed`);
      }
    },
  };
}

async function stored(): Promise<{ path: string; key: string }[]> {
  const names = existsSync(store()) ? await readdir(store()) : [];
  const paths = names.filter((name) => !name.includes(".")).map((name) => join(store(), name));
  return Promise.all(paths.map(async (path) => ({ path, key: await readFile(join(path, "key"), "utf8") })));
}

/** Moves a copy of a sandbox's home into the store. If another run got there first, its snapshot stays. */
export async function saveSnapshot(key: string, folder: Folder, copy: string): Promise<void> {
  const path = snapshotPath(key, folder.isolated);
  const partial = `${path}.${randomUUID()}`;
  await mkdir(partial, { recursive: true, mode: 0o700 });
  try {
    await run("mv", [copy, join(partial, "home")]);
    await writeFile(join(partial, "key"), key);
    if (!folder.isolated) {
      const find = `{ grep -rlF --null -e "$0" .; find . -type l -lname "$0*" -print0; } >../mentions`;
      await run("/bin/sh", ["-c", find, folder.root], { cwd: join(partial, "home") });
      await writeFile(join(partial, "origin"), folder.root);
    }
    await rename(partial, path).catch((error: unknown) => (existsSync(path) ? undefined : Promise.reject(error)));
  } finally {
    await removeFolder(partial);
  }
}

export async function copySnapshot(path: string, { root, isolated }: Folder): Promise<void> {
  const clone = process.platform === "linux" ? ["--reflink=auto"] : [];
  await run("cp", ["-a", ...clone, `${path}/home/.`, join(root, "home")]);
  if (!isolated) await relocate(path, root);
}

/**
 * Replaces the path of the snapshot's original sandbox, which virtual environments and links hold. Both paths are
 * equally long, so binaries still work.
 */
async function relocate(snapshot: string, root: string): Promise<void> {
  const origin = await readFile(join(snapshot, "origin"), "latin1");
  const moved = (bytes: Buffer): Buffer =>
    Buffer.from(
      bytes.toString("latin1").replaceAll(origin, () => Buffer.from(root).toString("latin1")),
      "latin1",
    );
  for (const name of (await readFile(join(snapshot, "mentions"), "utf8")).split("\0").filter(Boolean)) {
    const path = join(root, "home", name);
    const stats = await lstat(path);
    const content = moved(stats.isSymbolicLink() ? await readlink(path, "buffer") : await readFile(path));
    await unlink(path);
    await (stats.isSymbolicLink() ? symlink(content, path) : writeFile(path, content, { mode: stats.mode }));
  }
}
