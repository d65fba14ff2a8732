import { existsSync, statSync } from "node:fs";
import { parse } from "dotenv";
import { readText } from "../project/formats/text-file.ts";

/** Variables that are already set win. A folder of that name is a Python environment, and not ours. */
export function loadEnvFile(): void {
  if (!existsSync(".env") || statSync(".env").isDirectory()) return;
  for (const [name, value] of Object.entries(parse(readText(".env")))) process.env[name] ??= value;
}
