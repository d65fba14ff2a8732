import type { Sandbox } from "e2b";
import { once } from "../../../core/collections.ts";
import { Fault } from "../../../core/errors.ts";
import { isTransientStatus } from "../../../core/transient.ts";
import { refusedCreate } from "../../faults.ts";
import type { CreateRequest, Provider } from "../../provider.ts";
import { type CloudSandbox, cloudInstance } from "../../remote/instance.ts";
import { snapshotName, snapshotsThrough, creatorWithinPlan } from "../cloud.ts";
import { envIdentity, keysBeyond, networkOf, sandboxEnv, withoutUnset } from "../settings.ts";
import type { E2BSandboxOptions } from "../types.ts";
import { connect, type E2bService, HOUR_SECONDS, METADATA, NO_SDK_RETRIES } from "./service.ts";

const SMALL_TEMPLATE =
  "E2B's base template has 512 MB of memory, which a coding agent and its tools may run out of. Build a template with more, and name it with e2bSandbox({ template }).";

export function e2bProvider({ template = "base", runtime, network, env }: E2BSandboxOptions): Provider {
  const service = once(connect);
  const createWithinPlan = creatorWithinPlan(HOUR_SECONDS);
  return {
    name: "e2b",
    // The smallest plan allows 20 sandboxes, and an attempt may need a second to grade in.
    concurrency: 10,
    createConcurrency: 5,
    publicConfig: () => withoutUnset({ template, runtime, network }),
    identity: async (environment) => ({
      provider: "e2b",
      ...withoutUnset({ template, runtime, network: networkOf(network, environment) }),
      env: envIdentity(env, environment),
    }),
    preflight: ({ unattended }) => service().then(() => (unattended && template === "base" ? [SMALL_TEMPLATE] : [])),
    unsupported: (environment) => keysBeyond(environment, ["env", "network"]),
    async create(request) {
      const e2b = await service();
      const offline = networkOf(network, request.environment) === "none";
      const sandbox = await createWithinPlan(
        request,
        (timeoutMs) => createOrAdopt(e2b, { template, offline, timeoutMs }, request),
        (error) => e2b.statusOf(error) === 400,
      ).catch((error: unknown) => {
        const fault = refusedCreate("E2B", error, e2b.statusOf(error));
        // Too many sandboxes, or too many new ones in a second: either way the runner waits its turn.
        throw e2b.statusOf(error) === 429
          ? new Fault(fault.message, { code: fault.code, kind: "account-full" })
          : fault;
      });
      return cloudInstance(
        cloudSandboxOf(e2b, sandbox),
        { env: sandboxEnv(env, request.environment), runtime },
        request,
      );
    },
    list: async () => (await service()).list(),
    snapshots: snapshotsThrough(service),
  };
}

/** Not abortable: a sandbox whose creation was cut short could appear after we had looked for it. */
async function createOrAdopt(
  e2b: E2bService,
  { template, offline, timeoutMs }: { template: string; offline: boolean; timeoutMs: number },
  { token, owner, keepable = false, snapshot }: CreateRequest,
): Promise<Sandbox> {
  const metadata = {
    [METADATA.tool]: "niceeval",
    [METADATA.owner]: owner,
    [METADATA.token]: token,
    [METADATA.keepable]: String(keepable),
  };
  const source = snapshot === undefined ? template : snapshotName(snapshot);
  // A request with another lifetime is another request, and must not get the first one's refusal.
  const options = {
    ...NO_SDK_RETRIES,
    timeoutMs,
    metadata,
    idempotencyKey: `${token}-${timeoutMs}`,
    allowInternetAccess: !offline,
  };
  try {
    return await e2b.sdk.Sandbox.create(source, options);
  } catch (error) {
    const status = e2b.statusOf(error);
    if (status === 429 || !isTransientStatus(status)) throw error;
    const [made] = await e2b.find({ [METADATA.token]: token }).catch(() => []);
    if (!made) throw error;
    return e2b.reconnect(made.sandboxId, timeoutMs);
  }
}

function cloudSandboxOf(e2b: E2bService, sandbox: Sandbox): CloudSandbox {
  const id = sandbox.sandboxId;
  return {
    ...e2b.remoteOf(sandbox),
    id,
    destroy: () => e2b.kill(id),
    keep: () => e2b.suspend(id),
    async snapshot(key) {
      // Without memory, where processes hold secrets. A second snapshot of one name replaces the first.
      await e2b.retried(() =>
        sandbox.createSnapshot({ ...NO_SDK_RETRIES, name: snapshotName(key), mode: "filesystem" }),
      );
    },
  };
}
