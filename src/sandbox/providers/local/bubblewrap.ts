import { spawn } from "node:child_process";
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";

/** The same in every isolated sandbox, so absolute paths in a snapshot stay true. */
export const INSIDE = { home: "/home/sandbox", spool: "/run/niceeval" };

/** All that a sandbox sees of the host, with the folders of `PATH`. It is read-only. */
const SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix /snap /sys /run/systemd/resolve".split(" ");

/** Agents refuse to run unattended as root, so a host's root is someone else inside. */
export const STAND_IN_UID = 1000;
export const hostIsRoot = process.getuid?.() === 0;

export interface Mounts {
  /** The sandbox's folder on the host. */
  root: string;
  /** A snapshot's home, which shows through the sandbox's own. */
  lower?: string;
  offline?: boolean;
}

export function bubblewrapCommand({ root, lower, offline }: Mounts): string[] {
  const home = join(root, "home");
  return [
    ["bwrap", ...namespaces(), ...(offline ? [] : ["--share-net"])],
    ["--bind", join(root, "tmp"), "/tmp", "--bind", join(root, "spool"), INSIDE.spool],
    hostView(),
    hostIsRoot ? ["--ro-bind", join(root, "passwd"), "/etc/passwd"] : [],
    lower
      ? ["--overlay-src", lower, "--overlay", home, join(root, "work"), INSIDE.home]
      : ["--bind", home, INSIDE.home],
  ].flat();
}

export function bubblewrapWorks(extra: string[] = []): Promise<boolean> {
  const child = spawn("bwrap", [...namespaces(), ...hostView(), ...extra, "/bin/sh", "-c", ":"], { stdio: "ignore" });
  return new Promise((resolve) => child.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0)));
}

function namespaces(): string[] {
  const user = hostIsRoot ? ["--unshare-user", "--uid", `${STAND_IN_UID}`, "--gid", `${STAND_IN_UID}`] : [];
  return ["--unshare-all", ...user, "--cap-drop", "ALL", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"];
}

/** The project holds hidden tests and `.env`, and the home folder holds credentials: neither is shown. */
function hostView(): string[] {
  const hiddenFolders = [process.cwd(), homedir()];
  const system = SYSTEM.filter((path) => existsSync(path));
  const covered = hiddenFolders.filter((path) => system.some((folder) => path.startsWith(`${folder}/`)));
  const isShown = (path: string): boolean =>
    system.some((folder) => contains(folder, path)) && !covered.some((folder) => contains(folder, path));
  const tools = toolFolders(hiddenFolders).filter((path) => !isShown(path));
  return [
    ...system.map((path) =>
      lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path],
    ),
    ...covered.map((path) => ["--tmpfs", path]),
    ...tools.map((path) => ["--ro-bind", path, path]),
  ].flat();
}

/** A program usually needs the folder above its own, as with nvm, pyenv and `node_modules/.bin`. */
function toolFolders(hiddenFolders: string[]): string[] {
  const tooWide = [...hiddenFolders, tmpdir(), "/tmp", join(homedir(), ".local"), join(homedir(), ".cargo")];
  const isSafe = (folder: string): boolean => folder !== "/" && !tooWide.some((path) => contains(folder, path));
  const folders = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && existsSync(folder))
    .flatMap((folder) => {
      const above = dirname(folder);
      const isPrefix = /^(\.?bin|shims)$/.test(basename(folder)) && isSafe(above) && !/^\/(run|var)$/.test(above);
      return isPrefix ? [above] : [folder, ...(basename(above) === ".local" ? [join(above, "lib")] : [])];
    });
  const found = [...new Set(folders)].filter((folder) => isSafe(folder) && existsSync(folder));
  return found.filter((folder) => !found.some((other) => other !== folder && contains(other, folder)));
}

function contains(folder: string, path: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}
