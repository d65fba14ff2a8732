import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { shortHash } from "../core/hash.ts";
import { isSecret, redact } from "../core/redact.ts";
import { fieldsOf, parseJson, stringOf } from "../core/wire.ts";
import { unowned } from "./code-owner.ts";
import { MISSING } from "./input-files.ts";

/** The prefixes of inputs that are not a file's bytes, as in `env:BASE_URL`. */
export const Kind = { variable: "env:", package: "package:", code: "code:", declared: "inputs:" } as const;

/** A secret counts as unset, so that neither a new key nor the lack of one runs anything again. */
export function hashVariable(name: string): string {
  const value = process.env[name];
  return value === undefined || isSecret(value) ? MISSING : shortHash(redact(value));
}

/** The version that a module in `folder` would get. */
export function hashPackage(name: string, folder: string): string {
  try {
    const manifest = unowned(() => readFileSync(join(folder, "node_modules", name, "package.json"), "utf8"));
    return stringOf(fieldsOf(parseJson(manifest)).version) ?? MISSING;
  } catch {
    return dirname(folder) === folder ? MISSING : hashPackage(name, dirname(folder));
  }
}
