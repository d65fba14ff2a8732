import { CLEANUP_GRACE_MS, SUPERVISOR_VARIABLE } from "../protocol.ts";

const POLL_MS = 500;

const supervisor = Number(process.env[SUPERVISOR_VARIABLE]);

/** Ends the worker and its children if the supervisor, which would otherwise do that, is gone. */
export function endIfOrphaned(): void {
  if (process.ppid !== supervisor) process.kill(-process.pid, "SIGKILL");
}

/** Leaves an orphaned worker the usual time to clean up. Call it on a thread that users' code cannot block. */
export function watchSupervisor(): NodeJS.Timeout {
  const poll = setInterval(() => {
    if (process.ppid === supervisor) return;
    clearInterval(poll);
    setTimeout(endIfOrphaned, CLEANUP_GRACE_MS);
  }, POLL_MS);
  return poll.unref();
}
