// The program that runs one service. It leads a process group of its own, so it outlives a worker and no Ctrl+C reaches it.
import { spawn } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { redact, registerSecret } from "../../core/redact.ts";
import { currentOwner, isOwnerDead } from "../../sandbox/owner.ts";
import { readLines } from "../supervisor/lines.ts";
import { signal, STOP_GRACE_MS, type KeeperOrders } from "./kept.ts";

const POLL_MS = 250;
const MAX_LINE = 100_000;
const MAX_LOG = 16 * 2 ** 20;
/** Marks the command's descendants, so that one that has left the group can be found. */
const MARK = "NICEEVAL_SERVICE";

/** Ends the group when this process ends, even by `kill -9`, since that closes its stdin. */
const LAST_RESORT = "trap '' TERM; read _; kill -s KILL 0";

export async function keep({ command, cwd, env, log, secrets, supervisor }: KeeperOrders): Promise<void> {
  secrets.forEach(registerSecret);
  const write = logTo(log);
  const toldToStop = new Promise<undefined>((resolve) => {
    process.on("SIGTERM", () => resolve(undefined));
    setInterval(() => isOwnerDead(supervisor) && resolve(undefined), POLL_MS);
  });
  spawn(LAST_RESORT, { shell: true, stdio: ["pipe", "ignore", "ignore"] });
  const owner = currentOwner();
  const child = spawn(command, { shell: true, cwd, env: { ...env, [MARK]: owner }, stdio: ["ignore", "pipe", "pipe"] });
  const drained = Promise.all([child.stdout, child.stderr].map((stream) => readLines(stream, write, MAX_LINE)));
  const ended = new Promise<string>((resolve) => {
    child.on("exit", (code, name) => resolve(name ? `was killed by ${name}` : `exited with code ${code}`));
    child.on("error", ({ message }) => resolve(`could not be started: ${message}`));
  });

  const ending = await Promise.race([ended, toldToStop]);
  for (const pid of [-process.pid, ...outsideTheGroup(owner)]) signal(pid, "SIGTERM");
  // The shell ends at once, but its output stays open for as long as a child is shutting down.
  await Promise.race([Promise.all([ended, drained]), sleep(STOP_GRACE_MS)]);
  if (ending) write(`[niceeval] the command ${ending}`);
  for (const pid of [...outsideTheGroup(owner), -process.pid]) signal(pid, "SIGKILL");
}

function logTo(file: string): (text: string) => void {
  let length = 0;
  return (text) => {
    try {
      if (length > MAX_LOG) {
        writeFileSync(file, "[niceeval] earlier output is left out\n");
        length = 0;
      }
      appendFileSync(file, redact(text.endsWith("\n") ? text : `${text}\n`));
      length += text.length;
    } catch {
      // A full disk, or a `clean` between two rounds of watch mode, is no reason to end the service.
    }
  };
}

/** The command's descendants that have left its process group. They can be found only on Linux. */
function outsideTheGroup(owner: string): number[] {
  const isOutside = (pid: string): boolean => {
    try {
      if (!readFileSync(`/proc/${pid}/environ`).includes(`${MARK}=${owner}\0`)) return false;
      const [, , group] = readFileSync(`/proc/${pid}/stat`, "utf8")
        .replace(/^.*\) /s, "")
        .split(" ");
      return Number(group) !== process.pid;
    } catch {
      return false;
    }
  };
  const names = process.platform === "linux" ? readdirSync("/proc") : [];
  return names.filter((name) => /^\d+$/.test(name) && isOutside(name)).map(Number);
}
