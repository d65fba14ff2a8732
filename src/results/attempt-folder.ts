import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../core/errors.ts";
import { writeAtomically } from "../core/files.ts";
import { RESULT_FILE } from "./format.ts";

/** `result.json` comes last, and no reader looks at a folder without one. `known` is as for `makeFolder`. */
export function writeAttemptFolder(
  dir: string,
  evidence: Iterable<[name: string, content: string | Uint8Array]>,
  result: string,
  known: Set<string>,
): void {
  const writeAll = (writeEvidence: (path: string, content: string | Uint8Array) => void): void => {
    for (const [name, content] of evidence) {
      if (name.includes("/")) mkdirSync(dirname(`${dir}/${name}`), { recursive: true });
      writeEvidence(`${dir}/${name}`, content);
    }
    writeAtomically(`${dir}/${RESULT_FILE}`, result);
  };
  if (makeFolder(dir, known)) removingOnFailure(dir, () => writeAll(writeFileSync));
  else writeAll(writeAtomically);
}

export function removingOnFailure(dir: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    rmSync(dir, { recursive: true, force: true });
    throw error;
  }
}

/**
 * True when the folder is new. `known` holds the parents that exist. The `recursive` option would take more system
 * calls, and would report a read-only disk as a missing folder.
 */
export function makeFolder(path: string, known: Set<string>): boolean {
  const parent = dirname(path);
  if (!known.has(parent) && (known.has(dirname(parent)) || !existsSync(parent))) makeFolder(parent, known);
  known.add(parent);
  try {
    mkdirSync(path);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}
