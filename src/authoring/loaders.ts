import { readFileSync } from "node:fs";
import { messageOf, UsageError } from "../core/errors.ts";

/** Reads JSON. The path is relative to the project. */
export async function loadJson<Data = unknown>(path: string): Promise<Data> {
  return load(path, JSON.parse);
}

/** Reads YAML. The path is relative to the project. */
export async function loadYaml<Data = unknown>(path: string): Promise<Data> {
  const { parse } = await import("yaml");
  return load(path, parse);
}

function load<Data>(path: string, parse: (text: string) => Data): Data {
  try {
    return parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    throw new UsageError(`cannot load ${path}: ${messageOf(error)}`, "Paths are relative to the project.", {
      cause: error,
    });
  }
}
