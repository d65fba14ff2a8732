// For `module.register`, which runs these on a thread of their own.
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { receiveMessageOnPort, type MessagePort } from "node:worker_threads";
import { compile, type Compiled } from "./compile.ts";
import { isSource, readModule, redirected, loadEventOf, type ModuleEvent } from "./module-rules.ts";

/** Events go out through it, and files that were compiled ahead come in. */
let port: MessagePort | undefined;
const compiledAhead = new Map<string, Compiled>();

const tell = (event: ModuleEvent): void => port?.postMessage(event);

export const initialize: InitializeHook<MessagePort> = (given) => {
  port = given;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await next(...redirected(specifier, context));
  if (isSource(resolved.url)) tell({ importer: context.parentURL ?? "", imported: resolved.url });
  return resolved;
};

export const load: LoadHook = async (url, context, next) => {
  const file = readModule(url, context);
  const source = file?.needsCompiling
    ? (takeCompiled(file.path, file.text) ?? (await compile(file.path, file.text)))
    : file?.text;
  if (file) tell(loadEventOf(file, source));
  return file?.format ? { format: file.format, source, shortCircuit: true } : next(url, context);
};

/** A file that loaded earlier may have written this one, so the text must still be the same. */
function takeCompiled(path: string, text: string): string | undefined {
  const arrived: Compiled[] = (port && receiveMessageOnPort(port)?.message) ?? [];
  for (const file of arrived) compiledAhead.set(file.path, file);
  const compiled = compiledAhead.get(path);
  compiledAhead.delete(path);
  return compiled?.text === text ? compiled.code : undefined;
}
