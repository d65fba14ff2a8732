import { UsageError } from "../../core/errors.ts";
import { makeSpec, type SandboxSpec } from "../spec.ts";
import { callable, checkOptions, oneOf, positive, text, variables } from "./options.ts";
import type { CustomSandboxOptions, DockerSandboxOptions, LocalSandboxOptions } from "./types.ts";

export type LocalSandboxSpec = LocalSandboxOptions & SandboxSpec & { readonly provider: "local" };
export type DockerSandboxSpec = DockerSandboxOptions & SandboxSpec & { readonly provider: "docker" };
export type CustomSandboxSpec = CustomSandboxOptions & SandboxSpec;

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
    runtime: oneOf("node20", "node24"),
    dockerfile: text,
    cpus: positive,
    memoryMb: positive,
    network: oneOf("none", "default"),
    env: variables,
  });
  if (options.image && options.dockerfile) throw new UsageError("dockerSandbox() takes image or dockerfile, not both");
  return makeSpec({ ...options, provider: "docker" as const }, async () =>
    (await import("./docker/index.ts")).dockerProvider(options),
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
