// Usage: npm run bench [-- name...]. Each name is a file of this folder, and prints its own table.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { join } from "node:path";

const DEFAULT = ["attempts", "sandboxes", "peers"];

const all = readdirSync(import.meta.dirname).flatMap((file) => /^(?!main)(.*)\.js$/.exec(file)?.[1] ?? []);
const asked = process.argv.slice(2).flatMap((name) => (name === "all" ? all : name));
const unknown = asked.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Name some of: all, ${all.join(", ")}.`);
  process.exit(2);
}

console.log(
  `Node ${process.versions.node}, ${availableParallelism()} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
);
for (const name of asked.length > 0 ? asked : DEFAULT) {
  const { status } = spawnSync(process.execPath, [join(import.meta.dirname, `${name}.js`)], { stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
}
if (asked.length === 0)
  console.log(`\nMore: npm run bench -- ${all.filter((name) => !DEFAULT.includes(name)).join(" ")}`);
