import { setTimeout as sleep } from "node:timers/promises";
import { outputTail } from "../../../agents/workspace.ts";
import { Fault } from "../../../core/errors.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import type { Healthcheck } from "./settings.ts";

// A uid needs an entry in /etc/passwd before a command can run as it.
const PREPARE = `
mkdir -p /logs/agent /logs/verifier /logs/artifacts && chmod 777 /logs/agent /logs/verifier /logs/artifacts || exit
for user; do
  uid=\${user%%:*} gid=\${user#*:}
  cut -d: -f1,3 /etc/passwd | tr : '\\n' | grep -qxF -e "$uid" && continue
  case $uid in *[!0-9]*) echo "the image has no user $user" >&2; exit 1 ;; esac
  echo "user$uid:x:$uid:$gid::/home/user$uid:/bin/sh" >>/etc/passwd && mkdir -p "/home/user$uid" && chown "$uid" "/home/user$uid" || exit
done`;

export function taskFault(code: string, message: string): Fault {
  return new Fault(message, { code });
}

/** Makes a fresh container what Harbor's would be. */
export async function prepareContainer(sandbox: Sandbox, users: (string | undefined)[]): Promise<void> {
  const named = new Set(users.filter((user) => user !== undefined));
  const result = await sandbox.runCommand("/bin/sh", ["-c", PREPARE, "sh", ...named], { root: true });
  if (result.exitCode !== 0)
    throw taskFault("task-setup-failed", `cannot prepare the container: ${outputTail(result)}`);
}

const inMs = (check: Healthcheck): Record<"interval" | "timeout" | "startPeriod" | "startInterval", number> => ({
  interval: (check.interval_sec ?? 5) * 1000,
  timeout: (check.timeout_sec ?? 30) * 1000,
  startPeriod: (check.start_period_sec ?? 0) * 1000,
  startInterval: (check.start_interval_sec ?? 5) * 1000,
});

export function longestWaitMs(check: Healthcheck | undefined): number {
  if (!check) return 0;
  const { interval, timeout, startPeriod, startInterval } = inMs(check);
  return startPeriod + startInterval + ((check.retries ?? 3) + 1) * (interval + timeout);
}

/** As in Docker, failures within the start period do not count. */
export async function awaitHealth(
  sandbox: Sandbox,
  check: Healthcheck | undefined,
  signal: AbortSignal,
): Promise<void> {
  if (!check) return;
  const { interval, timeout, startPeriod, startInterval } = inMs(check);
  const startPeriodEnd = performance.now() + startPeriod;
  for (let failures = 0; ;) {
    const isStarting = performance.now() < startPeriodEnd;
    const result = await sandbox.runShell(check.command, { timeoutMs: timeout });
    if (result.exitCode === 0) return;
    if (!isStarting && ++failures >= (check.retries ?? 3)) {
      const message = `the health check \`${check.command}\` still fails (exit ${result.exitCode}): ${outputTail(result)}`;
      throw taskFault("healthcheck-failed", message);
    }
    await sleep(isStarting ? startInterval : interval, undefined, { signal });
  }
}
