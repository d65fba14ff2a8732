import { describe, expect, test } from "vitest";
import { openLedger } from "../../src/sandbox/ledger/index.ts";
import { hasDocker } from "../support/services.ts";
import { sandboxed } from "../support/suites.ts";
import { expectOutcomes } from "../support/verdicts.ts";
import { busybox, open, plain } from "./support.ts";

const writing = (paths) => `for f in ${paths}; do mkdir -p $(dirname $f); echo FORBIDDEN >$f; done`;

const SOURCES = ["packages/x/src/a/dist/a.ts", "src/build/a.ts", "src/coverage/a.ts", "src/venv_tools/a.ts"];
const EXCLUDED = ["build", "mysrc/build", "packages/x/dist", "src/.venv", "src/build/node_modules", "venv"];

describe.each([
  ["GNU tools", true, plain],
  ["busybox", hasDocker, busybox],
])("with %s", (_name, available, spec) => {
  test.skipIf(!available).each([{}, { include: ["*.json"] }])(
    "below src, such a name is source: %j",
    async (options) => {
      const { instance, sandbox, sh } = await open(spec());
      const ledger = await openLedger(instance, options);
      await ledger.beginTurn();
      await sh(writing([...SOURCES, ...EXCLUDED.map((folder) => `${folder}/a.js`)].join(" ")));
      const { files, excluded } = await ledger.endTurn();
      expect([files.map(({ path }) => path), excluded]).toEqual([SOURCES, EXCLUDED]);
      const read = await sandbox.readSourceFiles();
      expect(read.map(({ path }) => path).filter((path) => !path.includes("venv/"))).toEqual(SOURCES);
    },
  );
});

test.each([
  [{}, "b07007a2e69009007cdf1f220abdac8e70311debd14401a2d9e4839d9f3d0dbd"],
  [{ include: ["src/build"] }, "bfcaf180a9ab00d4403913ade8cb097997a01dbc3a5fb6d348492298729fb656"],
])("the workspace's hash is the one that stored attempts have: %j", async (options, hash) => {
  const { instance, sandbox } = await open();
  await sandbox.writeFiles({ "src/a.ts": "a", "src/build/b.ts": "b", "src/dist/c.ts": "c", "dist/d.js": "d" });
  const ledger = await openLedger(instance, options);
  await ledger.beginTurn();
  expect((await ledger.endTurn()).workspaceHash).toBe(hash);
});

test("checks on the diff see src/build, and either form of a name", async () => {
  const script = `${writing("src/build/a.ts")}; echo cafe\u0301 > cafe\u0301`;
  await expectOutcomes(
    `await t.send(${JSON.stringify(script)}); const { diff } = t.sandbox;`,
    {
      passed: [
        't.sandbox.fileChanged("src/build/a.ts");',
        't.sandbox.fileChanged("caf\u00e9"); t.check(diff.get("caf\u00e9"), includes("caf\u00e9"));',
      ],
      failed: [
        "t.sandbox.notInDiff(/FORBIDDEN/);",
        "t.check(diff.isEmpty(), isTrue());",
        "t.sandbox.notInDiff(/caf\u00e9\\n/);",
      ],
    },
    sandboxed(),
  );
});

test("a check on an excluded folder that changed is unavailable, and one on the whole diff warns", async () => {
  const script = `${writing("dist/a.js node_modules/p/a.js")}; git init -q; rm -r build`;
  const whole = [
    "t.sandbox.notInDiff(/FORBIDDEN/); t.sandbox.notInDiff(/TODO/);",
    "t.sandbox.notInDiff(/.*/);",
    "t.check(diff.isEmpty(), isTrue());",
    "t.check(diff.matches(/FORBIDDEN/), isFalse());",
  ];
  const unrelated = 't.check(diff.get("coverage/a.js"), equals(undefined));';
  const results = await expectOutcomes(
    `await t.sandbox.writeFiles({ "build/a.js": "", "coverage/a.js": "" });
     await t.send(${JSON.stringify(script)}); const { diff } = t.sandbox;`,
    {
      "diff-excluded eval": [
        't.sandbox.fileChanged("dist/a.js");',
        't.sandbox.fileDeleted("build/a.js");',
        'diff.get("dist/a.js");',
        "diff.matches(/node_modules/);",
        "t.sandbox.notInDiff(/^(dist|out)\\//);",
        "t.sandbox.notInDiff(/^dist\\/a\\.js/);",
      ],
      passed: [...whole, unrelated],
      failed: ['t.sandbox.fileChanged("coverage/a.js");', 't.sandbox.fileChanged("distant");'],
    },
    sandboxed(),
  );
  const warning = { code: "diff-excluded", message: expect.stringContaining(".git, build, dist, node_modules") };
  for (const body of whole) expect(results[body].diagnostics, body).toMatchObject([warning]);
  expect(results[unrelated].diagnostics).toBeUndefined();
});
