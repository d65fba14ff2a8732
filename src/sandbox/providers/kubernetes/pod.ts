import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod, V1PodSpec, V1SecurityContext } from "@kubernetes/client-node";
import { orAbort } from "../../abort.ts";
import { createFailed } from "../../faults.ts";
import { outOfMemory } from "../../memory.ts";
import type { CreateRequest } from "../../provider.ts";
import { KEPT_SECONDS } from "../cloud.ts";
import { lifetimeSeconds, withoutUnset } from "../settings.ts";
import type { KubernetesSandboxOptions } from "../types.ts";
import { type Cluster, CONTAINER, LABEL, type PodName } from "./cluster.ts";

export type PodSettings = Omit<KubernetesSandboxOptions, "env" | "namespace"> & { image: string };

/** The first process only reaps orphans, until it is told to end the pod. */
const IDLE = ["/bin/sh", "-c", "trap exit TERM; while :; do sleep 3600 & wait $!; done"];

const HOME = "/home/sandbox";
const START_LIMIT_MS = 5 * 60_000;
const WILL_NOT_START = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainer|RunContainer)/;

export function podFor(name: string, settings: PodSettings, request: CreateRequest): V1Pod {
  const { image, imagePullPolicy, imagePullSecrets, nodeSelector, runtimeClassName, cpus, memoryMb, gpus } = settings;
  const quantities = {
    cpu: cpus && `${Math.ceil(cpus * 1000)}m`,
    memory: memoryMb && `${Math.ceil(memoryMb)}Mi`,
    "nvidia.com/gpu": gpus ? `${gpus}` : undefined,
  };
  const limits = Object.fromEntries(Object.entries(withoutUnset(quantities)).map(([key, value]) => [key, `${value}`]));
  const { container, volumes } = identityOf(settings.runAsUser);
  const spec: V1PodSpec = {
    restartPolicy: "Never",
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 0,
    // A deadline cannot be raised later.
    activeDeadlineSeconds: Math.min(
      lifetimeSeconds(request.timeoutMs) + (request.keepable ? KEPT_SECONDS : 0),
      2 ** 31 - 1,
    ),
    imagePullSecrets: imagePullSecrets?.map((secret) => ({ name: secret })),
    nodeSelector,
    runtimeClassName,
    volumes,
    containers: [
      { name: CONTAINER, image, imagePullPolicy, command: IDLE, resources: { requests: limits, limits }, ...container },
    ],
  };
  const annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  return { metadata: { name, labels: { [LABEL.owner]: request.owner }, annotations }, spec };
}

/** By default the channel is root's, so that the agent cannot end it. With `runAsUser` the pod has no root at all. */
function identityOf(uid: number | undefined): {
  container: Partial<V1PodSpec["containers"][number]>;
  volumes?: V1PodSpec["volumes"];
} {
  if (uid === undefined) return { container: { securityContext: { runAsUser: 0, runAsGroup: 0 } } };
  const securityContext: V1SecurityContext = {
    runAsUser: uid,
    runAsGroup: uid,
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  const env = [
    { name: "HOME", value: HOME },
    { name: "npm_config_prefix", value: `${HOME}/.npm-global` },
  ];
  const volumeMounts = [{ name: "home", mountPath: HOME }];
  return { container: { securityContext, env, volumeMounts }, volumes: [{ name: "home", emptyDir: {} }] };
}

/** A cluster accepts a pod that can never start, and tells why only in its status. */
export async function untilRunning(cluster: Cluster, name: PodName, request: CreateRequest): Promise<void> {
  let waitingFor = "the cluster gave no reason";
  const settled = new AbortController();
  const outcome = new Promise<void>((resolve, reject) => {
    const onChange = (pod?: V1Pod): void => {
      const { phase, containerStatuses: [container] = [] } = pod?.status ?? {};
      if (container?.state?.running) return resolve();
      const reason = pod ? stateOf(pod) : "it was deleted";
      if (!pod || phase === "Failed" || phase === "Succeeded" || WILL_NOT_START.test(reason ?? "")) {
        return reject(
          createFailed(`the pod cannot start: ${reason}`, { retryable: /toomanyrequests/.test(reason ?? "") }),
        );
      }
      if (reason && reason !== waitingFor) request.feedback.progress({ message: `waiting for the pod: ${reason}` });
      waitingFor = reason ?? waitingFor;
    };
    const keepWatching = async (): Promise<void> => {
      while (!settled.signal.aborted) {
        await cluster.watch(name, onChange, settled.signal);
        await sleep(500, undefined, { signal: settled.signal });
      }
    };
    keepWatching().catch(reject);
  });
  // A cluster that scales may find room yet. But the reason must be told before the attempt times out.
  const limitMs = Math.min(START_LIMIT_MS, 0.8 * request.timeoutMs);
  const overdue = sleep(limitMs, undefined, { signal: settled.signal }).then(() => {
    throw createFailed(`the pod did not start in ${Math.round(limitMs / 1000)} s: ${waitingFor}`);
  });
  await orAbort(Promise.race([outcome, overdue]), request.signal).finally(() => settled.abort());
}

/** Why a pod is not running, if the cluster has said. */
export function stateOf({ status = {}, spec }: V1Pod): string | undefined {
  const { waiting, terminated } = status.containerStatuses?.[0]?.state ?? {};
  if (terminated?.reason === "OOMKilled") {
    const limit = spec?.containers[0]?.resources?.limits?.memory;
    return `${outOfMemory(undefined)}${limit ? ` (its limit is ${limit})` : ""}`;
  }
  const unscheduled = status.conditions?.find((each) => each.type === "PodScheduled" && each.status === "False");
  const told = [status, terminated, waiting, unscheduled].find((each) => each?.reason);
  return told && [told.reason, told.message].filter(Boolean).join(": ");
}
