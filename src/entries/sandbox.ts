export type { SandboxHandle } from "../authoring/context-types.ts";
export { createCheckpoint, restoreCheckpoint } from "../sandbox/checkpoint.ts";
export { defineSandbox, dockerSandbox, localSandbox } from "../sandbox/providers/factories.ts";
export type { CustomSandboxSpec, DockerSandboxSpec, LocalSandboxSpec } from "../sandbox/providers/factories.ts";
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
