import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { cli, scratch } from "../support/project.ts";
import { hasTmux } from "../support/services.ts";
import { direct, sends, source, suite } from "../support/suites.ts";

const one = (body, head = "") => source(`${head} export default { async test(t) { ${body} } };`);

function watch(app, args = "run --watch") {
  const { child, seen, done } = app.start(args);
  let rounds = 0;
  /** Does something, and resolves to what the round that follows prints. */
  async function after(act) {
    const from = rounds === 0 ? 0 : seen.output.length;
    rounds++;
    act();
    await vi.waitFor(
      () => expect(seen.output.split("watching for changes").length - 1, seen.output).toBeGreaterThanOrEqual(rounds),
      60_000,
    );
    return seen.output.slice(from);
  }
  return {
    child,
    done,
    after,
    started: after(() => {}),
    save: (files) => after(() => app.write(files)),
    press: (keys) => after(() => child.stdin.write(keys)),
  };
}

test("it runs what a saved file affects, says why, and survives a broken one", async () => {
  const app = suite({ a: sends("a") }, direct(), {
    "evals/b.eval.ts": one("await t.send(word);", 'import { word } from "../lib/word.ts";'),
    "evals/c.eval.ts": one('await t.send(fs.readFileSync("data/c.txt", "utf8"));'),
    "lib/word.ts": 'export const word = "b";',
    "data/c.txt": "c",
  });
  const { started, save, child, done } = watch(app, "run --watch --max-concurrency 1");
  await started;
  expect(await save({ "lib/word.ts": 'export const word = "B";' })).toContain(
    "lib/word.ts changed, which affects 1 eval file",
  );
  await save({ "data/c.txt": "C" });
  expect(await save({ "lib/word.ts": 'export { word } from "./new.ts";' })).toContain("evals/b.eval.ts does not load");
  await save({ "lib/new.ts": 'export const word = "new";' });
  await save({ "evals/sub/d.eval.ts": one(sends("d")) });
  expect(app.logged().join(" ")).toBe("b c a B C new d");
  await save({ "experiments/x.ts": direct({ keys: 'model: "other"' }) });
  expect(app.logged().slice(7).join(" ")).toBe("new C a d");
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
  expect(JSON.parse((await app.run("show --json")).stdout).experiments).toMatchObject([{ passed: 4, missing: 0 }]);
});

test("it sees .env and declared inputs", async () => {
  const experiment = direct({ send: "log(process.env.WORD); return reply('a');", keys: 'inputs: ["app/**/*.py"]' });
  const app = suite({ a: sends("a") }, experiment, { ".env": "WORD=one", "app/main.py": "1" });
  const { started, save } = watch(app);
  await started;
  await save({ ".env": "WORD=two" });
  expect(await save({ "app/lib/new.py": "2" })).toContain("app/lib/new.py changed");
  expect(app.logged()).toEqual(["one", "two", "two"]);
});

test("work that is expected to cost too much waits for a key", async () => {
  const dear = (model) =>
    direct({
      send: "log(ctx.model); return reply('a', { usage: { inputTokens: 1, outputTokens: 1, costUSD: 2 } });",
      keys: `model: "${model}"`,
    });
  const app = suite({ a: sends("a") }, dear("first"));
  const { started, save, press, child, done } = watch(app);
  await started;
  expect(await save({ "experiments/x.ts": dear("second") })).toContain(
    "expected to cost $2.00, and --watch-budget is $0.50",
  );
  expect(app.logged()).toEqual(["first"]);
  await press("y\n");
  expect(app.logged()).toEqual(["first", "second"]);
  child.stdin.write("q\n");
  expect((await done).code).toBe(0);
});

test("replay --watch never calls the agent", async () => {
  const app = suite({ a: sends("a") });
  await app.run("run");
  const { started, save } = watch(app, "replay x --watch");
  await started;
  const edited = app.read("evals/e.eval.ts").replace(".succeeded()", '.messageIncludes("z")');
  expect(await save({ "evals/e.eval.ts": edited })).toContain("passed → failed");
  expect(app.logged()).toEqual(["a"]);
});

describe.skipIf(!hasTmux)("in a terminal", () => {
  function terminal(app, args) {
    const socket = join(scratch(), "tmux");
    const tmux = (...words) =>
      spawnSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...words], {
        encoding: "utf8",
        env: { PATH: process.env.PATH, LANG: "C.UTF-8" },
      }).stdout;
    onTestFinished(() => void tmux("kill-server"));
    const script = `"$0" "$1" ${args}; echo "exit $? $(stty -a | grep -ow -- '-\\?echo')"; sleep 600`;
    tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", app.dir, "sh", "-c", script, process.execPath, cli);
    const screen = () => tmux("capture-pane", "-p", "-S", "-");
    const shows = (pattern) =>
      vi.waitFor(() => (expect(screen()).toMatch(pattern), screen()), { timeout: 60_000, interval: 100 });
    return { shows, press: (...keys) => tmux("send-keys", ...keys) };
  }
  const quiet = direct({ send: "return reply(input.text);" });

  test("the live display shows an attempt under way, and leaves only the summary", async () => {
    const app = suite({ slow: `t.log("halfway"); while (!fs.existsSync("go")) await sleep(50); ${sends("a")}` }, quiet);
    const { shows } = terminal(app, "run");
    await shows(/e\/slow .*eval\.run +halfway[^]*0\/1/);
    app.write({ go: "" });
    expect(await shows(/exit 0/)).not.toMatch(/halfway|0\/1/);
  });

  test("keys retry the failed, filter and quit, and the terminal is left as it was", async () => {
    const app = suite({ good: sends("a"), bad: "t.check(1, equals(2));" }, quiet);
    const { shows, press } = terminal(app, "run --watch");
    await shows(/watching for changes/);
    press("f");
    await shows(/trying the failed again[^]*only retried[^]*watching for changes/);
    press("p", "goodx", "BSpace");
    await shows(/Filter by id or description: good\n/);
    press("Enter");
    await shows(/1 of 2 evals[^]*1 of 2 evals[^]*of evals that match good/);
    press("q");
    await shows(/exit 0 echo/);
  });

  test("Ctrl+C stops a run that is going", async () => {
    const { shows, press } = terminal(suite({ slow: 't.log("halfway"); await sleep(600_000);' }, quiet), "run --watch");
    await shows(/halfway/);
    press("C-c");
    await shows(/exit 130 echo/);
  });
});
