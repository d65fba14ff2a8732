import { expect, test } from "vitest";
import { scratch } from "../support/project.ts";
import { sandboxed, sends, suite } from "../support/suites.ts";

/** A local sandbox is marked as kept by a file beside its home. A folder in that place makes the marking fail. */
const BLOCK_THE_MARK = `fs.mkdirSync(ctx.sandbox.sandboxId + "/kept"); await ctx.sandbox.runShell(input.text); return reply("");`;

test("a sandbox that cannot be suspended stays, and the warning's commands reach and stop it", async () => {
  const env = { TMPDIR: scratch() };
  const { report, run, find } = suite({ one: sends("echo paid >work.txt") }, sandboxed({ send: BLOCK_THE_MARK }));
  const { results, output } = await report("run --keep-sandbox=all", env);
  const [{ sandbox, diagnostics, phases }] = results;
  expect([sandbox, diagnostics]).toMatchObject([{ kept: true }, [{ code: "sandbox-suspend-failed" }]]);
  expect(phases.at(-1)).toMatchObject({ name: "sandbox.suspend", failed: true });

  const [enter, stop] = ["enter", "stop"].map((verb) => output.match(`\`niceeval (sandbox ${verb} \\w+)\``)[1]);
  expect((await run(`${enter} -- cat work.txt`, env)).stdout).toBe("paid\n");
  expect((await run(stop, env)).stdout).toContain("stopped");
  expect(find(".niceeval/sandboxes/*.json")).toEqual([]);
});

test("a sandbox that is gone is not said to be kept", async () => {
  const send = `fs.rmSync(ctx.sandbox.sandboxId, { recursive: true }); return reply("");`;
  const { report, find } = suite({ one: sends("a") }, sandboxed({ send }));
  const [{ sandbox, diagnostics }] = (await report("run --keep-sandbox=all", { exit: 3 })).results;
  expect([sandbox.kept, diagnostics.map(({ code }) => code)]).toEqual([undefined, ["keep-failed"]]);
  expect(find(".niceeval/sandboxes/*.json")).toEqual([]);
});
