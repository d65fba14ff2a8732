import { AsyncLocalStorage } from "node:async_hooks";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { EvalDef } from "../../authoring/definitions.ts";
import type { EvalHost } from "../../authoring/host.ts";
import { withOrigin } from "../../authoring/origin.ts";
import { withTranslation, type Translation } from "../../authoring/translation.ts";
import { UsageError } from "../../core/errors.ts";
import { isClutter } from "../../core/files.ts";
import { hashValue } from "../../core/hash.ts";
import { projectPath } from "../../core/location.ts";
import { hashInput } from "../input-files.ts";
import { unowned } from "../code-owner.ts";

/** While a loader runs, each folder is listed once. */
const listings = new AsyncLocalStorage<Map<string, string[]>>();

export const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** The names in a folder. Looking for a name in this list is case-sensitive, even where the file system is not. */
export function namesIn(folder: string): string[] {
  const names = listings.getStore()?.get(folder) ?? (isFolder(folder) ? readdirSync(folder).sort() : []);
  listings.getStore()?.set(folder, names);
  return names.filter((name) => !isClutter(name));
}

export function requireFolder(path: string): void {
  if (!isFolder(path))
    throw new UsageError(`there is no folder ${projectPath(path)}`, "The path is relative to the project's root.");
}

/** Runs `load` without counting what it reads as an input of the eval file. Each eval names its own inputs with `dependingOn`. */
export function readingApart<Value>(load: () => Value): Value {
  return listings.run(new Map(), () => unowned(load));
}

/** Files and folders are hashed only for the evals that a run selects. `skips` tests base names. */
export function dependingOn(definition: EvalDef, paths: string[], skips = (_name: string) => false): EvalDef {
  const hashOf = (path: string): string => {
    if (!isFolder(path)) return hashInput(path);
    const entries = readdirSync(path, { withFileTypes: true }).filter(({ name }) => !isClutter(name) && !skips(name));
    const hashes = entries.map((entry) => [
      entry.name,
      (entry.isDirectory() ? hashOf : hashInput)(join(path, entry.name)),
    ]);
    return hashValue(Object.fromEntries(hashes));
  };
  return withOrigin(definition, {
    replaces: [],
    get parts() {
      return Object.fromEntries(paths.map((path) => [projectPath(path), hashOf(path)]));
    },
  });
}

/** An eval that a run refuses, or skips, once it is selected. */
export function unrunnable(translation: Translation & { refusals: string[] }, about: Partial<EvalDef> = {}): EvalDef {
  const test: EvalDef["test"] = (t) => t.skip(translation.refusals.join("; "));
  return withTranslation(dependingOn({ ...about, test }, []), translation);
}

/** The turn's time limit. Where a flag or an experiment has shortened the attempt, some time is still kept for grading. */
export function turnLimitMs(host: EvalHost, ownMs: number | undefined, gradingMs: number): number {
  const remainingMs = host.remainingMs();
  const availableMs = Math.max(Math.round(remainingMs - Math.min(gradingMs, remainingMs / 4)), 1);
  if (ownMs !== undefined && ownMs > availableMs) {
    const remedy = "Remove timeoutMs from the experiment to give it all.";
    const message = `the agent may take ${ownMs / 1000} s, but the attempt's timeout leaves it ${Math.round(availableMs / 1000)} s. ${remedy}`;
    host.feedback.diagnostic({ code: "turn-shortened", level: "warning", message });
  }
  return Math.min(ownMs ?? Infinity, availableMs);
}
