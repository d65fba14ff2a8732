import { makeSpec, type SandboxSpec } from "../spec.ts";
import type { LocalSandboxOptions } from "./local/index.ts";
import { checkOptions, oneOf, variables } from "./options.ts";

export type LocalSandboxSpec = LocalSandboxOptions & SandboxSpec & { readonly provider: "local" };

/** A fresh temporary workspace and HOME on this machine, isolated by bubblewrap where that works. */
export function localSandbox(options: LocalSandboxOptions = {}): LocalSandboxSpec {
  checkOptions("localSandbox", options, { isolation: oneOf("auto", "bubblewrap", "none"), env: variables });
  return makeSpec({ ...options, provider: "local" as const }, async () =>
    (await import("./local/index.ts")).localProvider(options),
  );
}
