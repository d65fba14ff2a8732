import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repository } from "../support/project.ts";

const dist = join(repository, "dist");
const read = (file) => readFileSync(join(dist, file), "utf8");
const holdsEffect = (file) => file.endsWith(".js") && read(file).includes('"~effect/');

test("importing niceeval/adapter loads no SDK, price table or schema library", () => {
  const files = new Set(["./adapter.js"]);
  const packages = new Set();
  for (const file of files) {
    for (const [, from] of read(file).matchAll(/^(?:import|export) (?:.* from )?"(?!node:)([^"]*)";$/gm)) {
      (from.startsWith(".") ? files : packages).add(from);
    }
  }
  expect([files.size > 1, readdirSync(dist).some(holdsEffect)]).toEqual([true, true]);
  expect([...packages, ...[...files].filter(holdsEffect)]).toEqual([]);
});
