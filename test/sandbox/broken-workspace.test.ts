import { test } from "vitest";
import { hasBubblewrap } from "../support/services.ts";
import { sandboxed, sends } from "../support/suites.ts";
import { expectOutcomes } from "../support/verdicts.ts";

const upload = 'await t.sandbox.writeFiles({ "test/a.js": "a", "dist/a.js": "a", "out/a": "a" });';
const evalRuns = (script) => `await t.sandbox.runShell(${JSON.stringify(script)});`;
const write = (path) => `await t.sandbox.writeFiles({ "${path}": "b" });`;
const read = (path) => `await t.sandbox.readFile("${path}");`;
const list = "await t.sandbox.readSourceFiles();";
const inCopy = (steps, protect = []) =>
  `await t.verify(async (copy) => { ${steps.replaceAll("t.sandbox", "copy")} }, ${JSON.stringify({ protect })});`;

// Under bubblewrap, locks hold also when the tests run as root.
const expectLocked = (table) =>
  expectOutcomes(upload, table, sandboxed({ sandbox: "localSandbox()" }), { "hidden/b": "b" });

test.skipIf(!hasBubblewrap)("what the agent locks is its failure", () =>
  expectLocked({
    "sandbox-io agent": [
      sends("chmod 555 .") + write("hidden.js"),
      sends("chmod 555 .") + sends("true") + write("new/hidden.js"),
      `${sends("chmod 555 test")} await t.sandbox.uploadDirectory("../hidden", "test");`,
      sends("chmod 0 dist") + write("dist/b.js"),
      sends("mkdir -m 0 dist/deep") + write("dist/deep/b.js"),
      sends("ln -s /usr hidden") + write("hidden/b.js"),
      sends("chmod 0 test/a.js") + read("test/a.js"),
      sends("chmod 0 test/a.js") + list,
      sends("chmod 0 test/a.js") + inCopy(""),
      sends("mkdir -m 0 dist/deep") + inCopy(""),
      sends("chmod 555 test") + inCopy(write("test/b.js")),
      evalRuns("chmod 555 .") + sends("chmod 555 out") + write("out/b"),
      evalRuns("chmod 555 .") + sends("mkdir -p out/b/c") + write("out/b"),
      evalRuns("chmod 555 test") + sends("chmod 0 test/a.js") + read("test/a.js"),
    ],
    // A copy's workdir keeps its own mode, so the work is graded.
    passed: [sends("chmod 555 .") + inCopy(write("hidden.js"), ["test"])],
    "file-missing agent": [sends("chmod 0 dist") + read("dist/a.js")],
    "workspace-unreadable agent": [
      sends("chmod 0 test") + read("test/a.js"),
      `${sends("echo FORBIDDEN > b; chmod 0 .")} t.sandbox.notInDiff(/FORBIDDEN/);`,
    ],
  }),
);

test.skipIf(!hasBubblewrap)("what the eval locks is its own error", () =>
  expectLocked({
    "sandbox-io eval": [
      evalRuns("chmod 555 .") + sends("true") + write("hidden.js"),
      sends("true") + evalRuns("chmod 555 test") + write("test/b.js"),
      sends("true") + evalRuns("chmod 555 test") + sends("chmod 555 out") + write("test/b.js"),
      sends("true") + evalRuns("chmod 0 test") + write("test/b.js"),
      sends("true") + evalRuns("chmod 0 test") + list,
      evalRuns("chmod 0 test/a.js") + sends("chmod 555 .") + read("test/a.js"),
      evalRuns("chmod 0 test/a.js") + sends("true") + inCopy(""),
      evalRuns("chmod 555 test") + sends("true") + inCopy(write("test/b.js")),
      sends("true") + inCopy(evalRuns("chmod 555 .") + write("hidden.js")),
      sends("chmod 555 .") + write("/usr/hidden.js"),
    ],
    "file-missing eval": [sends("chmod 555 .") + read("misspelt")],
    passed: [sends("chmod 555 .") + evalRuns("chmod 755 .") + write("hidden.js")],
  }),
);

test("a workdir that the agent removes is its failure", () =>
  expectOutcomes(
    upload + sends('rm -r "$PWD"'),
    {
      "file-missing agent": [read("test/a.js")],
      failed: ['t.check(t.sandbox.file("test/a.js"), includes("a")).optional();'],
      passed: [write("hidden.js") + read("hidden.js")],
    },
    sandboxed(),
  ));
