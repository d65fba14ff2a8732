import { expect, test } from "vitest";
import { project } from "../support/project.ts";

const files = {
  "experiments/echo.ts": `
    import { appendFileSync } from "node:fs";
    import { defineExperiment } from "niceeval";
    import { completeCoverage, defineAgent } from "niceeval/adapter";
    const send = async ({ text }) => {
      appendFileSync("calls.log", "x");
      return { status: "completed", events: [{ type: "message", role: "assistant", text }] };
    };
    export default defineExperiment({ runs: 3, agent: defineAgent({ name: "echo", coverage: completeCoverage, send }) });`,
  "evals/say.eval.ts": `
    import { defineEval } from "niceeval";
    import { equals } from "niceeval/expect";
    export default ["yes", "no"].map((word) =>
      defineEval({
        async test(t) {
          await t.send(word);
          t.check(t.reply, equals("yes"));
        },
      }),
    );`,
};

const placesOf = (results) => results.map(({ id, attempt, verdict }) => `${id} ${attempt} ${verdict}`).sort();

test("three shards, merged into a fourth project, are one whole run that is not paid for again", async () => {
  const shards = [1, 2, 3].map(() => project(files));
  await Promise.all(shards.map((shard, index) => shard.run(`run --shard ${index + 1}/3`, { exit: 1 })));
  const app = project(files);
  await app.run(["merge", ...shards.map(({ dir }) => dir)]);
  const shown = JSON.parse((await app.run("show --json")).stdout);
  const whole = await project(files).report("run", { exit: 1 });
  expect(placesOf(shown.results)).toEqual(placesOf(whole.results));
  expect(shown.experiments[0]).toMatchObject({
    missing: 0,
    passRate: 0.5,
    interval: whole.report.experiments[0].interval,
  });
  const again = await app.report("run", { exit: 1 });
  expect([again.report.reused, app.exists("calls.log")]).toEqual([6, false]);
  expect((await app.run(`show ${again.results.at(-1).locator} --eval`)).stdout).toMatch(/t\.check.*\n.*✗ equals/);
});

test("the public reporters write their files, with reused attempts too", async () => {
  const config = `
    import { Artifacts, Json, JUnit } from "niceeval/reporters";
    export default { reporters: [Artifacts(), Artifacts("copy"), Json("out/a.json"), JUnit("out/a.xml")] };`;
  const app = project({ ...files, "niceeval.config.ts": config });
  await app.run("run --runs 1", { exit: 1 });
  const { results } = await app.report("run", { exit: 1 });
  expect(app.json("out/a.json")).toMatchObject({ passed: 3, failed: 3 });
  expect(app.read("out/a.xml").match(/<testcase/g)).toHaveLength(6);
  expect(app.find(".niceeval/**/snapshot.json")).toHaveLength(2);
  expect(app.find("copy/**/events.json")).toHaveLength(8);
  expect(placesOf(JSON.parse((await app.run("show --run copy --json")).stdout).results)).toEqual(placesOf(results));
});

test.each(["human", "ci", "agent"])(
  "with %s output, a closed stdout costs no result and no report",
  async (profile) => {
    const app = project(files);
    const { child, done } = app.start(`run echo say/0000 --output ${profile} --junit a.xml`);
    child.stdout.destroy();
    expect((await done).code).toBe(0);
    expect([app.find(".niceeval/**/result.json").length, app.exists("a.xml")]).toEqual([3, true]);
  },
);
