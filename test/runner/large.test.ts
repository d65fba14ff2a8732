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
  const { report, output } = await project.report("run", { exit: 1 });
  expect([report.passed, report.failed, output.includes("too early")]).toEqual([857, 143, false]);

  const { warnings, experiments } = await openResults(join(project.dir, ".niceeval"));
  const { attempts } = experiments[0].snapshots[0];
  const replies = await Promise.all(attempts.map(async (attempt) => (await attempt.events()).at(-1).text));
  expect([warnings, replies]).toEqual([[], Array.from({ length: 1000 }, (_, n) => String(n))]);
  const texts = project.find(".niceeval/**/result.json").map((path) => readFileSync(join(project.dir, path), "utf8"));
  expect(texts.filter((text) => !text.startsWith('{\n  "id": '))).toEqual([]);
  expect(project.find(".niceeval/**/*.tmp")).toEqual([]);
});

test("a large run that is killed pays again for no more attempts than were under way", async () => {
  const send = `if (input.text === unseen('LAST')) process.kill(process.pid, "SIGKILL");
    log(input.text); return reply(input.text);`;
  const project = suite({}, direct({ send }), { "evals/e.eval.ts": manyEvals(3000) });
  for (const LAST of ["700", "1500", "2300"])
    expect((await project.run("run --max-concurrency 4", { LAST, exit: 1 })).code).not.toBe(0);
  expect((await project.report("run", { exit: 1 })).report).toMatchObject({ passed: 2571, failed: 429 });
  expect(new Set(project.logged()).size).toBe(3000);
  expect(project.logged().length).toBeLessThanOrEqual(3000 + 3 * 3);
});

test("a run that reuses everything leaves a snapshot like any other, whatever its size", async () => {
  const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(1000) });
  const [first, again] = [await project.report("run", { exit: 1 }), await project.report("run", { exit: 1 })];
  expect([again.code, again.verdicts, again.report.reused]).toEqual([1, first.verdicts, 1000]);
  expect([snapshotsOf(project).length, project.logged().length]).toEqual([2, 1000]);
});

test("a snapshot that was read while it was still being copied is read again", async () => {
  const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(600) });
  await project.run("run", { exit: 1 });
  const [folder, aside] = [join(project.dir, snapshotsOf(project)[0], "../e/0007"), join(project.dir, "aside")];
  renameSync(folder, aside);
  await project.run("show");
  await project.run("run x e/0001");
  renameSync(aside, folder);
  expect((await project.run("show e/0007")).stdout).toContain("✗");
  expect((await project.report("run", { exit: 1 })).report.reused).toBe(600);
});

test("results read from a snapshot's cache are those of its files, and each is the caller's own", async () => {
  const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(20) });
  await project.run("run", { exit: 1 });
  await project.run("show");
  const read = async () => (await openResults(join(project.dir, ".niceeval"))).experiments[0].latest.attempts;
  const [cache] = project.find(".niceeval/x/*/.cache-*");
  const cached = await read();
  rmSync(join(project.dir, cache));
  const texts = (attempts) => attempts.map(({ result }) => JSON.stringify({ ...result, experiment: undefined }));
  expect(texts(cached)).toEqual(texts(await read()));

  cached[1].result.assertions[0].name = "changed";
  expect(cached[2].result.assertions[0].name).toBe("satisfies(predicate)");
});
