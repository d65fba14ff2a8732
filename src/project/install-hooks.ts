import Module, {
  register,
  type LoadFnOutput,
  type LoadHookContext,
  type ResolveFnOutput,
  type ResolveHookContext,
} from "node:module";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { unowned } from "./code-owner.ts";
import { compileNow, type Compiled } from "./compile.ts";
import { isSource, readModule, redirected, loadEventOf, type ModuleEvent } from "./module-rules.ts";

/** From Node 24, `module.register` is deprecated in favour of hooks that run in the same thread. */
export const HAS_HOOKS_THREAD = parseInt(process.versions.node) < 24;

export interface Hooks {
  /** Gives the hooks files that are compiled already. */
  offer(compiled: Compiled[]): void;
  /** The imports and loads since the last call. */
  drain(): ModuleEvent[];
}

/** Makes TypeScript importable. */
export function installHooks(): Hooks {
  process.setSourceMapsEnabled(true);
  return HAS_HOOKS_THREAD ? onTheirOwnThread() : inThisThread();
}

function onTheirOwnThread(): Hooks {
  const { port1, port2 } = new MessageChannel();
  register("./module-hooks.js", import.meta.url, { data: port2, transferList: [port2] });
  return {
    offer: (compiled) => port1.postMessage(compiled),
    drain() {
      const events: ModuleEvent[] = [];
      for (let next; (next = receiveMessageOnPort(port1));) events.push(next.message);
      return events;
    },
  };
}

type Next<Context, Output> = (target: string, context: Context) => Output;

/** These hooks are also called for `require`, which is left to Node as on the other route. */
const isRequire = ({ conditions }: { conditions?: Iterable<string> }): boolean =>
  ![...(conditions ?? [])].includes("import");

function inThisThread(): Hooks {
  const events: ModuleEvent[] = [];
  let compiledAhead = new Map<string, Compiled>();

  function resolve(
    specifier: string,
    context: ResolveHookContext,
    next: Next<ResolveHookContext, ResolveFnOutput>,
  ): ResolveFnOutput {
    if (isRequire(context)) return next(specifier, context);
    const resolved = unowned(() => next(...redirected(specifier, context)));
    if (isSource(resolved.url)) events.push({ importer: context.parentURL ?? "", imported: resolved.url });
    return resolved;
  }

  function load(url: string, context: LoadHookContext, next: Next<LoadHookContext, LoadFnOutput>): LoadFnOutput {
    if (isRequire(context)) return next(url, context);
    return unowned(() => {
      const file = readModule(url, context);
      const ahead = file && compiledAhead.get(file.path);
      const source = !file?.needsCompiling
        ? file?.text
        : ahead?.text === file.text
          ? ahead.code
          : compileNow(file.path, file.text);
      if (file) events.push(loadEventOf(file, source));
      return file?.format ? { format: file.format, source, shortCircuit: true } : next(url, context);
    });
  }

  // The types are those of Node 20, which lacks it.
  Reflect.get(Module, "registerHooks")({ resolve, load });
  return {
    offer: (compiled) => void (compiledAhead = new Map(compiled.map((file) => [file.path, file]))),
    drain: () => events.splice(0),
  };
}
