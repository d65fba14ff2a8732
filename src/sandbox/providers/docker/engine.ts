import Docker from "dockerode";
import { createInterface } from "node:readline";
import { codeOf, Fault, messageOf, UsageError } from "../../../core/errors.ts";
import { isRecord } from "../../../core/json.ts";
import { isTransientStatus } from "../../../core/transient.ts";
import { createFailed } from "../../faults.ts";
import { findEndpoint } from "./config.ts";

export const LABEL = {
  owner: "niceeval.owner",
  /** On all the containers, networks and volumes of a sandbox that is more than one container. */
  group: "niceeval.group",
  user: "niceeval.user",
  workdir: "niceeval.workdir",
  snapshot: "niceeval.snapshot",
  base: "niceeval.base",
  baseId: "niceeval.base-id",
} as const;

const PING_TIMEOUT_MS = 15_000;

/** The engine that the `docker` CLI would use. */
export function connect(): Docker {
  return new Docker(findEndpoint().context?.options);
}

/** Whether the engine runs on this machine. If not, `host.docker.internal` does not lead to niceeval. */
export function isEngineHere(): boolean {
  return /^(unix:|npipe:|(\w+:\/\/)?(localhost|127\.[\d.]+|\[::1\])(:|$))/.test(findEndpoint().address);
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
    const { address, context } = findEndpoint();
    throw new UsageError(
      `cannot reach Docker at ${address} (${codeOf(error) ?? messageOf(error)})`,
      `Start Docker, ${context ? `choose another context than "${context.name}"` : "set DOCKER_HOST"}, or use localSandbox().`,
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

export function statusOf(error: unknown): number | undefined {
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

/** The progress of a pull or a build. */
export async function* recordsOf(input: NodeJS.ReadableStream): AsyncGenerator<Record<string, unknown>> {
  for await (const line of createInterface({ input })) {
    const record: unknown = line.trim() ? JSON.parse(line) : undefined;
    if (isRecord(record)) yield record;
  }
}
