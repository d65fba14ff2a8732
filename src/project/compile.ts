import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { extname } from "node:path";
import type { Loader, TransformOptions } from "esbuild";
import { configFile, filesFor, type Wanted } from "./discover.ts";
import { readTsconfig } from "./tsconfig.ts";

export const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".tsx": "tsx",
  ".jsx": "jsx",
  ".json": "json",
};

export interface Compiled {
  /** Absolute and real. */
  path: string;
  text: string;
  code: string;
}

let esbuild: typeof import("esbuild") | undefined;

function optionsFor(path: string): TransformOptions {
  const loader = LOADERS[extname(path)];
  return {
    loader,
    sourcefile: path,
    format: isModule(path) ? "esm" : "cjs",
    platform: "node",
    target: `node${process.versions.node}`,
    sourcemap: loader === "json" ? false : "inline",
    tsconfigRaw: readTsconfig().raw,
  };
}

export async function compile(path: string, text: string): Promise<string> {
  return (await compiler().transform(text, optionsFor(path))).code;
}

/** Slower, since it needs a thread of its own. */
export function compileNow(path: string, text: string): string {
  return compiler().transformSync(text, optionsFor(path)).code;
}

/**
 * The files that the command will load, compiled while the worker is still starting. Node would ask for them one at a
 * time, which is much slower. A broken file is left out: what is wrong with it is told when it is loaded.
 */
export async function compileAhead(wanted: Wanted = {}): Promise<Compiled[]> {
  const compileFile = async (file: string): Promise<Compiled> => {
    const [path, text] = [realpathSync(file), readFileSync(file, "utf8")];
    return { path, text, code: await compile(path, text) };
  };
  try {
    const { evals, experiments } = filesFor(wanted);
    const outcomes = await Promise.allSettled([configFile(), ...evals, ...experiments].map(compileFile));
    return outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  } catch {
    return [];
  } finally {
    void esbuild?.stop();
  }
}

/**
 * All but `.cts` compiles to an ES module, so that top-level await works in the CommonJS project that `npm init -y`
 * makes.
 */
export function isModule(path: string): boolean {
  return extname(path) !== ".cts";
}

/** Through `require`, which does not pass through the module hooks and starts faster. */
function compiler(): typeof import("esbuild") {
  const loaded: typeof import("esbuild") = esbuild ?? createRequire(import.meta.url)("esbuild");
  return (esbuild = loaded);
}
