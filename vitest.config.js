import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));

export default defineConfig({
  define: { NICEEVAL_VERSION: JSON.stringify(version) },
  test: {
    include: ["test/**/*.test.ts"],
    // A scripted service that keeps failing is given up at once.
    env: { NICEEVAL_SERVICE_WAIT_MS: "300" },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The default leaves a core free, and on two cores that runs one file at a time.
    maxWorkers: availableParallelism(),
  },
});
