import { expect, test } from "vitest";
import { sandboxed, suite } from "../support/suites.ts";

test("workspace.diff lists each turn's diff, also of a turn that was cut short", async () => {
  const body = 'await t.send("touch a b"); await t.send("true"); await t.send("touch c; sleep 600");';
  const { results } = await suite({ one: [body, "timeoutMs: 4000"] }, sandboxed()).report("run", { exit: 1 });
  const diff = results[0].phases.find(({ name }) => name === "workspace.diff");
  expect(diff.children.map(({ kind, label }) => `${kind}: ${label}`)).toEqual([
    "operation: diff of s1/t1 · 2 files",
    "operation: diff of s1/t2 · 0 files",
    "operation: diff of s1/t3 · 1 file",
  ]);
  expect(diff.durationMs).toBeGreaterThanOrEqual(diff.children.reduce((sum, { durationMs }) => sum + durationMs, 0));
});
