// Node runs these hooks on a thread of their own. They make TypeScript importable, and report who imports what.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { createRequire, type InitializeHook, type LoadHook, type ResolveHook } from "node:module";
import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { MessagePort } from "node:worker_threads";
import type { Loader } from "esbuild";
import { createPathsMatcher, getTsconfig } from "get-tsconfig";
import { evalFiles, experimentFiles } from "./discover.ts";

const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".tsx": "tsx",
  ".jsx": "jsx",
  ".json": "json",
};
const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".json"];

interface Tsconfig {
  raw?: string;
  pathsFor?: ((specifier: string) => string[]) | null;
}

let imports: MessagePort | undefined;
let tsconfig: Tsconfig | undefined;
let esbuild: typeof import("esbuild") | undefined;
const compiledAhead = new Map<string, { text: string; code: Promise<string> }>();

export const initialize: InitializeHook<MessagePort> = (port) => {
  imports = port;
  setImmediate(compileAhead);
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  // Users' code must get the running copy of the package, or it would not share its state.
  if (/^niceeval(\/|$)/.test(specifier)) return next(specifier, { ...context, parentURL: import.meta.url });
  const { parentURL = "" } = context;
  const found = isSource(parentURL) ? findAsTypeScriptDoes(specifier, parentURL) : undefined;
  const resolved = await next(found ?? specifier, context);
  if (isSource(resolved.url)) imports?.postMessage([parentURL, resolved.url]);
  return resolved;
};

export const load: LoadHook = async (url, context, next) => {
  const path = url.startsWith("file:") ? fileURLToPath(url) : "";
  const loader = extname(path) === ".json" && context.importAttributes.type ? undefined : LOADERS[extname(path)];
  if (!loader) return next(url, context);
  const text = readFileSync(path, "utf8");
  const ahead = compiledAhead.get(path);
  compiledAhead.delete(path);
  // A file that loaded earlier may have written this one.
  const source = await (ahead?.text === text ? ahead.code : compile(path, text));
  return { format: isModule(path) ? "module" : "commonjs", source, shortCircuit: true };
};

/** Node asks for one file at a time, and the compiler is much quicker when it is given all at once. */
function compileAhead(): void {
  try {
    for (const file of [...evalFiles(), ...experimentFiles()]) {
      const [path, text] = [realpathSync(file), readFileSync(file, "utf8")];
      const code = compile(path, text);
      code.catch(() => {});
      compiledAhead.set(path, { text, code });
    }
  } catch {
    // What is wrong with a file is told when it is loaded.
  }
}

async function compile(path: string, text: string): Promise<string> {
  const loader = LOADERS[extname(path)];
  const { code } = await compiler().transform(text, {
    loader,
    sourcefile: path,
    format: isModule(path) ? "esm" : "cjs",
    platform: "node",
    target: `node${process.versions.node}`,
    sourcemap: loader === "json" ? false : "inline",
    sourcesContent: false,
    tsconfigRaw: readTsconfig().raw,
  });
  return code;
}

/** Even in the CommonJS project that `npm init -y` makes, where top-level await would otherwise not work. */
function isModule(path: string): boolean {
  return extname(path) !== ".cts";
}

function isSource(url: string): boolean {
  return (
    url.startsWith("file:") && !url.includes("/node_modules/") && !url.startsWith(new URL(".", import.meta.url).href)
  );
}

/** Through `require`, which does not pass through these hooks and starts faster. */
function compiler(): typeof import("esbuild") {
  const loaded: typeof import("esbuild") = esbuild ?? createRequire(import.meta.url)("esbuild");
  return (esbuild = loaded);
}

function readTsconfig(): Tsconfig {
  if (tsconfig) return tsconfig;
  const found = getTsconfig();
  return (tsconfig = found ? { raw: JSON.stringify(found.config), pathsFor: createPathsMatcher(found) } : {});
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
