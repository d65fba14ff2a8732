import { once } from "../../../core/collections.ts";
import { Fault, messageOf, UsageError } from "../../../core/errors.ts";
import { shortHash } from "../../../core/hash.ts";
import { refusedCreate } from "../../faults.ts";
import type { CreateRequest, Environment, Instance, Provider } from "../../provider.ts";
import { DEFAULT_PLACE, envIdentity, keysBeyond, sandboxEnv, withoutUnset } from "../settings.ts";
import type { KubernetesSandboxOptions } from "../types.ts";
import { namespacesUsed } from "./access.ts";
import { type Cluster, connect, type PodName, reasonOf, statusOf } from "./cluster.ts";
import { instanceOf, type Place } from "./instance.ts";
import { podFor, type PodSettings, untilRunning } from "./pod.ts";

export function kubernetesProvider({ env, namespace: chosen, ...options }: KubernetesSandboxOptions): Provider {
  const { image = "node:24-slim", runAsUser } = options;
  const service = once(async () => {
    const cluster = await connect();
    return { cluster, namespace: chosen ?? cluster.defaultNamespace };
  });
  const settingsOf = (environment: Environment = {}): PodSettings => ({
    ...options,
    image: environment.image ?? image,
    cpus: environment.cpus ?? options.cpus,
    memoryMb: environment.memoryMb ?? options.memoryMb,
    gpus: environment.gpus ?? options.gpus,
  });
  const publicConfig = (environment?: Environment): Record<string, string | number> => {
    const { image: used, cpus, memoryMb, gpus, runtimeClassName } = settingsOf(environment);
    return withoutUnset({ image: used, cpus, memoryMb, gpus, runtimeClassName, runAsUser });
  };
  const placeOf = (environment: Environment = {}): Place => ({
    user: runAsUser === undefined ? (environment.user ?? (environment.image ? "0" : DEFAULT_PLACE.user)) : undefined,
    workdir: environment.workdir ?? DEFAULT_PLACE.workdir,
    prefersImageWorkdir: runAsUser === undefined && Boolean(environment.image) && !environment.workdir,
    memoryMb: settingsOf(environment).memoryMb,
    env: sandboxEnv(env, environment),
  });
  const needingRoot: (keyof Environment)[] = runAsUser === undefined ? ["user", "workdir"] : [];
  return {
    name: "kubernetes",
    concurrency: 10,
    createConcurrency: 10,
    publicConfig: () => publicConfig(),
    identity: async (environment) => ({
      provider: "kubernetes",
      ...publicConfig(environment),
      ...withoutUnset({ user: environment?.user, workdir: environment?.workdir }),
      env: envIdentity(env, environment),
    }),
    preflight: () => service().then(({ cluster, namespace }) => checkNamespace(cluster, namespace)),
    unsupported: (environment) => keysBeyond(environment, ["env", "image", "cpus", "memoryMb", "gpus", ...needingRoot]),
    async create(request) {
      const { cluster, namespace } = await service();
      const pod = { namespace, name: `niceeval-${shortHash(request.token)}` };
      return start(cluster, pod, settingsOf(request.environment), placeOf(request.environment), request);
    },
    list: () => service().then(({ cluster, namespace }) => cluster.list(namespace)),
  };
}

async function checkNamespace(cluster: Cluster, namespace: string): Promise<string[]> {
  const { server } = cluster;
  await cluster.list(namespace).catch((error: unknown) => {
    throw new UsageError(
      `cannot list the pods of the namespace ${namespace} at ${server}: ${messageOf(error)}`,
      statusOf(error) === 403
        ? "docs/cloud.md gives the role that is needed."
        : "Check KUBECONFIG and its current context.",
    );
  });
  try {
    namespacesUsed().write(`${server} ${namespace}`, { server, namespace });
    return [];
  } catch (error) {
    return [`\`sandbox prune\` will not look in the namespace ${namespace}: ${messageOf(error)}`];
  }
}

async function start(
  cluster: Cluster,
  pod: PodName,
  settings: PodSettings,
  place: Place,
  request: CreateRequest,
): Promise<Instance> {
  try {
    await cluster.create(pod.namespace, podFor(pod.name, settings, request));
    await untilRunning(cluster, pod, request);
    return await instanceOf(cluster, pod, place, request.signal);
  } catch (error) {
    // If the cluster cannot be reached, a retry meets the same name, and `sandbox prune` finds the label.
    await cluster.delete(pod).catch(() => {});
    request.signal.throwIfAborted();
    if (error instanceof Fault) throw error;
    const reason = reasonOf(error);
    // A quota frees up as other attempts end.
    const status = reason.includes("exceeded quota") ? 429 : statusOf(error);
    throw refusedCreate("Kubernetes", new Error(reason, { cause: error }), status);
  }
}
