import { readFileSync } from "node:fs";
import { UsageError, messageOf } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { isRecord } from "../../core/json.ts";
import type { Fields } from "../../core/wire.ts";
import type { SettingsFile } from "./cli.ts";

interface Format {
  parse(text: string): unknown;
  stringify(value: Fields): string;
}

export async function formatOf(file: SettingsFile): Promise<Format> {
  return file.format === "toml" ? import("smol-toml") : JSON;
}

/** Throws a `UsageError` when the file is missing, is malformed, or sets what the experiment decides. */
export async function readSettings(
  agent: string,
  file: SettingsFile,
  path: string,
): Promise<{ values: Fields; sha256: string }> {
  const format = await formatOf(file);
  const remedy = `It must be a ${file.format.toUpperCase()} file of settings, named relative to the project.`;
  let bytes: Buffer;
  let values: unknown;
  try {
    bytes = readFileSync(path);
    values = format.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    throw new UsageError(`cannot read ${path} for ${agent}: ${messageOf(error)}`, remedy);
  }
  if (!isRecord(values)) throw new UsageError(`${path} holds no settings for ${agent}`, remedy);
  const reserved = Object.keys(values).filter((key) => file.reserved.includes(key));
  if (reserved.length > 0) {
    const instead = "Remove that from the file: it comes from the experiment, or from the agent's options.";
    throw new UsageError(`${path} may not set ${reserved.join(", ")}`, instead);
  }
  return { values, sha256: sha256(bytes) };
}

export function overlay(base: Fields, over: Fields = {}): Fields {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isRecord(under) && isRecord(value) ? overlay(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
