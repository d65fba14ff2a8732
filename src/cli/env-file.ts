import { existsSync, statSync } from "node:fs";
import { parse } from "dotenv";
import { readText } from "../project/formats/text-file.ts";

/** The variables that the last call set. Watch mode calls again, and replaces them. */
let loaded: string[] = [];

/** Variables that are already set win. A folder named `.env` is a Python environment, and is ignored. */
export function loadEnvFile(): void {
  const isThere = existsSync(".env") && !statSync(".env").isDirectory();
  const values = isThere ? parse(readText(".env")) : {};
  for (const name of loaded) delete process.env[name];
  loaded = Object.keys(values).filter((name) => process.env[name] === undefined);
  for (const name of loaded) process.env[name] = values[name];
}
