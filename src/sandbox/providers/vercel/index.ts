import type { Sandbox } from "@vercel/sandbox";
import { once } from "../../../core/collections.ts";
import { shortHash } from "../../../core/hash.ts";
import { createFailed, refusedCreate } from "../../faults.ts";
import type { CreateRequest, Environment, Provider } from "../../provider.ts";
import { type CloudSandbox, cloudInstance } from "../../remote/instance.ts";
import { snapshotName, snapshotsThrough, creatorWithinPlan } from "../cloud.ts";
import { envIdentity, keysBeyond, networkOf, sandboxEnv, withoutUnset } from "../settings.ts";
import type { VercelSandboxOptions } from "../types.ts";
import { connect, timeLimit, TAG, type VercelService } from "./service.ts";

const MB_PER_CPU = 2048;
const SMALLEST_PLAN_SECONDS = 45 * 60;

type Machine = { image?: string; snapshotId?: string; vcpus?: number; network?: string };

export function vercelProvider(options: VercelSandboxOptions): Provider {
  const { runtime, env } = options;
  const service = once(connect);
  const createWithinPlan = creatorWithinPlan(SMALLEST_PLAN_SECONDS);
  return {
    name: "vercel",
    concurrency: 1,
    createConcurrency: 2,
    publicConfig: () => withoutUnset({ ...machineOf(options), runtime }),
    identity: async (environment) => ({
      provider: "vercel",
      ...withoutUnset({ ...machineOf(options, environment), runtime }),
      env: envIdentity(env, environment),
    }),
    preflight: () => service().then(() => []),
    unsupported: (environment) => keysBeyond(environment, ["env", "network", "cpus", "memoryMb"]),
    async create(request) {
      const vercel = await service();
      const machine = machineOf(options, request.environment);
      if (request.snapshot !== undefined) {
        machine.snapshotId = (await vercel.snapshotOf(request.snapshot))?.snapshotId;
        if (!machine.snapshotId) throw createFailed("the prepared snapshot has been removed from Vercel");
      }
      const sandbox = await createWithinPlan(
        request,
        (timeout) => createOrAdopt(vercel, machine, timeout, request),
        (error) => vercel.statusOf(error) === 400,
      ).catch((error: unknown) => {
        throw refusedCreate("Vercel", error, vercel.statusOf(error), { retryable: false });
      });
      const settings = { env: sandboxEnv(env, request.environment), runtime };
      return cloudInstance(cloudSandboxOf(vercel, sandbox), settings, request);
    },
    list: async () => (await service()).list(),
    snapshots: snapshotsThrough(service),
  };
}

/** Memory comes with the processors, of which there is one or an even number. */
function machineOf(options: VercelSandboxOptions, environment: Environment = {}): Machine {
  const [cpus = 0, memoryMb = 0] = [environment.cpus ?? options.cpus, environment.memoryMb ?? options.memoryMb];
  const needed = Math.ceil(Math.max(cpus, memoryMb / MB_PER_CPU));
  const vcpus = needed > 1 ? needed + (needed % 2) : needed || undefined;
  return {
    image: options.image,
    snapshotId: options.snapshotId,
    vcpus,
    network: networkOf(options.network, environment),
  };
}

/** The SDK repeats a create whose answer was lost. The name keeps that from making two, and finds the first. */
async function createOrAdopt(
  vercel: VercelService,
  { image, snapshotId, vcpus, network }: Machine,
  timeout: number,
  { token, owner, keepable = false }: CreateRequest,
): Promise<Sandbox> {
  const name = `niceeval-${shortHash(token)}`;
  try {
    return await vercel.sdk.Sandbox.create({
      ...vercel.account,
      ...timeLimit(),
      ...(snapshotId ? { source: { type: "snapshot", snapshotId } } : { image }),
      name,
      timeout,
      persistent: keepable,
      keepLastSnapshots: keepable ? { count: 1, deleteEvicted: true } : undefined,
      resources: vcpus ? { vcpus } : undefined,
      networkPolicy: network === "none" ? "deny-all" : undefined,
      tags: { [TAG.tool]: "niceeval", [TAG.owner]: owner, [TAG.role]: "attempt" },
    });
  } catch (error) {
    const made = await vercel.get(name).catch(() => undefined);
    if (!made) throw error;
    return made;
  }
}

function cloudSandboxOf(vercel: VercelService, sandbox: Sandbox): CloudSandbox {
  let holdsSnapshot = false;
  return {
    ...vercel.remoteOf(sandbox),
    id: sandbox.name,
    destroy: async () => (holdsSnapshot ? undefined : vercel.delete(sandbox)),
    async keep() {
      await sandbox.update({ tags: { ...sandbox.tags, [TAG.role]: "kept" } }, timeLimit());
      return vercel.stop(sandbox);
    },
    /**
     * This stops the sandbox. A snapshot has no name or tags, so the stopped sandbox is kept, and its tags identify the
     * snapshot.
     */
    async snapshot(key) {
      const { snapshotId } = await sandbox.currentSession().snapshot(timeLimit());
      const tags = { ...sandbox.tags, [TAG.role]: "snapshot", [TAG.snapshot]: snapshotName(key) };
      await sandbox.update({ tags, currentSnapshotId: snapshotId }, timeLimit());
      holdsSnapshot = true;
    },
  };
}
