import { readFileSync, readdirSync } from "node:fs";
import { defineConfig } from "rolldown";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

const entriesIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((file) => [file.replace(/\.ts$/, ""), `${folder}/${file}`]));

// Dependencies and peers stay outside. Everything else is bundled, which makes start-up several times faster.
export default defineConfig({
  input: { ...entriesIn("src/entries"), ...entriesIn("src/cli/programs") },
  platform: "node",
  external: (id) => installed.some((name) => id === name || id.startsWith(`${name}/`)),
  transform: { define: { NICEEVAL_VERSION: JSON.stringify(manifest.version) } },
  output: { dir: "dist", cleanDir: true, chunkFileNames: "[name]-[hash].js" },
});
