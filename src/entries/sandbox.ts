export type { SandboxHandle } from "../authoring/context-types.ts";
export { createCheckpoint, restoreCheckpoint } from "../sandbox/checkpoint.ts";
export {
  defineSandbox,
  deltaSandbox,
  dockerSandbox,
  e2bSandbox,
  kubernetesSandbox,
  localSandbox,
  vercelSandbox,
} from "../sandbox/providers/factories.ts";
export type {
  CustomSandboxSpec,
  DeltaSandboxSpec,
  DockerSandboxSpec,
  E2BSandboxSpec,
  KubernetesSandboxSpec,
  LocalSandboxSpec,
  VercelSandboxSpec,
} from "../sandbox/providers/factories.ts";
export type {
  CommandOptions,
  CommandResult,
  ReadSourceFilesOptions,
  Sandbox,
  SandboxFile,
  SourceFile,
  SourceFiles,
} from "../sandbox/sandbox.ts";
export type {
  SandboxHook,
  SandboxHookContext,
  SandboxOption,
  SandboxProvider,
  SandboxRuntime,
  SandboxSpec,
} from "../sandbox/spec.ts";

// The types that those above are made of.
export type { Files } from "../sandbox/checkpoint.ts";
export type { Environment } from "../sandbox/provider.ts";
export type {
  CustomSandbox,
  CustomSandboxOptions,
  DeltaSandboxOptions,
  DockerSandboxOptions,
  E2BSandboxOptions,
  KubernetesSandboxOptions,
  LocalSandboxOptions,
  VercelSandboxOptions,
} from "../sandbox/providers/types.ts";
export type { PrepareHook } from "../sandbox/spec.ts";
