import { expect, test, vi } from "vitest";
import { direct, sends, suite } from "../support/suites.ts";

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

/** Its agents answer only once `release` has been called. */
function held() {
  const experiment = direct({
    send: `log(ctx.experimentId + " " + input.text + " " + process.pid);
      while (!fs.existsSync(".niceeval/.go")) await sleep(20);
      return reply("ok");`,
  });
  const app = suite({ a: sends("a"), b: sends("b") }, experiment, { "experiments/y.ts": experiment });
  return {
    ...app,
    release: () => app.write({ ".niceeval/.go": "" }),
    calls: (count) => until(() => expect(app.logged()).toHaveLength(count)),
    async waiting(args) {
      const run = app.start(args);
      await until(() => expect(run.seen.stderr).toContain("waiting for another run of x"));
      return run;
    },
  };
}

test("a second run waits, and then reuses, or with --force runs; Ctrl+C ends the wait", async () => {
  const app = held();
  const first = app.start("run x");
  await app.calls(2);
  const [second, impatient] = await Promise.all([app.waiting("run y,x"), app.waiting("run x")]);
  expect(second.seen.stderr).toContain(`(process ${first.child.pid})`);
  impatient.child.kill("SIGINT");
  expect((await impatient.done).code).toBe(130);
  await app.run("run x --dry");
  expect((await app.run("clean --keep 1", { exit: 2 })).stderr).toContain("a run of x is writing");
  const forced = await app.waiting("run x e/a --force");
  app.release();
  const codes = await Promise.all([first, second, forced].map(async ({ done }) => (await done).code));
  expect(codes).toEqual([0, 0, 0]);
  expect(
    app
      .logged()
      .map((line) => line.slice(0, 3))
      .sort(),
  ).toEqual(["x a", "x a", "x b", "y a", "y b"]);
  expect(app.find(".niceeval/.claim-*")).toEqual([]);
});

test("runs that start together, with their experiments in any order, pay once", async () => {
  const app = held();
  app.release();
  const runs = await Promise.all(["x,y", "y,x", "y", "x"].map((names) => app.run(`run ${names}`)));
  expect([runs.map(({ code }) => code), app.logged().length]).toEqual([[0, 0, 0, 0], 4]);
});

test("shards, variants and other experiments do not wait", async () => {
  const app = held();
  const runs = ["x --shard 1/2", "x --shard 2/2", "x --model m", "y"].map((args) => app.run(`run ${args}`));
  await app.calls(6);
  app.release();
  for (const { code, output } of await Promise.all(runs))
    expect([code, /waiting for/.test(output)]).toEqual([0, false]);
});

test("a run that was killed holds nothing up", async () => {
  const app = held();
  const first = app.start("run x");
  await app.calls(2);
  const second = await app.waiting("run x");
  first.child.kill("SIGSTOP");
  process.kill(Number(app.logged()[0].split(" ")[2]), "SIGKILL");
  first.child.kill("SIGKILL");
  await app.calls(4);
  app.release();
  expect([(await second.done).code, app.find(".niceeval/.claim-*")]).toEqual([0, []]);
});
