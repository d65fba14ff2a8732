// Usage: node scripts/extract-examples.js <checkout> <folder>. Writes out the docs' examples that import no package but
// niceeval, to be checked against an installed copy. test/docs/examples.test.ts compiles all of them.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { examplesIn } from "./examples.js";

const [root, target] = process.argv.slice(2);
for (const { file, code } of examplesIn(root)) {
  if (!/^import /m.test(code) || / from "(?!niceeval|node:|\.)/.test(code)) continue;
  mkdirSync(dirname(join(target, file)), { recursive: true });
  writeFileSync(join(target, file), code);
}
