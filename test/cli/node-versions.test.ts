// Node 20 and later versions load TypeScript by different routes.
import { spawnSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { cli } from "../support/project.ts";
import { direct, evals, isAlive, suite } from "../support/suites.ts";

const { PATH, NICEEVAL_TEST_NODE24, NICEEVAL_TEST_NODE26 } = process.env;

for (const [name, node] of [
  ["this Node", process.execPath],
  ["Node 24", NICEEVAL_TEST_NODE24],
  ["Node 26", NICEEVAL_TEST_NODE26],
]) {
  test.skipIf(!node)(
    `${name} loads a project with no warning, sees its inputs, and reuses what another Node ran`,
    async () => {
      const modules = {
        "lib/a.ts": "export enum A { one = 1 }",
        "lib/b.json": "1",
        "lib/c.cjs": "module.exports = 1;",
        "lib/d.js": "export const d = 1;",
        "lib/late.ts": "export default 1;",
      };
      const body = 't.check([A.one, b, c, d, (await import("../lib/late")).default], equals([1, 1, 1, 1, 1]));';
      const app = suite({}, direct(), {
        ...modules,
        "package.json": '{ "type": "commonjs" }',
        "lib/index.cjs": 'module.exports = require("./c.cjs");',
        "evals/e.eval.ts": `import { A } from "../lib/a.js"; import b from "../lib/b.json"; import c from "../lib/index.cjs"; import { d } from "../lib/d.js";${evals({ one: body })}`,
      });
      const run = (...args) =>
        spawnSync(node, [cli, "run", ...args], { cwd: app.dir, env: { PATH }, encoding: "utf8" });
      await app.run("run");
      expect(run("--dry").stdout).toMatch(/^reuse /);
      const { status, stderr } = run("--force");
      expect([status, stderr]).toEqual([0, expect.stringMatching(/^NICEEVAL progress .*\n$/)]);
      for (const [file, text] of Object.entries(modules)) {
        app.write({ ...modules, [file]: text.replace("1", "2") });
        expect(run("--dry").stdout).toContain(`${file} changed`);
      }
    },
  );
}

// Without a thread for hooks, the config runs before the worker has noticed that its channel is closed.
test.skipIf(!NICEEVAL_TEST_NODE26)("a worker ends though its supervisor was killed before it had started", async () => {
  const app = suite({ one: "" }, direct(), {
    "niceeval.config.ts": "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000); export default {};",
    "early.cjs": `if (process.argv[1].endsWith("worker.js")) {
      const nap = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
      require("node:fs").writeFileSync("pid", String(process.pid));
      nap(2000); process.kill(process.ppid, "SIGKILL"); nap(200);
    }`,
  });
  const { signal } = spawnSync(NICEEVAL_TEST_NODE26, ["-r", "./early.cjs", cli, "run"], {
    cwd: app.dir,
    env: { PATH },
  });
  expect(signal).toBe("SIGKILL");
  await vi.waitFor(() => expect(isAlive(app.read("pid"))).toBe(false), 30_000);
});
