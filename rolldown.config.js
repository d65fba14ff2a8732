import { readFileSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig } from "rolldown";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

const entriesIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((file) => [file.replace(/\.ts$/, ""), `${folder}/${file}`]));

/** The entry points themselves, and what only the reporters, the results library and the E2B templates need. */
const APART = /src.(entries|cli.programs|reporters|results.library).|e2b-template|xml|path-expression/;

// Dependencies and peers stay outside. Everything else is bundled, which makes start-up several times faster.
function forNode(input, output) {
  // Node pays for each file that it loads, so all that is needed at once goes into one.
  const atOnce = { name: "start", tags: ["$initial"], test: (id) => !APART.test(id) };
  // Applications import the adapters too, and should not load the runner with them.
  const adapters = { name: "adapters", test: /src.entries.adapter\.ts/, priority: 1 };
  return defineConfig({
    input,
    platform: "node",
    external: (id) => installed.some((name) => id === name || id.startsWith(`${name}/`)),
    transform: { define: { NICEEVAL_VERSION: JSON.stringify(manifest.version) } },
    resolve: { alias: { "string-width": resolve("src/cli/help-width.ts") } },
    checks: { ineffectiveDynamicImport: false },
    output: {
      dir: "dist",
      chunkFileNames: "[name]-[hash].js",
      comments: { jsdoc: false, annotation: false },
      codeSplitting: { groups: [adapters, atOnce] },
      ...output,
    },
  });
}

// The worker and the public entries share their state. The supervisor and the threads run apart from them.
const { worker, cli, ...threads } = entriesIn("src/cli/programs");
const programs = [
  forNode({ ...entriesIn("src/entries"), worker }, { cleanDir: true }),
  forNode({ cli }),
  ...Object.entries(threads).map(([name, file]) => forNode({ [name]: file }, { codeSplitting: false })),
];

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

export default [...programs, viewer];
