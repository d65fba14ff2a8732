import { readdirSync, statSync } from "node:fs";
import { isClutter } from "../core/files.ts";
import { selects } from "../core/ids.ts";
import { compareText } from "../core/json.ts";

const SKIPPED_FOLDERS = new Set(["node_modules", ".git", ".niceeval", "dist", ".next"]);

let config = "niceeval.config.ts";

/** Relative to the project. */
export const configFile = (): string => config;

/** For `--config`. */
export function useConfig(path: string): void {
  config = path;
}

const EVAL_SUFFIX = /\.eval\.tsx?$/;

export const evalFiles = (): string[] => discover("evals", EVAL_SUFFIX);

export const filesNamedEval = (): string[] => discover("evals", /^eval\.tsx?$/);

export const experimentFiles = (): string[] => discover("experiments", /(?<!\.d)\.ts$/);

/** The id that a file or folder under `evals` or `experiments` stands for. */
export function idOfPath(path: string): string {
  if (path.startsWith("evals/")) return path.slice("evals/".length).replace(EVAL_SUFFIX, "");
  return path.replace(/^experiments\//, "").replace(/(\.experiment)?\.ts$/, "");
}

/** A name on the command line is an id already, unless it is a file's path. */
export function idOfName(name: string): string {
  return /^(evals|experiments)\/.*\.tsx?$/.test(name) ? idOfPath(name) : name;
}

/** Whether a file may define what a name selects. The name is an id, a folder of ids, or a file's path. */
export function mayHold(file: string, name: string): boolean {
  const id = idOfPath(file);
  return name === file || selects(name, id) || selects(id, name) || selects(id, name.replace(/@[^/]*=.*/s, ""));
}

/** The names that a command was given. See `Selection`. */
export interface Wanted {
  experiments?: string[];
  evals?: string[];
  affected?: string[];
}

/** The files to load. If a name fits no file, that is all of them, so that the error can say what was meant. */
export function filesFor(wanted: Wanted): { evals: string[]; experiments: string[]; isNarrowed: boolean } {
  const holding = (files: string[], names: string[] = []): string[] =>
    names.length > 0 && names.every((name) => files.some((file) => mayHold(file, name)))
      ? files.filter((file) => names.some((name) => mayHold(file, name)))
      : files;
  const all = experimentFiles();
  const [evals, experiments] = [holding(evalFiles(), wanted.evals), holding(all, wanted.experiments)];
  const affected = wanted.affected && new Set(wanted.affected);
  return { evals: evals.filter((file) => affected?.has(file) ?? true), experiments, isNarrowed: experiments !== all };
}

/** The files under a folder whose names fit, relative to the project and in order. Links are not followed. */
function discover(folder: string, name: RegExp): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  const walk = (dir: string): string[] =>
    readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
      const path = `${dir}/${entry.name}`;
      if (entry.isDirectory()) return SKIPPED_FOLDERS.has(entry.name) ? [] : walk(path);
      return entry.isFile() && name.test(entry.name) && !isClutter(entry.name) ? [path] : [];
    });
  return walk(folder).sort(compareText);
}
