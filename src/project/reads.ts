import { dirname } from "node:path";
import { redact } from "../core/redact.ts";
import type { FileWatcher } from "./code-owner.ts";
import { Aspect, hashInput, inputKey, MISSING, parseInputKey } from "./input-files.ts";

/** The files that some code has read, each with its hash at the first read. */
export class Reads implements FileWatcher {
  readonly hashes = new Map<string, string>();
  readonly #written: Set<string>;

  constructor(written = new Set<string>()) {
    this.#written = written;
  }

  read(path: string, aspect: Aspect): void {
    const key = inputKey(path, aspect);
    const isOwn = this.#written.has(path) || this.#written.has(dirname(path));
    if (!this.hashes.has(key) && !isOwn) this.hashes.set(key, hashInput(key));
  }

  /** A file that the code writes is its output or its scratch space, and no input. */
  wrote(path: string): void {
    this.#written.add(path);
  }

  /** Leaves out the existence check of a path that was also read or listed, since that hash covers it. */
  toRecord(): Record<string, string> {
    const saysMore = (key: string): boolean => {
      const path = key.slice(0, -Aspect.existence.length);
      return key.endsWith(Aspect.existence) && (this.hashes.has(path) || this.hashes.has(path + Aspect.listing));
    };
    const inputs = [...this.hashes].filter(([key]) => !saysMore(key) && !this.#written.has(parseInputKey(key).path));
    // The name of a file that exists is no secret, but code may look for one that it names after a key.
    return Object.fromEntries(inputs.map(([key, hash]) => [hash === MISSING ? redact(key) : key, hash]));
  }
}
