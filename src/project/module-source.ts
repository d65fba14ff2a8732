import { dirname, extname } from "node:path";
import { once } from "../core/collections.ts";
import { shortHash } from "../core/hash.ts";
import { parseJson } from "../core/wire.ts";
import { hashPackage, hashVariable, Kind } from "./input-keys.ts";
import { modelCallsIn, referencesIn } from "./syntax/references.ts";
import { settingsIn, type DefinitionKind } from "./syntax/settings.ts";
import { keepsState } from "./syntax/state.ts";
import { hashTree, parseCode, type AnyNode } from "./syntax/tree.ts";

export interface ModuleInputs {
  /** Of the code itself. */
  hash: string;
  /** The variables and packages that it names, by input key. */
  named: Record<string, string>;
}

/** A module's JavaScript as it was when it was loaded. Its syntax tree is large, and so is not kept. */
export class ModuleSource {
  readonly #path: string;
  readonly #code: string;

  constructor(path: string, code: string) {
    this.#path = path;
    this.#code = code;
  }

  readonly inputs = once(() => this.inputsAs());

  readonly keepsState = once(() => {
    const program = parseCode(this.#code);
    return !program || keepsState(program);
  });

  readonly modelCalls = once(() => {
    const program = extname(this.#path) === ".json" ? undefined : parseCode(this.#code);
    return program ? [...modelCallsIn(program)] : [];
  });

  /** With `own`, for the file of a definition: its settings are left out. */
  inputsAs(own?: { kind: DefinitionKind; definition: object }): ModuleInputs {
    const data = extname(this.#path) === ".json" ? parseJson(this.#code) : undefined;
    const program = data === undefined ? parseCode(this.#code) : undefined;
    if (!program) return { hash: shortHash(data === undefined ? this.#code : JSON.stringify(data)), named: {} };
    const settings = own ? settingsIn(program, own.kind, own.definition) : new Set<AnyNode>();
    const { variables, packages } = referencesIn(program, settings);
    const named = [
      ...[...variables].map((name) => [Kind.variable + name, hashVariable(name)]),
      ...[...packages].map((name) => [Kind.package + name, hashPackage(name, dirname(this.#path))]),
    ];
    return { hash: hashTree(program, settings), named: Object.fromEntries(named) };
  }
}
