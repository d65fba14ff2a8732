import { readFileSync, realpathSync } from "node:fs";
import { originOf } from "../authoring/origin.ts";
import { hashValue, shortHash } from "../core/hash.ts";
import { compareText } from "../core/json.ts";
import { isWithin } from "../core/files.ts";
import { Aspect, hashInput, inputKey, parseInputKey } from "./input-files.ts";
import type { LoadedEval } from "./load.ts";
import type { Modules } from "./modules.ts";
import { withoutSchedulingKeys } from "./scheduling-keys.ts";

/** Each stored attempt names this many of a definition's files. The rest share one hash. */
const MAX_NAMED_FILES = 24;

export const OTHER_FILES = "*";

type Hashes = Record<string, string>;

/** The code and data behind each definition, as they were when the project had loaded. */
export class CodeInputs {
  readonly #modules: Modules;
  readonly #loaded = new Map<string, { path: string; closure: Set<string>; hashes: Hashes }>();
  readonly #shared = new Map<string, Hashes>();

  constructor(modules: Modules) {
    this.#modules = modules;
  }

  ofEval({ file, definition }: LoadedEval): Hashes {
    const { parts = {}, replaces = [] } = originOf(definition) ?? {};
    const key = [file, ...replaces].join("\0");
    const isReplaced = (input: string): boolean => replaces.some((path) => isWithin(path, parseInputKey(input).path));
    const shared =
      this.#shared.get(key) ?? bounded(Object.entries(this.#of(file).hashes).filter(([input]) => !isReplaced(input)));
    this.#shared.set(key, shared);
    return { ...shared, ...parts };
  }

  /** For an experiment or the config. */
  ofSettings(file: string, definition: object): Hashes {
    const { path, hashes } = this.#of(file);
    const own = shortHash(withoutSchedulingKeys(readFileSync(path, "utf8"), definition));
    return bounded(Object.entries({ ...hashes, [inputKey(path, Aspect.content)]: own }));
  }

  /** The local modules that the file has imported since it loaded, through `import()`. */
  lateImportsOf(file: string): Hashes | undefined {
    const { path, closure } = this.#of(file);
    const now = this.#modules.closureOf(path);
    return now.size > closure.size ? hashModules([...now].filter((module) => !closure.has(module))) : undefined;
  }

  #of(file: string): { path: string; closure: Set<string>; hashes: Hashes } {
    const known = this.#loaded.get(file);
    if (known) return known;
    const path = realpathSync(file);
    const closure = this.#modules.closureOf(path);
    const loaded = { path, closure, hashes: { ...this.#modules.readsOf(closure), ...hashModules(closure) } };
    this.#loaded.set(file, loaded);
    return loaded;
  }
}

function hashModules(modules: Iterable<string>): Hashes {
  const keys = [...modules].map((module) => inputKey(module, Aspect.content));
  return Object.fromEntries(keys.map((key) => [key, hashInput(key)]));
}

function bounded(inputs: [string, string][]): Hashes {
  const depth = (key: string): number => key.split("/").length;
  const sorted = inputs.toSorted(([a], [b]) => depth(a) - depth(b) || compareText(a, b));
  const rest = sorted.splice(MAX_NAMED_FILES);
  return Object.fromEntries(rest.length > 0 ? [...sorted, [OTHER_FILES, hashValue(rest)]] : sorted);
}
