import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";

const USUAL_CONFIG = "niceeval.config.ts";

/** Where the user typed the command. Paths on the command line start here. */
export const typedIn = process.cwd();

/**
 * Moves to the project's root, before the worker starts there. Returns the config's path from it, if `--config` names one.
 * The command line is not parsed yet, and a wrong `--config` is refused when it is.
 */
export function enterProject(argv: string[]): string | undefined {
  const at = argv.findLastIndex((word) => word === "--config" || word.startsWith("--config="));
  const named = at < 0 ? undefined : argv[at]?.slice("--config=".length) || argv[at + 1];
  if (argv[0] === "init" || (named && !existsSync(named))) return undefined;
  const config = named && resolve(named);
  // A job that only merges or shows results has no config.
  const marks = config ? [USUAL_CONFIG, "evals"] : [USUAL_CONFIG, ".niceeval/"];
  const start = config ? dirname(config) : typedIn;
  process.chdir(nearestWith(marks, start) ?? start);
  return config && relative(process.cwd(), config);
}

function nearestWith(marks: string[], folder: string): string | undefined {
  if (marks.some((mark) => existsSync(join(folder, mark)))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(marks, dirname(folder));
}
