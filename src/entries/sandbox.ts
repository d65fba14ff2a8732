export { createCheckpoint, restoreCheckpoint } from "../sandbox/checkpoint.ts";
export { localSandbox } from "../sandbox/providers/factories.ts";
export type { LocalSandboxSpec } from "../sandbox/providers/factories.ts";
export type {
  CommandOptions,
  CommandResult,
  ReadSourceFilesOptions,
  Sandbox,
  SandboxFile,
  SourceFile,
  SourceFiles,
} from "../sandbox/sandbox.ts";
export type { SandboxHook, SandboxHookContext, SandboxRuntime, SandboxSpec } from "../sandbox/spec.ts";
