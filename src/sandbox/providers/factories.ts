import { UsageError } from "../../core/errors.ts";
import { makeSpec, type SandboxSpec } from "../spec.ts";
import { network as networkOrAllowList, platform } from "../environment.ts";
import { boolean, callable, oneOf, positive, text, texts, variables, whole } from "../../core/rules.ts";
import { checkOptions } from "./options.ts";
import type {
  CustomSandboxOptions,
  DeltaSandboxOptions,
  DockerSandboxOptions,
  E2BSandboxOptions,
  KubernetesSandboxOptions,
  LocalSandboxOptions,
  VercelSandboxOptions,
} from "./types.ts";

export type LocalSandboxSpec = LocalSandboxOptions & SandboxSpec & { readonly provider: "local" };
export type DockerSandboxSpec = DockerSandboxOptions & SandboxSpec & { readonly provider: "docker" };
export type E2BSandboxSpec = E2BSandboxOptions & SandboxSpec & { readonly provider: "e2b" };
export type VercelSandboxSpec = VercelSandboxOptions & SandboxSpec & { readonly provider: "vercel" };
export type DeltaSandboxSpec = DeltaSandboxOptions & SandboxSpec & { readonly provider: "delta" };
export type KubernetesSandboxSpec = KubernetesSandboxOptions & SandboxSpec & { readonly provider: "kubernetes" };
export type CustomSandboxSpec = CustomSandboxOptions & SandboxSpec;

const runtime = oneOf("node20", "node24");
const network = oneOf("none", "default");
const size = { cpus: positive, memoryMb: positive };

/** A fresh temporary workspace and HOME on this machine, isolated by bubblewrap where that works. */
export function localSandbox(options: LocalSandboxOptions = {}): LocalSandboxSpec {
  checkOptions("localSandbox", options, { isolation: oneOf("auto", "bubblewrap", "none"), env: variables });
  return makeSpec({ ...options, provider: "local" as const }, async () =>
    (await import("./local/index.ts")).localProvider(options),
  );
}

/** A container for each attempt, in which commands run as a user other than root. */
export function dockerSandbox(options: DockerSandboxOptions = {}): DockerSandboxSpec {
  checkOptions("dockerSandbox", options, {
    image: text,
    runtime,
    dockerfile: text,
    buildArgs: variables,
    compose: text,
    service: text,
    allowHostAccess: boolean,
    platform,
    ...size,
    network: networkOrAllowList,
    env: variables,
  });
  if (options.image && options.dockerfile) throw new UsageError("dockerSandbox() takes image or dockerfile, not both");
  if (options.buildArgs && !options.dockerfile) throw new UsageError("dockerSandbox(): buildArgs needs a dockerfile");
  if (options.service && !options.compose) throw new UsageError("dockerSandbox(): service needs a compose file");
  return makeSpec({ ...options, provider: "docker" as const }, async () =>
    (await import("./docker/index.ts")).dockerProvider(options),
  );
}

/** A sandbox at E2B for each attempt. It needs the package `e2b`, Node 22.19 or later, and `E2B_API_KEY`. */
export function e2bSandbox(options: E2BSandboxOptions = {}): E2BSandboxSpec {
  checkOptions("e2bSandbox", options, { template: text, runtime, network, env: variables });
  return makeSpec({ ...options, provider: "e2b" as const }, async () =>
    (await import("./e2b/index.ts")).e2bProvider(options),
  );
}

/**
 * A sandbox at Vercel for each attempt. It needs the package `@vercel/sandbox`, Node 22.19 or later, and
 * `VERCEL_API_TOKEN`, `VERCEL_TEAM_ID` and `VERCEL_PROJECT_ID`.
 */
export function vercelSandbox(options: VercelSandboxOptions = {}): VercelSandboxSpec {
  checkOptions("vercelSandbox", options, { image: text, snapshotId: text, runtime, ...size, network, env: variables });
  if (options.image && options.snapshotId) throw new UsageError("vercelSandbox() takes image or snapshotId, not both");
  return makeSpec({ ...options, provider: "vercel" as const }, async () =>
    (await import("./vercel/index.ts")).vercelProvider(options),
  );
}

/** A sandbox at Delta for each attempt, through the `delta-cli` on the PATH. */
export function deltaSandbox(options: DeltaSandboxOptions = {}): DeltaSandboxSpec {
  const gpu = { gpus: whole, gpuMemoryMb: positive, gpuType: text };
  checkOptions("deltaSandbox", options, { image: text, ...size, ...gpu, backend: text, env: variables });
  return makeSpec({ ...options, provider: "delta" as const }, async () =>
    (await import("./delta/index.ts")).deltaProvider(options),
  );
}

/** A pod for each attempt. It needs the package `@kubernetes/client-node`, Node 22.19 or later, and a kubeconfig. */
export function kubernetesSandbox(options: KubernetesSandboxOptions = {}): KubernetesSandboxSpec {
  checkOptions("kubernetesSandbox", options, {
    image: text,
    namespace: text,
    ...size,
    gpus: whole,
    imagePullPolicy: oneOf("Always", "IfNotPresent", "Never"),
    imagePullSecrets: texts,
    nodeSelector: variables,
    runtimeClassName: text,
    runAsUser: positive,
    env: variables,
  });
  return makeSpec({ ...options, provider: "kubernetes" as const }, async () =>
    (await import("./kubernetes/index.ts")).kubernetesProvider(options),
  );
}

/** A provider of your own. `niceeval sandbox test` checks it. */
export function defineSandbox(options: CustomSandboxOptions): CustomSandboxSpec {
  const rules = { name: text, create: callable, recommendedConcurrency: positive, publicConfig: callable };
  checkOptions("defineSandbox", options, rules, ["name", "create"]);
  return makeSpec({ ...options, provider: options.name }, async () =>
    (await import("./custom.ts")).customProvider(options),
  );
}
