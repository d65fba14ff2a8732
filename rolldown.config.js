import { readFileSync, readdirSync } from "node:fs";
import { defineConfig } from "rolldown";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

const entriesIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((file) => [file.replace(/\.ts$/, ""), `${folder}/${file}`]));

// Dependencies and peers stay outside. Everything else is bundled, which makes start-up several times faster.
const library = defineConfig({
  input: { ...entriesIn("src/entries"), ...entriesIn("src/cli/programs") },
  platform: "node",
  external: (id) => installed.some((name) => id === name || id.startsWith(`${name}/`)),
  transform: { define: { NICEEVAL_VERSION: JSON.stringify(manifest.version) } },
  output: { dir: "dist", cleanDir: true, chunkFileNames: "[name]-[hash].js" },
});

const STYLES = "src/view/app/styles";

// One classic script, since a browser refuses modules from file://. Of the code that it shares with the CLI, only what
// it calls is kept, and that needs nothing of Node.
const viewer = defineConfig({
  input: { app: "src/view/app/main.tsx" },
  platform: "browser",
  external: /^node:/,
  treeshake: { moduleSideEffects: [{ test: /^node:/, sideEffects: false }] },
  plugins: [
    {
      name: "styles",
      generateBundle() {
        const source = readdirSync(STYLES)
          .sort()
          .map((file) => readFileSync(`${STYLES}/${file}`, "utf8"));
        this.emitFile({ type: "asset", fileName: "app.css", source: source.join("\n") });
      },
    },
  ],
  output: { dir: "dist/view", format: "iife", minify: true },
});

export default [library, viewer];
