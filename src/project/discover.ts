import { readdirSync, statSync } from "node:fs";
import { isClutter } from "../core/files.ts";
import { compareText } from "../core/json.ts";

const SKIPPED_FOLDERS = new Set(["node_modules", ".git", ".niceeval", "dist", ".next"]);

export const CONFIG_FILE = "niceeval.config.ts";

const EVAL_SUFFIX = /\.eval\.tsx?$/;

export const evalFiles = (): string[] => discover("evals", EVAL_SUFFIX);

export const experimentFiles = (): string[] => discover("experiments", /(?<!\.d)\.ts$/);

/** The id that a file or folder under `evals` or `experiments` stands for. */
export function idOfPath(path: string): string {
  if (path.startsWith("evals/")) return path.slice("evals/".length).replace(EVAL_SUFFIX, "");
  return path.replace(/^experiments\//, "").replace(/(\.experiment)?\.ts$/, "");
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
