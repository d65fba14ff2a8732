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
