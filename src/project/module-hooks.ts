// Node runs these hooks on a thread of their own. They make TypeScript importable, and report who imports what.
import { existsSync, readFileSync, statSync } from "node:fs";
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { receiveMessageOnPort, type MessagePort } from "node:worker_threads";
import { compile, isModule, LOADERS, type Compiled } from "./compile.ts";
import { readTsconfig } from "./tsconfig.ts";

const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".json"];

/** Imports go out through it, and files that were compiled ahead come in. */
let port: MessagePort | undefined;
const compiledAhead = new Map<string, Compiled>();

export const initialize: InitializeHook<MessagePort> = (given) => {
  port = given;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  // Users' code must get the running copy of the package, or it would not share its state.
  if (/^niceeval(\/|$)/.test(specifier)) return next(specifier, { ...context, parentURL: import.meta.url });
  const { parentURL = "" } = context;
  const found = isSource(parentURL) ? findAsTypeScriptDoes(specifier, parentURL) : undefined;
  const resolved = await next(found ?? specifier, context);
  if (isSource(resolved.url)) port?.postMessage([parentURL, resolved.url]);
  return resolved;
};

export const load: LoadHook = async (url, context, next) => {
  const path = url.startsWith("file:") ? fileURLToPath(url) : "";
  const loader = extname(path) === ".json" && context.importAttributes.type ? undefined : LOADERS[extname(path)];
  if (!loader) return next(url, context);
  const text = readFileSync(path, "utf8");
  const ahead = takeCompiled(path);
  // A file that loaded earlier may have written this one.
  const source = ahead?.text === text ? ahead.code : await compile(path, text);
  return { format: isModule(path) ? "module" : "commonjs", source, shortCircuit: true };
};

function takeCompiled(path: string): Compiled | undefined {
  const arrived: Compiled[] = (port && receiveMessageOnPort(port)?.message) ?? [];
  for (const file of arrived) compiledAhead.set(file.path, file);
  const compiled = compiledAhead.get(path);
  compiledAhead.delete(path);
  return compiled;
}

function isSource(url: string): boolean {
  return (
    url.startsWith("file:") && !url.includes("/node_modules/") && !url.startsWith(new URL(".", import.meta.url).href)
  );
}

/** Allows `paths`, a missing extension, a folder's index, and `.js` for `.ts`. Undefined leaves the specifier to Node. */
function findAsTypeScriptDoes(specifier: string, parentURL: string): string | undefined {
  if (/^[a-z]+:|.[?#]/.test(specifier)) return undefined;
  const bases = /^\.{0,2}(\/|$)/.test(specifier)
    ? [fileURLToPath(new URL(specifier, parentURL))]
    : (readTsconfig().pathsFor?.(specifier) ?? []);
  const file = bases.flatMap(candidatesFor).find(isFile);
  return file && pathToFileURL(file).href;
}

function candidatesFor(base: string): string[] {
  const sources = /\.[cm]?jsx?$/.test(base) ? [base.replace(/js(x?)$/, "ts$1"), base.replace(/js$/, "tsx")] : [];
  return [
    ...sources,
    base,
    ...[base, `${base}/index`].flatMap((stem) => EXTENSIONS.map((extension) => stem + extension)),
  ];
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
