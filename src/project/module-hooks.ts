// Node runs these hooks on a thread of their own.
import type { InitializeHook, ResolveHook } from "node:module";
import type { MessagePort } from "node:worker_threads";

let imports: MessagePort | undefined;

export const initialize: InitializeHook<MessagePort> = (port) => {
  imports = port;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  // Users' code must get the running copy of the package, or it would not share its state.
  if (/^niceeval(\/|$)/.test(specifier)) return next(specifier, { ...context, parentURL: import.meta.url });
  const resolved = await next(specifier, context);
  if (!resolved.url.startsWith("file:") || resolved.url.includes("/node_modules/")) return resolved;
  imports?.postMessage([context.parentURL, resolved.url]);
  // `npm init -y` makes a CommonJS project, where top-level await and default exports would not work.
  return /\.tsx?($|\?)/.test(resolved.url) ? { ...resolved, format: "module" } : resolved;
};
