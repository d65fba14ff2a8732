import type { ExecRequest, Instance } from "./provider.ts";
import { runScript } from "./script.ts";

const KILLED = 137;
const COUNT_KILLS = "cat /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control 2>/dev/null";

export function outOfMemory(limitMb: number | undefined): string {
  return `it ran out of memory${limitMb ? ` (memoryMb is ${limitMb})` : ""}`;
}

/** The kernel kills a container's largest process with no word of why. This adds the reason to the command's stderr. */
export function explainingMemoryKills(exec: Instance["exec"], limitMb: number | undefined): Instance["exec"] {
  let explained = 0;
  return async (request: ExecRequest) => {
    const exitCode = await exec(request);
    if (exitCode !== KILLED) return exitCode;
    const { stdout } = await runScript({ exec }, { text: COUNT_KILLS });
    const kills = Number(/^oom_kill (\d+)/m.exec(stdout.toString())?.[1] ?? 0);
    if (kills > explained)
      request.onStderr?.(Buffer.from(`\n[niceeval] the sandbox killed a process: ${outOfMemory(limitMb)}\n`));
    explained = kills;
    return exitCode;
  };
}
