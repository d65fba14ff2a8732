// The GitHub workflows of the docs: they are valid, they get their keys, and their commands work.
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { actionlint } from "../support/programs.ts";
import { repository } from "../support/project.ts";
import { direct, sends, suite } from "../support/suites.ts";

const yamlIn = (page) =>
  [...readFileSync(join(repository, "docs", page), "utf8").matchAll(/^```yaml\n(.*?)^```$/gms)].map(([, text]) => text);
const [gate] = yamlIn("how-to/gate-a-pull-request.md");
const [stepsWhenSure, shards] = yamlIn("ci.md");

function withSteps(workflow, replacements) {
  const { steps } = workflow.jobs.evals;
  for (const step of replacements)
    Object.assign(
      steps.find(({ name }) => name === step.name),
      step,
    );
  return stringify(workflow);
}

const workflows = { gate, "gate that stops when sure": withSteps(parse(gate), parse(stepsWhenSure)), shards };
const commandsOf = ({ steps }) => steps.flatMap(({ run = "" }) => /^npx niceeval (.*)/.exec(run)?.[1] ?? []);

test.skipIf(!actionlint).for(Object.entries(workflows))("the %s passes actionlint", ([, input]) => {
  const lint = (text) =>
    spawnSync(actionlint, ["-"], { input: text, encoding: "utf8", env: { PATH: dirname(actionlint) } });
  expect(lint(input)).toMatchObject({ status: 0, stdout: "" });
  expect(lint(input.replace("{{ secrets.", "{{ secret.")).status).toBe(1);
});

test.for(Object.entries(workflows))("every job of the %s has the key, and none starts for a fork", ([, text]) => {
  const { env, jobs } = parse(text);
  for (const job of Object.values(jobs)) {
    expect({ ...env, ...job.env }).toEqual({ ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" });
    expect((jobs[job.needs] ?? job).if).toContain("head.repo.full_name == github.repository");
  }
});

const checkout = (send = "return reply('');") =>
  suite({ a: sends("a"), b: sends("b") }, undefined, {
    "experiments/mine.ts": direct({ send: `log(input.text); ${send}` }),
  });
const copyResults = (from, to, folder = ".niceeval") =>
  cpSync(join(from.dir, ".niceeval"), join(to.dir, folder), { recursive: true });

test("a pull request is compared with main, and after an eviction only the floor can be asked", async () => {
  const [, compare, floor] = commandsOf(parse(gate).jobs.evals);
  const [main, worse, evicted] = [checkout(), checkout("return reply('', { status: 'failed' });"), checkout()];
  await main.run(floor);
  copyResults(main, worse);
  await worse.run(compare, { exit: 1 });
  await evicted.run(compare, { exit: 2 });
  await evicted.run(floor);
});

test("the shards make each attempt once, and the gate pays for none", async () => {
  const { shard, gate: last } = parse(shards).jobs;
  const [merged, folders] = [checkout(), []];
  for (const index of shard.strategy.matrix.shard) {
    const machine = checkout();
    await machine.run(commandsOf(shard)[0].replace("${{ matrix.shard }}", index));
    folders.push(`shards/shard-${index}`);
    copyResults(machine, merged, folders.at(-1));
  }
  const [merge, run] = commandsOf(last);
  await merged.run(merge.replace("shards/*", folders.join(" ")));
  expect([(await merged.report(run)).report, merged.logged()]).toMatchObject([{ exitCode: 0, reused: 10 }, []]);
});
