// Usage: node scripts/extract-examples.js <checkout> <folder>. Writes the docs' examples out, for the type checker.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { examplesIn } from "./examples.js";

const [root, target] = process.argv.slice(2);
for (const { page, index, code, path = `${index}.ts` } of examplesIn(root)) {
  const file = join(target, basename(page, ".md"), path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, code);
}
