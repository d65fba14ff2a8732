import Docker from "dockerode";
import { codeOf, Fault, messageOf, UsageError } from "../../../core/errors.ts";
import { isRecord } from "../../../core/json.ts";
import { isTransientStatus } from "../../../core/transient.ts";
import { createFailed } from "../../faults.ts";

export const LABEL = {
  owner: "niceeval.owner",
  user: "niceeval.user",
  workdir: "niceeval.workdir",
  snapshot: "niceeval.snapshot",
  base: "niceeval.base",
  baseId: "niceeval.base-id",
} as const;

const PING_TIMEOUT_MS = 15_000;

/** The engine that `DOCKER_HOST` names, or the local one. */
export function connect(): Docker {
  return new Docker();
}

/** On another machine, the name that containers have for their host is not a name for this one. */
export function isEngineHere(): boolean {
  const host = process.env.DOCKER_HOST;
  return !host || /^(unix:|npipe:|(\w+:\/\/)?(localhost|127\.[\d.]+|\[::1\])(:|$))/.test(host);
}

export async function requireEngine(docker: Docker): Promise<void> {
  try {
    await new Promise((resolve, reject) => {
      const silent = setTimeout(() => reject(new Error("no answer")), PING_TIMEOUT_MS);
      void docker
        .ping()
        .then(resolve, reject)
        .finally(() => clearTimeout(silent));
    });
  } catch (error) {
    throw new UsageError(
      `cannot reach Docker at ${process.env.DOCKER_HOST || "unix:///var/run/docker.sock"} (${codeOf(error) ?? messageOf(error)})`,
      "Start Docker, set DOCKER_HOST, or use localSandbox().",
    );
  }
}

/** True also for an engine that does not answer, which `requireEngine` reports. */
export async function mayHaveGpus(docker: Docker): Promise<boolean> {
  const info: unknown = await docker.info().catch(() => undefined);
  if (!isRecord(info)) return true;
  const { Runtimes: runtimes, DiscoveredDevices: devices } = info;
  return (isRecord(runtimes) && "nvidia" in runtimes) || (Array.isArray(devices) && devices.length > 0);
}

function statusOf(error: unknown): number | undefined {
  return error instanceof Error && "statusCode" in error && typeof error.statusCode === "number"
    ? error.statusCode
    : undefined;
}

/** Resolves to undefined when the engine answers with one of these statuses. */
export function unless<T>(statuses: number[], call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => (statuses.includes(statusOf(error) ?? 0) ? undefined : Promise.reject(error)));
}

/** Trying again may help after a broken connection, a fault of the engine, a name in use or a registry's pull limit. */
export function asCreateFault(action: string, error: unknown): Fault {
  if (error instanceof Fault) return error;
  const status = statusOf(error);
  const isTransient = status === undefined ? codeOf(error) !== undefined : isTransientStatus(status) || status === 409;
  const retryable = isTransient || /toomanyrequests|\b429\b/.test(messageOf(error));
  return createFailed(`cannot ${action}: ${messageOf(error).trim()}`, { retryable, cause: error });
}

/** Resolves once the container is gone, also when the engine was already removing it. */
export async function removeContainer(container: Docker.Container): Promise<void> {
  try {
    await unless([404], container.remove({ force: true, v: true }));
  } catch (error) {
    if (statusOf(error) !== 409) throw error;
    await unless([404], container.wait({ condition: "removed" }));
  }
}
