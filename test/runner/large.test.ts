import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openResults } from "../../src/entries/results.ts";
import { direct, manyEvals, suite } from "../support/suites.ts";

const snapshotsOf = (project) => project.find(".niceeval/x/*/snapshot.json");

test("every attempt of a large run is stored whole, and before it is reported", async () => {
  const config = `import * as fs from "node:fs";
    export default { reporters: [{ onEvalComplete({ id }) {
      const [snapshot] = fs.readdirSync(".niceeval/x");
      if (!fs.existsSync(".niceeval/x/" + snapshot + "/" + id + "/a0/result.json")) console.log("too early");
    } }] };`;
  const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(1000), "niceeval.config.ts": config });
  const { report, output } = await project.report();
  expect([report.passed, report.failed, output.includes("too early")]).toEqual([857, 143, false]);

  const { warnings, experiments } = await openResults(join(project.dir, ".niceeval"));
  const { attempts } = experiments[0].snapshots[0];
  const replies = await Promise.all(attempts.map(async (attempt) => (await attempt.events()).at(-1).text));
  expect([warnings, replies]).toEqual([[], Array.from({ length: 1000 }, (_, n) => String(n))]);
  const texts = project.find(".niceeval/**/result.json").map((path) => readFileSync(join(project.dir, path), "utf8"));
  expect(texts.filter((text) => !text.startsWith('{\n  "id": '))).toEqual([]);
  expect(project.find(".niceeval/**/*.tmp")).toEqual([]);
});

test("a large run's files are written by another thread, which still loads what evals import late", async () => {
  const config = `import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const { renameSync } = fs;
    fs.renameSync = (from, to) => (to.endsWith("result.json") && console.log("written here"), renameSync(from, to));
    syncBuiltinESMExports();
    export default {};`;
  const send = 'return reply(input.text === "600" ? (await import("../late.ts")).one : "1");';
  const files = { "niceeval.config.ts": config, "late.ts": 'export const one: string = "1";' };
  const runOf = (count) => suite({}, direct({ send }), { ...files, "evals/e.eval.ts": manyEvals(count) }).report();
  const [small, large] = [await runOf(10), await runOf(1000)];
  expect([small.report.passed, small.output.includes("written here")]).toEqual([10, true]);
  expect([large.report.passed, large.output.includes("written here")]).toEqual([1000, false]);
});

test("a large run that is killed pays again for no more attempts than were under way", async () => {
  const send = `if (input.text === process.env.LAST) process.kill(process.pid, "SIGKILL");
    log(input.text); return reply(input.text);`;
  const project = suite({}, direct({ send }), { "evals/e.eval.ts": manyEvals(3000) });
  for (const LAST of ["700", "1500", "2300"])
    expect((await project.run("run --max-concurrency 4", { LAST })).code).not.toBe(0);
  expect((await project.report()).report).toMatchObject({ passed: 2571, failed: 429 });
  expect(new Set(project.logged()).size).toBe(3000);
  expect(project.logged().length).toBeLessThanOrEqual(3000 + 3 * 3);
});

test("the last snapshot stands for a large run that would only copy it", async () => {
  const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(1000) });
  const first = await project.report();
  // The second reads the snapshot to index it, and the third goes by that index.
  for (const again of [await project.report(), await project.report()]) {
    expect(again.output).toContain("nothing has changed since the last run");
    expect([again.code, again.verdicts, again.report.reused]).toEqual([1, first.verdicts, 1000]);
    expect(again.report.snapshots).toEqual(first.report.snapshots);
  }
  expect([snapshotsOf(project).length, project.logged().length]).toEqual([1, 1000]);

  expect((await project.report("run --budget 5")).report.reused).toBe(1000);
  expect(snapshotsOf(project), "its settings differ").toHaveLength(2);
  expect(project.find(".niceeval/**/result.json")).toHaveLength(2000);

  project.write({ "evals/e.eval.ts": manyEvals(1000).replace("rest > 0", "rest < 0") });
  await project.run("run x e/0001");
  project.write({ "evals/e.eval.ts": manyEvals(1000) });
  expect((await project.report("run --budget 5")).report.reused).toBe(1000);
  expect(snapshotsOf(project), "another snapshot is newer").toHaveLength(4);
  expect((await project.run("show e/0001")).stdout).toContain("✓");
});

test("a snapshot that was read while it was still being copied is read again", async () => {
  const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(600) });
  await project.run("run");
  const [folder, aside] = [join(project.dir, snapshotsOf(project)[0], "../e/0007"), join(project.dir, "aside")];
  renameSync(folder, aside);
  await project.run("show");
  await project.run("run x e/0001");
  renameSync(aside, folder);
  expect((await project.run("show e/0007")).stdout).toContain("✗");
  expect((await project.report()).report.reused).toBe(600);
});

test("results read from a large snapshot's cache are those of its files, and each is the caller's own", async () => {
  const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(2000) });
  await project.run("run");
  const read = async () => (await openResults(join(project.dir, ".niceeval"))).experiments[0].latest.attempts;
  const [cache] = project.find(".niceeval/x/*/.cache-*");
  const cached = await read();
  rmSync(join(project.dir, cache));
  const texts = (attempts) => attempts.map(({ result }) => JSON.stringify({ ...result, experiment: undefined }));
  expect(texts(cached)).toEqual(texts(await read()));

  cached[1].result.assertions[0].name = "changed";
  expect(cached[2].result.assertions[0].name).toBe("satisfies(predicate)");
});
