import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { repository } from "../support/project.ts";
import { direct, isAlive, sends, suite } from "../support/suites.ts";

const entry = join(repository, "dist/run.js");
const { run } = await import(entry);
const quiet = direct({ send: "return reply(JSON.stringify(ctx.flags));" });

test("it resolves to what --json writes, whatever the verdicts", async () => {
  const app = suite(
    {
      a: [`${sends("a")} t.check(t.reply, equals('{"n":"1"}'));`, 'tags: ["qa"]'],
      b: ["process.exit(1);", 'tags: ["qa"]'],
      c: "",
    },
    quiet,
  );
  const report = await run({
    cwd: app.dir,
    experiments: "x",
    evals: ["e"],
    tags: ["qa"],
    flag: { n: "1" },
    maxConcurrency: 1,
    json: "out.json",
  });
  expect(report).toEqual(app.json("out.json"));
  expect([report.exitCode, report.results.map(({ verdict }) => verdict)]).toEqual([3, ["passed", "errored"]]);
  expect((await run({ cwd: app.dir, evals: "e/c" })).results).toMatchObject([{ id: "e/c" }]);
});

test("it rejects as the command line would refuse", async () => {
  const { dir: cwd } = suite({ a: "" }, quiet);
  await expect(run({ cwd, runs: 0 })).rejects.toThrow('--runs is "0"');
  await expect(run({ cwd, experiments: ["y"] })).rejects.toThrow('no experiment matches "y"');
  await expect(run({ cwd, runz: 1 })).rejects.toThrow("runz");
});

const hangs = () => suite({ a: "", b: 'fs.writeFileSync("pid", String(process.pid)); await sleep(600_000);' }, quiet);

test("a signal stops it, and what had finished is reported", async () => {
  const [app, controller] = [hangs(), new AbortController()];
  const running = run({ cwd: app.dir, maxConcurrency: 1, signal: controller.signal });
  await vi.waitUntil(() => app.exists("pid"), 30_000);
  controller.abort();
  expect(await running).toMatchObject({ outcome: "interrupted", passed: 1 });
});

test("its caller ends by itself afterwards, and a caller that is killed leaves nothing", async () => {
  const app = hangs();
  const caller = (options) =>
    spawn(process.execPath, ["--input-type=module", "-e", `await (await import("${entry}")).run(${options})`], {
      cwd: app.dir,
      env: { ...process.env, TMPDIR: app.dir },
    });
  expect(await once(caller('{ evals: "e/a" }'), "exit")).toEqual([0, null]);
  const killed = caller("");
  await vi.waitUntil(() => app.exists("pid") && app.read("pid"), 30_000);
  killed.kill("SIGKILL");
  await vi.waitUntil(() => !isAlive(app.read("pid")), 30_000);
});
