import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));

/** Files that are slow for their size. A fresh clone has no timings, so vitest would start them last. */
const SLOW =
  /\/(cloud.*|conformance|machine|large|node-versions|sequence.*|service-failures|mcp-servers|without-node|acp)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => SLOW.test(b.moduleId) - SLOW.test(a.moduleId));
  }
}

export default defineConfig({
  define: { NICEEVAL_VERSION: JSON.stringify(version) },
  test: {
    include: ["test/**/*.test.ts"],
    // A scripted service that keeps failing is given up at once.
    env: { NICEEVAL_SERVICE_WAIT_MS: "300" },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests wait for a container, a timeout or a retry, and meanwhile another file can use the core.
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: SlowFirst },
  },
});
