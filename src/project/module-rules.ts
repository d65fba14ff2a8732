// What both routes of module hooks do: Node 20 runs hooks on a thread of their own, and later versions in this one.
import { existsSync, readFileSync, statSync } from "node:fs";
import type { LoadHookContext } from "node:module";
import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { isModule, LOADERS } from "./compile.ts";
import { readTsconfig } from "./tsconfig.ts";

const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".json"];

/** What the hooks have seen. `code` is the JavaScript that runs, or the text of a JSON file. */
export type ModuleEvent = { importer: string; imported: string } | { loaded: string; code: string };

/** The arguments for Node's own resolver. */
export function redirected<Context extends { parentURL?: string }>(
  specifier: string,
  context: Context,
): [string, Context] {
  // Users' code must get the running copy of the package, or it would not share its state.
  if (/^niceeval(\/|$)/.test(specifier)) return [specifier, { ...context, parentURL: import.meta.url }];
  const { parentURL = "" } = context;
  return [(isSource(parentURL) && findAsTypeScriptDoes(specifier, parentURL)) || specifier, context];
}

export interface ModuleFile {
  path: string;
  text: string;
  needsCompiling: boolean;
  /** Present when it is not left to Node. */
  format?: "module" | "commonjs";
}

/** Undefined for a module that is neither the project's nor in need of compiling. */
export function readModule(url: string, { importAttributes, format: byNode }: LoadHookContext): ModuleFile | undefined {
  const path = url.startsWith("file:") ? fileURLToPath(url) : "";
  const needsCompiling = Object.hasOwn(LOADERS, extname(path)) && !importAttributes?.type;
  if (!needsCompiling && !isSource(url)) return undefined;
  const text = readFileSync(path, "utf8");
  if (needsCompiling) return { path, text, needsCompiling, format: isModule(path) ? "module" : "commonjs" };
  const isMislabelled = byNode === "commonjs" && extname(path) === ".js" && !parsesAsCommonJs(text);
  return { path, text, needsCompiling, format: isMislabelled ? "module" : undefined };
}

/** Node detects module syntax in a `.js` file only where package.json has no `type`, so we do it for the rest. */
function parsesAsCommonJs(text: string): boolean {
  try {
    return Boolean(compileFunction(text));
  } catch {
    return false;
  }
}

export function loadEventOf({ path, text }: ModuleFile, compiled = text): ModuleEvent {
  return { loaded: path, code: extname(path) === ".json" ? text : compiled };
}

export function isSource(url: string): boolean {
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
