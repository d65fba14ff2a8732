import { fileURLToPath } from "node:url";
import { once } from "../core/collections.ts";
import type { Cleanup, Feedback } from "../core/feedback.ts";
import { userFrames } from "../core/location.ts";
import type { Provider } from "./provider.ts";
import type { Sandbox } from "./sandbox.ts";

export type SandboxRuntime = "node20" | "node24";

export interface SandboxHookContext extends Feedback {
  experimentId?: string;
  signal: AbortSignal;
}

export type SandboxHook = (sandbox: Sandbox, ctx: SandboxHookContext) => void | Cleanup | Promise<void | Cleanup>;

export type PrepareHook = (sandbox: Sandbox, ctx: SandboxHookContext) => unknown;

/** Says where attempts run. Each method returns a new spec, and leaves this one as it is. */
export interface SandboxSpec {
  readonly provider: string;
  readonly prepareHooks: readonly PrepareHook[];
  readonly setupHooks: readonly SandboxHook[];
  readonly teardownHooks: readonly SandboxHook[];
  /** Slow setup. It runs once, and every attempt starts from a snapshot of the outcome. */
  prepare(hook: PrepareHook): this;
  /** Runs in each attempt, before changes are tracked. */
  setup(hook: SandboxHook): this;
  teardown(hook: SandboxHook): this;
}

export type SandboxOption = SandboxSpec;

export type SandboxProvider = SandboxSpec["provider"];

type Hooks = Pick<SandboxSpec, "prepareHooks" | "setupHooks" | "teardownHooks">;

const NO_HOOKS: Hooks = { prepareHooks: [], setupHooks: [], teardownHooks: [] };

const loaders = new WeakMap<object, () => Promise<Provider>>();

/** One call of `prepare`. */
export interface PrepareCall {
  /** The user's files that were on the call stack. */
  files: string[];
  /** Counts the calls from those files. Two hooks from one factory have the same source, and differ only in this. */
  ordinal: number;
}

const calls = new WeakMap<PrepareHook, PrepareCall[]>();
const callsSoFar = new Map<string, number>();

function noteCall(hook: PrepareHook): PrepareHook {
  const files = [...new Set(userFrames(100).map((frame) => fileURLToPath(frame.getFileName() ?? "")))];
  const ordinal = callsSoFar.get(String(files)) ?? 0;
  callsSoFar.set(String(files), ordinal + 1);
  calls.set(hook, [...callsOf(hook), { files, ordinal }]);
  return hook;
}

export function callsOf(hook: PrepareHook): PrepareCall[] {
  return calls.get(hook) ?? [];
}

/** `load` imports the provider, so that its SDK costs nothing until an attempt needs it. */
export function makeSpec<Options extends { provider: string }>(
  options: Options,
  load: () => Promise<Provider>,
): Options & SandboxSpec {
  const loadOnce = once(load);
  const withHooks = (hooks: Hooks): Options & SandboxSpec => {
    const spec = {
      ...options,
      ...hooks,
      prepare: (hook: PrepareHook) => withHooks({ ...hooks, prepareHooks: [...hooks.prepareHooks, noteCall(hook)] }),
      setup: (hook: SandboxHook) => withHooks({ ...hooks, setupHooks: [...hooks.setupHooks, hook] }),
      teardown: (hook: SandboxHook) => withHooks({ ...hooks, teardownHooks: [...hooks.teardownHooks, hook] }),
    };
    loaders.set(spec, loadOnce);
    return spec;
  };
  return withHooks(NO_HOOKS);
}

export function isSandboxSpec(value: unknown): value is SandboxSpec {
  return typeof value === "object" && value !== null && loaders.has(value);
}

export function providerOf(spec: SandboxSpec): Promise<Provider> {
  const load = loaders.get(spec);
  if (!load) throw new TypeError("not a sandbox spec: make one with a factory from niceeval/sandbox");
  return load();
}
