// Paths on the command line start where it was typed, and an eval's or an experiment's path stands for what it defines.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Arguments } from "yargs";
import { UsageError } from "../core/errors.ts";
import { projectPath } from "../core/location.ts";
import { idOfPath } from "../project/discover.ts";
import type { Selection } from "../project/select.ts";
import { commaList } from "./flags.ts";
import { typedIn } from "./project-root.ts";

const ALWAYS_PATHS = ["json", "junit", "markdown", "out", "run", "dirs"];
const IDS_OR_PATHS = ["baseline", "candidate", "targets"];

const statOf = (path: string) => {
  try {
    return statSync(resolve(typedIn, path));
  } catch {
    return undefined;
  }
};

export function resolveTypedPaths(args: Arguments): void {
  const change = (names: string[], to: (text: string) => string): void => {
    const one = (value: unknown): unknown => (typeof value === "string" && value !== "" ? to(value) : value);
    for (const name of names.filter((each) => each in args)) {
      const value = args[name];
      args[name] = Array.isArray(value) ? value.map(one) : one(value);
    }
  };
  change(["targets", "experiment", "baseline", "candidate"], (text) => (isFile(text) && idOf(text)) || text);
  if (process.cwd() === typedIn) return;
  change(ALWAYS_PATHS, (path) => resolve(typedIn, path));
  change(IDS_OR_PATHS, (text) => (statOf(text) && !definitionPath(text) ? resolve(typedIn, text) : text));
}

export function checkConfigFlag({ config, _: [command] }: Arguments): void {
  if (typeof config !== "string") return;
  if (command === "init") throw new UsageError("init takes no --config", "Run it in the folder of the new project.");
  if (!statOf(config)?.isFile())
    throw new UsageError(`--config ${config} is not a file`, "Name one such as niceeval.config.ts.");
}

/** The path of an eval or of its folder may stand where the experiments do, and then all experiments run. */
export function namesOf(first: string | undefined, rest: string[] = []): Pick<Selection, "experiments" | "evals"> {
  const isUnder = (folder: string, text: string): boolean => definitionPath(text)?.split("/")[0] === folder;
  const [heads, tails] = [commaList(first), rest];
  const experiments = [
    ...heads.filter((text) => !isUnder("evals", text)),
    ...tails.filter((text) => isUnder("experiments", text)),
  ];
  const evals = [
    ...heads.filter((text) => isUnder("evals", text)),
    ...tails.filter((text) => !isUnder("experiments", text)),
  ];
  return { experiments: toNames(experiments), evals: toNames(evals) };
}

/**
 * A file keeps its path, since its id may also be a folder's. Naming the whole `evals` or `experiments` folder selects
 * all.
 */
function toNames(texts: string[]): string[] {
  const paths = texts.map(definitionPath);
  if (paths.some((path) => path && !path.includes("/"))) return [];
  return texts.map((text, at) => (paths[at] === undefined ? text : isFile(text) ? paths[at] : idOfPath(paths[at])));
}

/** An editor may add a line and a column. */
const withoutPosition = (text: string): string => text.replace(/(?<=\.tsx?)(:\d+){1,2}$/, "");

const isFile = (text: string): boolean => statOf(withoutPosition(text))?.isFile() === true;

function idOf(text: string): string | undefined {
  const path = definitionPath(text);
  return path && idOfPath(path);
}

/** From the project's root, for a file or folder of `evals` or `experiments`. A bare word is an id, even if a folder has that name. */
function definitionPath(text: string): string | undefined {
  if (!isFile(text) && !(/^\.\.?$|\//.test(text) && statOf(text)?.isDirectory())) return undefined;
  const path = projectPath(resolve(typedIn, withoutPosition(text)));
  return /^(evals|experiments)(\/|$)/.test(path) ? path : undefined;
}
