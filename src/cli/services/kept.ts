import { setTimeout as sleep } from "node:timers/promises";
import { isOwnerDead } from "../../sandbox/owner.ts";
import { isListening } from "./probe.ts";

/** Between SIGTERM and SIGKILL. */
export const STOP_GRACE_MS = 5000;
const PORT_GRACE_MS = 1000;
const POLL_MS = 10;

/** What a keeper reads from its stdin. */
export interface KeeperOrders {
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  log: string;
  secrets: string[];
  /** The supervisor's process, as `ownerOf` names it. The service stops when that process ends. */
  supervisor: string;
}

/** A service that a keeper runs. It can outlast the worker that started it, and so is plain data. */
export interface KeptService {
  address: string;
  file: string;
  /** A hash of all that it was started with. */
  key: string;
  /** These two name the keeper, which leads the service's process group. */
  pid: number;
  owner: string;
}

/** Resolves when they have ended. The last to start is the first to stop, since it may need the others. */
export async function stopServices(services: readonly KeptService[]): Promise<void> {
  for (const { pid, owner, address } of services.toReversed()) {
    if (isOwnerDead(owner)) continue;
    signal(pid, "SIGTERM");
    if (!(await waitUntil(() => isOwnerDead(owner), 2 * STOP_GRACE_MS))) signal(-pid, "SIGKILL");
    // A large process that was killed takes a moment to let go of its port.
    await waitUntil(async () => !(await isListening(address)), PORT_GRACE_MS);
  }
}

export async function waitUntil(test: () => boolean | Promise<boolean>, withinMs: number): Promise<boolean> {
  const giveUpAt = performance.now() + withinMs;
  while (!(await test())) {
    if (performance.now() > giveUpAt) return false;
    await sleep(POLL_MS);
  }
  return true;
}

/** Does nothing if the process has already ended. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {}
}
