import { cpSync, truncateSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { describe, expect, test } from "vitest";
import { openStore } from "../../src/results/store.ts";
import { project } from "../support/project.ts";
import { begin, oneTurn, result, sample, says, store, suite } from "./support.ts";

const HOSTILE = "\x1b[2J\x1b]0;x\x07\x9b<img src=x>";
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/;

function withResults() {
  const app = project();
  const json = async (args, env) => JSON.parse((await app.run(`${args} --json`, env)).stdout);
  return { ...app, root: join(app.dir, ".niceeval"), print: json };
}

function withSample() {
  const app = withResults();
  cpSync(sample, app.root, { recursive: true });
  return app;
}

function withSides(old, next, options) {
  const app = withResults();
  return { ...app, old: store(app.root, "old", old), next: store(app.root, "new", next, options) };
}

describe("show", () => {
  test("it combines each eval's newest snapshot", async () => {
    const app = withSample();
    expect((await app.run("show")).stdout).toMatch(
      /prompt\/new +66\.7% \(29\.7% to 90\.4%\) +8 +4 +0[^]*flaky: qa\/sum\/0000/,
    );
    expect((await app.print("show qa/sum --experiment prompt")).results).toHaveLength(12);
    expect(
      (await app.print("show qa/refund --history --experiment prompt/new")).snapshots.map(({ reused }) => reused),
    ).toEqual([3, 3, 0]);
  });

  test("it explains one attempt", async () => {
    const app = withSample();
    expect((await app.run("show @1l7tbq95")).stdout).toMatch(
      /expected: exit 0\n +received: exit 1[^]*fix-add\.eval\.ts:11 +t\.check/,
    );
    const { stdout } = await app.run("show --eval --execution --timing --diff @1l7tbq95");
    expect(stdout).toMatch(
      /11 │.*\n +│ +✗ commandSucceeded[^]*→ Bash[^]*turn s1\/t2[^]*\+exports\.add = \(a, b\) => a \* b/,
    );
    expect((await app.run("show @1l7tbq95 --diff=NOTES.md")).stdout).not.toContain("add.js");
    expect(await app.print("show @1l7tbq95")).toMatchObject({
      verdict: "failed",
      diff: { files: { "add.js": { net: "modified" } } },
    });
  });

  test.each([
    ["show qa/refnud", /Nearest: qa\/refund/],
    ["show @1aaaaaaa", /no attempt @1aaaaaaa/],
    ["show @nope", /not a locator/],
    ["show prompt/old", /Write --experiment prompt\/old/],
    ["show --diff", /shows one attempt/],
  ])("%s exits 2", async (args, message) => {
    expect((await withSample().run(args, { exit: 2 })).stderr).toMatch(message);
  });

  test("spans nest under their turn, and agent text is inert", async () => {
    const app = withResults();
    const turn = { id: "n1", kind: "turn", label: "s1/t1", startOffsetMs: 0, durationMs: 9 };
    const span = { traceId: "t", turn: "s1/t1", startMs: 0, endMs: 5 };
    const trace = [
      { ...span, spanId: "1", name: "chat", kind: "model" },
      { ...span, spanId: "2", parentSpanId: "1", name: HOSTILE, kind: "tool" },
    ];
    const evidence = {
      ...oneTurn([says(HOSTILE), { type: "action.called", callId: "c", name: HOSTILE, input: HOSTILE }]),
      trace,
    };
    const { locator } = begin(app.root, HOSTILE).write(
      result(HOSTILE, 0, "E", { phases: [{ name: "eval.run", durationMs: 9, children: [turn] }] }),
      evidence,
    );
    const runs = await Promise.all(
      ["", "--history", locator, `${locator} --json`, `${locator} --execution --timing`].map((args) =>
        app.run(`show ${args}`.trim()),
      ),
    );
    for (const { output } of runs) expect(output).not.toMatch(CONTROL);
    expect(runs.at(-1).stdout).toMatch(/\n {2}turn s1\/t1.*\n {4}model chat.*\n {6}tool /);
  });

  test("a flag that is given twice has its last value", async () => {
    const { experiments } = await withSample().print("show --experiment prompt/new --experiment prompt/old");
    expect(experiments.map(({ id }) => id)).toEqual(["prompt/old"]);
  });

  test.each([
    { assertions: [{ name: "a", severity: "gate", outcome: "failed" }] },
    { assertions: [{ name: "a", severity: "gate", outcome: "failed", score: 0, received: { a: 1 } }] },
    { description: 5 },
    { tags: "fast" },
    { diagnostics: [null] },
    { phases: [{ name: "eval.run", durationMs: 1, children: [{}] }] },
    { usage: { inputTokens: 1, outputTokens: 1, cacheReadTokens: "1" } },
  ])("a result with %j is named as damaged, and the rest shows", async (damage) => {
    const app = withResults();
    store(app.root, "x", { good: "P", bad: "F" });
    const [file] = app.find(".niceeval/**/bad/a0/result.json");
    app.write({ [file]: JSON.stringify({ ...app.json(file), ...damage }) });
    const { stdout, stderr } = await app.run("show");
    expect([stdout, stderr]).toEqual([expect.stringContaining("✓ good"), expect.stringContaining(file)]);
  });

  test("an event that lacks its text is named as damaged, and one of a later version is shown", async () => {
    const app = withResults();
    const writer = begin(app.root);
    const show = (id, event) =>
      app.run(`show ${writer.write(result(id, 0, "P"), oneTurn([event])).locator} --execution`);
    expect((await show("later", { type: "checkpoint" })).stdout).toContain("checkpoint");
    expect((await show("bad", { type: "error" })).stderr).toContain("events.json");
  });

  test("a result that is cut short is named, and its snapshot is incomplete", async () => {
    const app = withResults();
    truncateSync(join(store(app.root, "x", { a: "P", b: "F" }).dir, "b/a0/result.json"), 30);
    const { stdout, stderr } = await app.run("show");
    expect(stderr).toMatch(/warning: .*b\/a0\/result\.json/);
    expect(stdout).toContain("x is incomplete: no result for 1 planned attempt (b)");
  });
});

describe("compare", () => {
  test("one eval that broke is worse, and is named with a locator from each side", async () => {
    const app = withSides(
      suite(20, () => "PPPPPPPPPP"),
      suite(20, (index) => (index === 7 ? "F" : "P").repeat(10)),
    );
    expect(await app.print("compare old new", { exit: 1 })).toMatchObject({
      outcome: "worse",
      difference: -0.05,
      regressed: ["e7"],
      improved: [],
    });
    const { stdout } = await app.run("compare old new --markdown comment.md", { exit: 1 });
    expect(stdout).toContain(
      `e7  10/10 ${app.old.stored[70].locator}  → 0/10 ${app.next.stored[70].locator}  beyond chance`,
    );
    expect(app.read("comment.md")).toContain("## `new` against `old`: worse");
  });

  test("a broad shift is worse one way, and better the other", async () => {
    const app = withSides(
      suite(20, () => "P"),
      suite(20, (index) => (index < 9 ? "F" : "P")),
    );
    expect(await app.print("compare old new", { exit: 1 })).toMatchObject({ outcome: "worse" });
    expect(await app.print(`compare ${app.next.dir}/snapshot.json ${app.old.dir}`)).toMatchObject({
      outcome: "better",
    });
  });

  test("one attempt is inconclusive, and says what would settle it", async () => {
    const app = withSides({ a: "P", gone: "P" }, { a: "F", added: "P" });
    const expected = {
      outcome: "inconclusive",
      onlyInBaseline: ["gone"],
      onlyInCandidate: ["added"],
      power: { moreAttempts: 7 },
    };
    expect(await app.print("compare old new")).toMatchObject(expected);
    await app.run("compare old new --require no-worse", { exit: 3 });
  });

  test("300 evals that pass on both sides are no worse, within a margin that they can show", async () => {
    const app = withSides(
      suite(300, () => "P"),
      suite(300, () => "P"),
    );
    expect(await app.print("compare old new --require no-worse")).toMatchObject({ outcome: "no-worse" });
    expect((await app.print("compare old new --margin 1")).outcome).toBe("inconclusive");
  });

  test.each([
    ["errors on one eval", (index) => (index === 0 ? "E" : "P").repeat(10), 3],
    ["missing attempts", (index) => (index === 0 ? "." : "P").repeat(10), 3],
    ["nothing but skips", () => "S".repeat(10), 3],
    ["nothing but errors", () => "E".repeat(10), 3],
    ["one stray error", (index) => (index === 0 ? "E" : "P") + "P".repeat(9), 0],
  ])("unknown attempts that could hide a regression exit 3: %s", async (_name, marksOf, exit) => {
    const app = withSides(
      suite(20, () => "P".repeat(10)),
      suite(20, marksOf),
    );
    expect(await app.print("compare old new", { exit })).toMatchObject({ outcome: exit ? "inconclusive" : "no-worse" });
  });

  test("sides that cannot be compared exit 2", async () => {
    const app = withSides({ a: "PP" }, { a: "P." }, { earlyExit: true });
    store(app.root, "other", { b: "P" });
    for (const [side, reason] of [
      ["new", "early exit"],
      ["other", "no eval in common"],
      ["nwe", "not an experiment"],
    ]) {
      expect((await app.run(`compare old ${side}`, { exit: 2 })).stderr).toContain(reason);
    }
  });

  test("a named baseline stands against every experiment that shares an eval with it", async () => {
    const app = withSides({ a: "PPPPP" }, { a: "FFFFF" });
    store(app.root, "other", { b: "P" });
    for (const baseline of ["old", app.old.dir]) {
      const { stdout, stderr } = await app.run(`compare ${baseline} .niceeval`, { exit: 1 });
      expect(stdout).toMatch(/WORSE +new[^]*reused: 5 of 5 attempts/);
      expect(stderr).toBe("warning: other in .niceeval has no counterpart, so it is not compared\n");
    }
  });

  test("results folders pair by experiment, and name what changed", async () => {
    const app = withResults();
    const defined = (hash) => ({ inputs: { parts: { "eval:a.eval.ts": hash } } });
    for (const id of ["x", "y"]) store(join(app.dir, "main"), id, { a: "PPPPP" }, { each: defined("1") });
    store(app.root, "x", { a: "PPPPP" });
    store(app.root, "y", { a: "FFFFF" }, { each: defined("2"), flags: { skill: true } });
    const found = await app.print("compare main .niceeval", { exit: 1 });
    expect(found).toMatchObject({
      definitionChanged: ["a"],
      settings: [{ name: "flags.skill", candidate: "true" }],
    });
    expect(found.comparisons.map(({ outcome }) => outcome)).toEqual(["inconclusive", "worse"]);
    expect((await app.print("compare main x")).baseline.experimentId).toBe("x");
  });
});

describe("merge", () => {
  function shard(app, index, plan = "p") {
    const writer = begin(join(app.dir, `s${index}`), "x", {
      runs: 3,
      selectedEvalIds: ["a", "b"],
      shard: { index, count: 3, plan },
    });
    const stored = ["a", "b"].map((id) => writer.write(result(id, index - 1, "P"), oneTurn([says(`shard ${index}`)])));
    writer.finish();
    return stored;
  }

  test("shards become one run, once, and a missing one is named", async () => {
    const app = withResults();
    const [, [second]] = [1, 2, 3].map((index) => shard(app, index));
    expect((await app.run("merge s1 s3", { exit: 3 })).stderr).toContain("missing: shard 2/3");
    expect((await app.print("show")).experiments).toMatchObject([{ attempts: 4, missing: 2 }]);
    await app.run("merge s1 s2 s3");
    const files = app.find(".niceeval/**");
    await app.run("merge s3 s2 s1 s1");
    expect(app.find(".niceeval/**")).toEqual(files);
    expect((await app.print("show")).experiments).toMatchObject([{ attempts: 6, missing: 0 }]);
    const reusable = openStore(app.root, expect.fail)
      .current("x")
      .attempts.find(({ result }) => result.id === "a" && result.attempt === 1);
    expect([reusable.locator, (await reusable.turns())[0].events]).toEqual([second.locator, [says("shard 2")]]);
  });

  test("a shard that this project ran counts, and an unfinished run can be merged again as it grows", async () => {
    const app = withResults();
    for (const index of [1, 2, 3]) shard(app, index);
    cpSync(join(app.dir, "s1"), app.root, { recursive: true });
    await app.run("merge s2 s3");
    const writer = begin(join(app.dir, "live"), "y");
    for (const id of ["a", "b"]) {
      writer.write(result(id, 0, "P"), oneTurn([]));
      await app.run("merge live");
    }
    expect((await app.print("show")).experiments).toMatchObject([{ attempts: 6 }, { attempts: 2 }]);
  });

  test("shards of differing inputs are refused", async () => {
    const app = withResults();
    shard(app, 1);
    shard(app, 2, "other");
    expect((await app.run("merge s1 s2", { exit: 2 })).stderr).toContain("not of one run");
    expect(app.exists(".niceeval")).toBe(false);
  });

  test("other results are copied with their evidence", async () => {
    const app = withResults();
    await app.run(["merge", sample]);
    expect((await app.run("show @1nfhx5d2 --eval --execution")).stdout).toMatch(/defineEval[^]*30 days/);
    expect((await app.print("show")).results).toHaveLength(26);
  });
});

describe("export", () => {
  test("ATIF has whole prompt totals, and each result in the step of its call", async () => {
    const app = withResults();
    const call = (input) => ({ type: "action.called", callId: "c", name: "sh", input });
    const done = (output) => ({ type: "action.result", callId: "c", status: "completed", output });
    const usage = { inputTokens: 100, cacheReadTokens: 900, cacheWriteTokens: 50, outputTokens: 7 };
    begin(app.root).write(
      result("a", 0, "P", { usage }),
      oneTurn([{ type: "thinking", text: "hm" }, call("ls"), done({ n: 1 }), call({}), says("ok"), done("2")]),
    );
    const { steps, final_metrics } = JSON.parse((await app.run("export --format atif")).stdout);
    expect(final_metrics).toMatchObject({
      total_prompt_tokens: 1050,
      total_cached_tokens: 900,
      total_completion_tokens: 7,
      total_steps: 4,
    });
    expect(final_metrics).not.toHaveProperty("total_cost_usd");
    expect(steps).toMatchObject([
      { step_id: 1, source: "user", message: "go" },
      {
        step_id: 2,
        reasoning_content: "hm",
        tool_calls: [{ arguments: { input: "ls" } }],
        observation: { results: [{ content: '{"n":1}' }] },
      },
      {
        step_id: 3,
        tool_calls: [{ tool_call_id: "c#2" }],
        observation: { results: [{ source_call_id: "c#2", content: "2" }] },
      },
      { step_id: 4, source: "agent", message: "ok" },
    ]);
  });

  test("several trajectories go to a folder", async () => {
    const app = withSample();
    await app.run("export --format atif", { exit: 2 });
    await app.run("export --format atif --out out qa/refund");
    expect(app.find("out/**/trajectory.json")).toHaveLength(6);
  });

  test("no CSV cell is a formula", async () => {
    const app = withResults();
    const ids = ["=1+1", "+1", "-1", "@x", "\t=1", "\r=1", "＝1", 'a,"b"\n=c', HOSTILE];
    store(app.root, "x", Object.fromEntries(ids.map((id) => [id, "F"])));
    const { stdout } = await app.run("export --format csv");
    const { data: rows, errors } = Papa.parse(stdout, { header: true, delimiter: ",", skipEmptyLines: true });
    expect(errors).toEqual([]);
    expect(rows.map((row) => row.eval)).toEqual(expect.arrayContaining(["'=1+1", 'a,"b"\n=c']));
    expect([rows.length, rows[0].cost_usd, CONTROL.test(stdout)]).toEqual([ids.length, "", false]);
    for (const cell of rows.flatMap(Object.values)) expect(cell).not.toMatch(/^\s*[=+\-@＝]/);
  });
});

test("clean needs a yes, and never forgets a kept sandbox", async () => {
  const app = withSample();
  app.write({ ".niceeval/sandboxes/0123456789ab.json": "{}" });
  expect((await app.run("clean", { exit: 2 })).stderr).toContain("--yes");
  expect(app.find(".niceeval/**/snapshot.json")).toHaveLength(6);
  expect((await app.run("clean --yes")).stdout).toContain("Deleted 6 snapshots");
  expect(app.find(".niceeval/**")).toEqual([".niceeval/sandboxes/0123456789ab.json"]);
});
