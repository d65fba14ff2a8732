import { existsSync, readFileSync, statSync } from "node:fs";
import { parse } from "dotenv";
import { messageOf, UsageError } from "../core/errors.ts";

/** Variables that are already set win. A folder of that name is a Python environment, and not ours. */
export function loadEnvFile(): void {
  if (!existsSync(".env") || statSync(".env").isDirectory()) return;
  for (const [name, value] of Object.entries(parse(readText(".env")))) process.env[name] ??= value;
}

function readText(path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`, "It must be a readable file, saved as UTF-8.");
  }
}
