import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf } from "../core/errors.ts";
import { shortHash } from "../core/hash.ts";

const HAS_PROC = existsSync("/proc/self/stat");

/** `<machine>-<pid>-<start time>`: at most 63 letters, digits and hyphens, which every provider takes as a label. */
export function currentOwner(): string {
  return ownerOf(process.pid);
}

export function ownerOf(pid: number): string {
  return `${machine()}-${pid}-${startOf(pid) ?? 0}`;
}

/** True only when that is known: the owner ran on this machine, and its process is gone. */
export function isOwnerDead(owner: string): boolean {
  const [, where, pid, start] = /^(\w+)-([1-9]\d*)-(\w+)$/.exec(owner) ?? [];
  if (where !== machine()) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return true;
  }
  // Another process may have been given the same id since.
  return (startOf(Number(pid)) ?? start) !== start;
}

/** True only when that is known: the owner runs on this machine. */
export function isOwnerAlive(owner: string): boolean {
  return owner.startsWith(`${machine()}-`) && !isOwnerDead(owner);
}

/** Containers on one host may share a name, but do not see each other's processes. */
function machine(): string {
  const id = existsSync("/etc/machine-id") ? readFileSync("/etc/machine-id", "utf8") : "";
  return shortHash([hostname(), id, HAS_PROC ? readlinkSync("/proc/self/ns/pid") : ""].join("\n"));
}

function startOf(pid: number): string | undefined {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ");
    return fields[0] === "Z" ? "ended" : fields[19];
  } catch {
    return undefined;
  }
}
