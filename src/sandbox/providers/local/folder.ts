import { execFile } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { isRecord } from "../../../core/json.ts";
import { bubblewrapCommand, INSIDE, type Mounts, STAND_IN_UID } from "./bubblewrap.ts";

export const run = promisify(execFile);

const PREFIX = "niceeval-sandbox-";
/** While this file is in a sandbox's folder, the folder outlives its processes. */
export const KEPT_FILE = "kept";
/** A shell command that removes `$root`, though the agent has made parts of it read-only. */
export const REMOVE_ROOT = `rm -rf "$root" 2>/dev/null || { chmod -R u+rwx "$root"; rm -rf "$root"; }`;

/** A local sandbox is a folder, whose path is its id. */
export interface Folder extends Mounts {
  owner: string;
  isolated: boolean;
}

export function rootFor(name: string): string {
  return join(realpathSync(tmpdir()), PREFIX + name);
}

export function makeFolder(folder: Folder): void {
  const { root } = folder;
  mkdirSync(root, { mode: 0o700 });
  writeFileSync(join(root, "sandbox.json"), JSON.stringify(folder));
  for (const name of ["home", "tmp", "spool", "work"]) mkdirSync(join(root, name));
  const accounts = `root:x:0:0::/root:/bin/sh\nsandbox:x:${STAND_IN_UID}:${STAND_IN_UID}::${INSIDE.home}:/bin/sh\n`;
  writeFileSync(join(root, "passwd"), accounts);
}

/** Undefined unless the path is a sandbox of this user's. */
export function readFolder(root: string): Folder | undefined {
  try {
    if (lstatSync(root).uid !== process.getuid?.()) return undefined;
    const data: unknown = JSON.parse(readFileSync(join(root, "sandbox.json"), "utf8"));
    if (!isRecord(data) || data.root !== root || typeof data.owner !== "string") return undefined;
    const lower = typeof data.lower === "string" ? data.lower : undefined;
    return { root, owner: data.owner, isolated: data.isolated === true, offline: data.offline === true, lower };
  } catch {
    return undefined;
  }
}

export function listFolders(): Folder[] {
  const names = readdirSync(tmpdir()).filter((name) => name.startsWith(PREFIX));
  return names.flatMap((name) => readFolder(rootFor(name.slice(PREFIX.length))) ?? []);
}

export async function removeFolder(root: string): Promise<void> {
  if (!existsSync(root)) return;
  try {
    await run("/bin/sh", ["-c", `root=$0; ${REMOVE_ROOT}`, root]);
  } catch {
    // With too many files open, no shell can start. This needs one descriptor, and waits for it.
    await rm(root, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** How a program is started in the sandbox, and the paths that it sees. */
export interface Entrance {
  prefix: string[];
  env: Record<string, string>;
  home: string;
  workdir: string;
  spool: string;
}

export function entranceOf(folder: Folder): Entrance {
  const { root, isolated } = folder;
  const { home, spool } = isolated ? INSIDE : { home: join(root, "home"), spool: join(root, "spool") };
  const env = {
    PATH: `${process.env.PATH ?? "/usr/bin:/bin"}:${home}/.npm-global/bin`,
    HOME: home,
    TMPDIR: isolated ? "/tmp" : join(root, "tmp"),
    LANG: "C.UTF-8",
    npm_config_prefix: `${home}/.npm-global`,
  };
  return { prefix: isolated ? bubblewrapCommand(folder) : [], env, home, workdir: `${home}/workspace`, spool };
}
