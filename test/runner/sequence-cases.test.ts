// Reduced from failures of the model in sequences.test.ts, which `play` checks after every step.
import { expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { play } from "../support/sequences/play.ts";
import { direct, sends, suite } from "../support/suites.ts";

const ONLY_A = { run: { only: "a" } };

test("a result that a file of the agent's made out of date stays so after further runs of another eval", () =>
  play([{ run: {} }, { edit: { systemPrompt: 1 } }, ONLY_A, ONLY_A]));

test("a merged result is out of date if the agent has read other files since", () =>
  play([{ elsewhere: { results: "none", edit: { systemPrompt: 1 }, run: {} } }, ONLY_A, { merge: true }]));

test("a merged result is kept if the agent has read the same files since", () =>
  play([{ elsewhere: { results: "none", run: {} } }, ONLY_A, { merge: true }]));

test("a replay does not bring back an attempt whose agent read other files", () =>
  play([
    { run: {} },
    { edit: { evalHelper: 1 } },
    { run: { budget: 1 } },
    { edit: { systemPrompt: 1 } },
    ONLY_A,
    { replay: {} },
  ]));

test.each(["copied", "none"])("an earlier shard that read other files is not joined (results: %s)", (results) =>
  play([
    { shards: { index: 2, first: "home", second: "lost" } },
    { edit: { systemPrompt: 1 } },
    { shards: { results, first: "copy", second: "lost" } },
    { merge: true },
  ]),
);

test("shards that ran in turn in one folder are joined whole, though nothing is cached", async () => {
  const project = suite({ one: sends("1"), two: sends("2") }, direct({ keys: "cache: false" }));
  for (const shard of ["1/2", "2/2"]) await project.run(`run --shard ${shard}`);
  expect((await project.run("merge .niceeval")).stdout).toMatch(/2 attempts/);
});

test.each([
  ["first", 2],
  ["second", 1],
])("a merged result counts only under the newest run's judge (%s)", async (judge, attempts) => {
  const { url } = await model(() => ({ calls: [{ name: "select_choice", input: { reasons: "so", choice: "Y" } }] }));
  const env = (name) => ({ NICEEVAL_JUDGE_MODEL: name, NICEEVAL_JUDGE_KEY: "made-up-key", NICEEVAL_JUDGE_BASE: url });
  const body = `${sends("1")} t.judge.autoevals.closedQA("Polite?").gate();`;
  const [there, here] = [suite({ one: body, two: body }), suite({ one: body, two: body })];
  await there.run("run", env("first"));
  await here.run("run x e/one", env(judge));
  await here.run(["merge", `${there.dir}/.niceeval`]);
  expect(JSON.parse((await here.run("show --json")).stdout).experiments[0].passed).toBe(attempts);
});
