import { existsSync, statSync } from "node:fs";
import { parse } from "dotenv";
import { readText } from "../project/formats/text-file.ts";

/** What the last call set, which the next replaces. */
let loaded: string[] = [];

/** Variables that are already set win. A folder of that name is a Python environment, and not ours. */
export function loadEnvFile(): void {
  const isThere = existsSync(".env") && !statSync(".env").isDirectory();
  const values = isThere ? parse(readText(".env")) : {};
  for (const name of loaded) delete process.env[name];
  loaded = Object.keys(values).filter((name) => process.env[name] === undefined);
  for (const name of loaded) process.env[name] = values[name];
}
