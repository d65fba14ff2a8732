import { realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { originOf } from "../authoring/origin.ts";
import { translationOf } from "../authoring/translation.ts";
import { memoized } from "../core/collections.ts";
import { UsageError } from "../core/errors.ts";
import { isClutter, isWithin } from "../core/files.ts";
import { hashValue, shortHash } from "../core/hash.ts";
import { compareText } from "../core/json.ts";
import { Aspect, hashInput, inputKey, MISSING, parseInputKey } from "./input-files.ts";
import { hashPackage, hashVariable, Kind } from "./input-keys.ts";
import type { LoadedEval } from "./load.ts";
import { sourceOnDisk, type Modules } from "./modules.ts";
import { cellOf } from "./sweep.ts";
import type { DefinitionKind } from "./syntax/settings.ts";

/** Each stored attempt names this many of a definition's inputs. The rest share one hash. */
const MAX_NAMED = 24;

export const OTHER_INPUTS = "*";

/** In an input's key, separates a package's name from the folder that imports it. */
const IMPORTED_FROM = " in ";

export type Hashes = Record<string, string>;

interface Loaded {
  path: string;
  closure: Set<string>;
  reads: Hashes;
  late?: { revision: number; hashes: Hashes };
}

/** The code, data, variables and packages behind each definition, as they were when the project had loaded. */
export class CodeInputs {
  readonly #modules: Modules;
  readonly #loaded = new Map<string, Loaded>();
  readonly #shared = new Map<string, Hashes>();

  constructor(modules: Modules) {
    this.#modules = modules;
  }

  /** The modules and the input keys of the files that they read as they loaded. */
  filesOf(file: string): { modules: string[]; reads: string[] } {
    const { closure } = this.#of(file);
    return { modules: [...closure], reads: this.#modules.keysReadAtLoad(closure) };
  }

  ofEval({ file, definition }: LoadedEval): Hashes {
    const { parts = {}, replaces = [], values } = originOf(definition) ?? {};
    const key = [file, ...replaces].join("\0");
    const isReplaced = (input: string): boolean => replaces.some((path) => isWithin(path, parseInputKey(input).path));
    const shared = this.#shared.get(key) ?? bounded(this.#all(file, "eval", definition, isReplaced));
    this.#shared.set(key, shared);
    return { ...shared, ...parts, ...values?.(), ...this.declared(file, definition.inputs) };
  }

  /** Whether the eval's file, or a module of the project that it imports, calls on a judge or a simulated user. */
  usesJudge({ file, definition }: LoadedEval, { isReplay = false } = {}): boolean {
    const isNeeded = (call: string): boolean => call === "judge" || !isReplay;
    return translationOf(definition).usesJudge === true || this.#modelCalls(file).some(isNeeded);
  }

  ofSettings(file: string, kind: DefinitionKind, definition: object): Hashes {
    return { ...bounded(this.#all(file, kind, definition, () => false)), ...cellOf(definition)?.inputs };
  }

  /** For a file that defines nothing itself. */
  ofModule(file: string): Hashes {
    return bounded(this.#all(file, undefined, {}, () => false));
  }

  declared(file: string, inputs: readonly string[] = []): Hashes {
    const hashes = inputs.map((input) => [Kind.declared + input, this.#hashDeclared(input)] as const);
    const [unmatched] = hashes.find(([, hash]) => hash === undefined) ?? [];
    if (unmatched === undefined) return Object.fromEntries(hashes.map(([key, hash = MISSING]) => [key, hash]));
    throw new UsageError(
      `${file}: no file matches the input "${unmatched.slice(Kind.declared.length)}"`,
      'Patterns start at the project\'s root, as in "src/**". A variable is written "env:NAME".',
    );
  }

  /** What the file's modules have imported, or read for all who import them, since the project loaded. */
  lateInputsOf(file: string): Hashes {
    const loaded = this.#of(file);
    const { revision } = this.#modules;
    if (loaded.late?.revision === revision) return loaded.late.hashes;
    const closure = this.#modules.closureOf(loaded.path);
    const reads = Object.entries(this.#modules.readsOf(closure)).filter(([key]) => !(key in loaded.reads));
    const hashes: Hashes = Object.fromEntries(reads);
    for (const module of [...closure].filter((each) => !loaded.closure.has(each))) {
      const { hash, named } = this.#modules.sourceOf(module).inputs();
      hashes[Kind.code + inputKey(module, Aspect.content)] = hash;
      const folder = IMPORTED_FROM + inputKey(dirname(module), Aspect.content);
      for (const [key, value] of Object.entries(named))
        hashes[key.startsWith(Kind.package) ? key + folder : key] = value;
    }
    loaded.late = { revision, hashes };
    return hashes;
  }

  #all(
    file: string,
    kind: DefinitionKind | undefined,
    definition: object,
    isReplaced: (key: string) => boolean,
  ): Hashes {
    const { path, closure, reads } = this.#of(file);
    const hashes: Hashes = Object.fromEntries(Object.entries(reads).filter(([key]) => !isReplaced(key)));
    for (const module of [...closure].sort(compareText)) {
      const source = this.#modules.sourceOf(module);
      const { hash, named } = module === path && kind ? source.inputsAs({ kind, definition }) : source.inputs();
      const key = inputKey(module, Aspect.content);
      // A module may also be read as text, and two modules may get two versions of one package.
      const own = isReplaced(key) ? named : { ...named, [key]: hash };
      for (const [name, value] of Object.entries(own)) {
        if (value !== MISSING && value !== hashes[name]) hashes[name] = (hashes[name] ?? "") + value;
      }
    }
    return hashes;
  }

  readonly #modelCalls = memoized((file: string): string[] =>
    [...this.#modules.closureOf(realpathSync(file))].flatMap((module) => this.#modules.sourceOf(module).modelCalls()),
  );

  /** Undefined for a pattern that matches nothing. A variable that the user declares counts even if it is a secret. */
  readonly #hashDeclared = memoized((input: string): string | undefined => {
    if (input.startsWith(Kind.variable))
      return shortHash(JSON.stringify([process.env[input.slice(Kind.variable.length)]]));
    const ignore = ["**/.git/**", "**/.niceeval/**", ...(input.includes("node_modules") ? [] : ["**/node_modules/**"])];
    const files = globSync(input, { dot: true, ignore }).filter((path) => !path.split("/").some(isClutter));
    return files.length > 0 ? hashValue(files.sort().map((path) => [path, hashInput(path)])) : undefined;
  });

  #of(file: string): Loaded {
    const known = this.#loaded.get(file);
    if (known) return known;
    const path = realpathSync(file);
    const closure = this.#modules.closureOf(path);
    const loaded = { path, closure, reads: this.#modules.readsOf(closure) };
    this.#loaded.set(file, loaded);
    return loaded;
  }
}

/** The hash of an input that an attempt met while it ran, as it is now. */
export function hashNow(key: string): string {
  if (key.startsWith(Kind.variable)) return hashVariable(key.slice(Kind.variable.length));
  if (key.startsWith(Kind.package)) {
    const [name = "", ...folder] = key.slice(Kind.package.length).split(IMPORTED_FROM);
    return hashPackage(name, resolve(folder.join(IMPORTED_FROM)));
  }
  if (key.startsWith(Kind.code)) return sourceOnDisk(resolve(key.slice(Kind.code.length))).inputs().hash;
  return hashInput(key);
}

function bounded(hashes: Hashes): Hashes {
  const depth = (key: string): number => key.split("/").length;
  const sorted = Object.entries(hashes).sort(([a], [b]) => depth(a) - depth(b) || compareText(a, b));
  const rest = sorted.splice(MAX_NAMED);
  return Object.fromEntries(rest.length > 0 ? [...sorted, [OTHER_INPUTS, hashValue(rest)]] : sorted);
}
