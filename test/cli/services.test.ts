import { cpSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { project as emptyProject, repository } from "../support/project.ts";
import { direct, isAlive, sends, source, suite } from "../support/suites.ts";

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

async function listen(port = 0) {
  const server = createServer((_request, response) => response.end("foreign"));
  await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  return { port: server.address().port, close: () => new Promise((resolve) => server.close(resolve)) };
}

/** It logs its start, and echoes the path. `/die` kills it before it answers. */
const SERVER = `
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
const children = [false, true].map((detached) => spawn("sleep", ["600"], { detached, stdio: "ignore" }).pid);
appendFileSync(process.env.TEST_LOG, ["up", process.pid, ...children, process.env.NICEEVAL_SERVICE.split("-")[1]].join(" ") + "\\n");
console.log("listening with", process.env.APP_TOKEN);
createServer((request, response) => {
  if (request.url === "/die") { console.error("out of luck"); process.exit(7); }
  response.end(request.url.slice(1));
}).listen(process.env.PORT, "127.0.0.1");
`;

/** The adapter takes a broken connection for the agent's failure, as many do. */
const SEND = `log("call " + input.text);
  if (input.text === "hang") await sleep(600_000);
  return fetch("http://127.0.0.1:" + unseen("TEST_PORT") + "/" + input.text).then(
    async (response) => reply(await response.text()), () => ({ status: "failed", events: [] }));`;

const says = (text) => `t.check((await t.send("${text}")).message, equals("${text}"));`;

async function app(tests, { service = "", config = "", keys = "", files = {} } = {}) {
  const { port, close } = await listen();
  await close();
  const serviceOf = (more) => `{ command: "node server/main.mjs", url: "http://127.0.0.1:${port}/health",
    env: { PORT: "${port}", APP_TOKEN: "first-secret-value" }, inputs: ["server/**"], ...{ ${more} } }`;
  const configOf = (more) => source(`export default { services: [${serviceOf(more)}], ${config} };`);
  const base = suite(tests, direct({ send: SEND, keys }), {
    "niceeval.config.ts": configOf(service),
    "server/main.mjs": SERVER,
    ...files,
  });
  const withPort = (run) => (args, env) => run(args, { TEST_PORT: String(port), ...env });
  const lines = (word) => base.logged().flatMap((line) => (line.startsWith(word) ? [line.split(" ").slice(1)] : []));
  return {
    ...base,
    port,
    serviceOf,
    start: withPort(base.start),
    run: withPort(base.run),
    report: withPort(base.report),
    configure: (more) => base.write({ "niceeval.config.ts": configOf(more) }),
    /** For each start: the server, its two children and its keeper. */
    starts: () => lines("up"),
    calls: () => lines("call").flat(),
    survivors: () => lines("up").flat().filter(isAlive),
  };
}

describe("a service", () => {
  test("starts once, only for an attempt that runs, and is an input without its secrets", async () => {
    const bot = await app({ a: says("a"), b: says("b") }, { files: { "experiments/y.ts": direct({ send: SEND }) } });
    await bot.run("run --dry");
    expect(bot.starts()).toEqual([]);
    await bot.run("run");
    expect([bot.starts().length, bot.calls().length, bot.survivors()]).toEqual([1, 4, []]);
    expect(bot.read(`.niceeval/logs/127.0.0.1-${bot.port}.log`)).toBe("listening with [redacted]\n");

    bot.configure(`timeoutMs: 50_000, env: { PORT: "${bot.port}", APP_TOKEN: "second-secret-value" }`);
    expect((await bot.run("run")).output).not.toContain("unseen-service");
    await bot.run("replay x");
    expect([bot.starts().length, bot.calls().length]).toEqual([1, 4]);

    bot.configure(`env: { PORT: "${bot.port}", MODE: "terse" }`);
    expect((await bot.run("run --dry")).stdout).toContain(`the service at http://127.0.0.1:${bot.port} changed`);
    bot.configure("");
    bot.write({ "server/prompt.md": "Be brief." });
    expect((await bot.run("run --dry")).stdout).toContain("the input server/** changed");
  });

  test("of one experiment is nothing to another, and one with no inputs is warned of", async () => {
    const bot = await app({ a: says("a") }, { files: { "niceeval.config.ts": "export default {};" } });
    const own = (more) => direct({ send: SEND, keys: `services: [${bot.serviceOf(more)}]` });
    bot.write({ "experiments/x.ts": own("inputs: undefined"), "experiments/y.ts": direct() });
    await bot.run("run y");
    expect(bot.starts()).toEqual([]);
    await bot.run("run");
    const again = await bot.run("run");
    expect(again.output).toMatch(/unseen-service.*in its `inputs` in experiments\/x.ts/);
    expect([bot.starts().length, bot.logged().filter((line) => line === "a").length]).toEqual([1, 1]);

    bot.write({ "experiments/y.ts": own('command: "node server/main.mjs --other"') });
    const clash = await bot.run("run --force", { exit: 2 });
    expect(bot.starts().length).toBe(1);
    expect(clash.stderr).toContain("need different services");
  });

  test.each([
    ["a gate then fails", says("die"), "node server/main.mjs"],
    ["the silence would pass", 't.check((await t.send("die")).message, excludes("x"));', "node server/main.mjs"],
    ["a wrapper outlives it", says("die"), "node server/main.mjs; sleep 600"],
  ])("that dies is the infrastructure's fault when %s", async (_name, body, command) => {
    const tests = { a: says("a"), b: 't.check((await t.send("b")).message, equals("c"));', c: body, d: says("d") };
    const bot = await app(tests, { service: `command: "${command}"`, keys: "maxConcurrency: 1" });
    const { verdicts, byName, output } = await bot.report("run", { exit: 1 });
    expect(verdicts).toEqual({ a: "passed", b: "failed", c: "errored" });
    expect(byName.c.error).toMatchObject({ code: "service-died", blame: "infrastructure" });
    expect(output).toContain("out of luck");
    expect(bot.survivors()).toEqual([]);
    expect((await bot.run("run --dry")).stdout).toMatch(/reuse.*\nreuse.*\nrun .*service-died.*\nrun /);
  });

  test.each([
    ['command: "echo no such table; exit 4"', /ended before[^]*no such table\n.*exited with code 4/],
    ['command: "echo warming up; sleep 600", timeoutMs: 3000', /within 3000 ms \(ECONNREFUSED\)[^]*warming up/],
    ['cwd: "nowhere"', /"nowhere", is not a folder/],
    ['url: "localhost:3000"', /"services.0.url" is "localhost:3000"\n.*http or https URL/],
    ["command: undefined", /"services.0.command" is missing/],
    ['inputs: ["gone/**"]', /no file matches the input "gone\/\*\*"/],
  ])("with %s stops the run before any attempt", async (service, message) => {
    const bot = await app({ a: says("a") }, { service });
    const { stderr } = await bot.run("run", { exit: 2 });
    expect(bot.calls()).toEqual([]);
    expect(stderr).toMatch(message);
  });

  test("whose port is taken is an error, and with reuseExisting its attempts are never reused", async () => {
    const bot = await app({ a: sends("a") });
    const foreign = await listen(bot.port);
    onTestFinished(foreign.close);
    const refused = await bot.run("run", { exit: 2 });
    expect(bot.calls()).toEqual([]);
    expect(refused.stderr).toContain("reuseExisting: true");

    bot.configure("reuseExisting: true");
    await bot.run("run");
    await foreign.close();
    expect((await bot.run("run --dry")).stdout).toContain("a server that niceeval did not start");
    await bot.run("run");
    await bot.run("run");
    expect([bot.starts().length, bot.calls().length]).toEqual([1, 2]);
  });

  test.each(["SIGINT", "supervisor", "worker", "supervisor and worker", "supervisor, worker and keeper"])(
    "leaves nothing behind: %s",
    async (victims) => {
      const bot = await app({ a: `log("worker " + process.pid); ${says("hang")}` });
      const { child, done } = bot.start("run");
      await until(() => expect(bot.calls()).toEqual(["hang"]));
      expect(bot.survivors()).toHaveLength(4);
      const [, worker] = /worker (\d+)/.exec(bot.logged().join());
      const [[server, , detached, keeper]] = bot.starts();
      onTestFinished(() => [detached].filter(isAlive).forEach((pid) => process.kill(Number(pid))));
      if (victims === "SIGINT") child.kill("SIGINT");
      for (const [name, pid] of Object.entries({ keeper, supervisor: child.pid, worker }))
        if (victims.includes(name)) process.kill(Number(pid), "SIGKILL");
      await done;
      if (!victims.includes("supervisor")) expect(isAlive(server)).toBe(false);
      // Only the keeper could have found a child that left the group.
      await until(() => expect(bot.survivors()).toEqual(victims.includes("keeper") ? [detached] : []));
    },
  );

  test("stays up between the rounds of watch mode, and restarts when its inputs change or it has died", async () => {
    const bot = await app({ a: says("a") });
    const { child, seen, done } = bot.start("run --watch");
    const round = async (calls, text) => {
      const rounds = seen.stderr.split("watching for changes").length;
      if (text) bot.write({ "evals/e.eval.ts": source(`export default { async test(t) { ${says(text)} } };`) });
      await until(() => expect(bot.calls()).toHaveLength(calls));
      await until(() => expect(seen.stderr.split("watching for changes").length).toBeGreaterThan(rounds));
      return bot.starts().length;
    };
    expect([await round(1), await round(2, "b")]).toEqual([1, 1]);
    bot.write({ "server/main.mjs": `${SERVER}\n// edited` });
    expect(await round(3)).toBe(2);
    expect(bot.survivors()).toEqual(bot.starts()[1]);
    process.kill(Number(bot.starts()[1][0]), "SIGKILL");
    expect(await round(4, "c")).toBe(3);
    expect(seen.output).not.toContain("service-died");
    child.kill("SIGINT");
    await done;
    await until(() => expect(bot.survivors()).toEqual([]));
  });

  test("is there for check, and its port is free for a run that has waited", async () => {
    const solution = `async solution(input) { ${SEND} }`;
    const bot = await app({ a: [`await sleep(1500); ${says("a")}`, solution] });
    expect((await bot.run("check")).stdout).toContain("1 sound");
    await Promise.all([bot.run("run --force"), bot.run("run --force")]);
    expect(bot.starts()).toHaveLength(3);
  });
});

describe("globalSetup", () => {
  const config = (body) => ({ "niceeval.config.ts": source(`export default { async globalSetup() { ${body} } };`) });

  test("runs within the service's life, only for attempts that run, and what it reads is an input", async () => {
    const health = 'await (await fetch("http://127.0.0.1:" + unseen("TEST_PORT") + "/ok")).text()';
    const setup = `async globalSetup() { log("setup " + fs.readFileSync("seed.txt") + ${health});
      return async () => log("cleanup " + ${health}); }`;
    const bot = await app({ a: says("a") }, { config: setup, files: { "seed.txt": "1" } });
    for (const command of ["run", "run", "replay x"]) await bot.run(command);
    expect(bot.logged().slice(1)).toEqual(["setup 1ok", "call a", "cleanup ok"]);
    bot.write({ "seed.txt": "2" });
    expect((await bot.run("run --dry")).stdout).toContain("seed.txt changed");
  });

  test.each([
    ['throw new Error("no database");', "globalSetup failed: no database (niceeval.config.ts:"],
    ["await new Promise(() => {});", "a promise that never settles"],
  ])("that does %s stops the run", async (body, message) => {
    const project = suite({ a: sends("a") }, direct(), config(body));
    const { stderr } = await project.run("run", { exit: 2 });
    expect(project.logged()).toEqual([]);
    expect(stderr).toContain(message);
  });

  test("cleans up after Ctrl+C, and a clean-up that throws is a warning", async () => {
    const files = config('return () => { log("cleanup"); throw new Error("stuck"); };');
    const project = suite({ a: `${sends("a")} await sleep(600_000);` }, direct(), files);
    const { child, done } = project.start("run");
    await until(() => expect(project.logged()).toEqual(["a"]));
    child.kill("SIGINT");
    const { code, output } = await done;
    expect([code, project.logged()]).toEqual([130, ["a", "cleanup"]]);
    expect(output).toContain("the clean-up of globalSetup failed: stuck");
  });
});

test("one warning names the evals whose setup is skipped", async () => {
  const skipped = [sends("a"), 'setup() { throw new Error("x"); }'];
  const project = suite({ a: skipped, b: sends("b"), c: skipped }, direct(), { "experiments/y.ts": direct() });
  const { output } = await project.run("run --runs 2");
  expect(output.match(/the `setup` of .* is not run/g)).toEqual(["the `setup` of e/a, e/c is not run"]);
});

test.each([
  [
    'services: [{ command: "npm start", url: "http://127.0.0.1:3000" }]',
    "the service at http://127.0.0.1:3000 changed",
  ],
  ["globalSetup() {}", "niceeval.config.ts changed"],
])("attempts of the first release are not reused once the config has %s", async (setting, reason) => {
  const stored = emptyProject();
  cpSync(join(repository, "test/fixtures/project-1.0"), stored.dir, { recursive: true });
  cpSync(join(stored.dir, "results"), join(stored.dir, ".niceeval"), { recursive: true });
  stored.write({ "niceeval.config.ts": `export default { ${setting} };` });
  const { stdout } = await stored.run("run --dry");
  expect([stdout.includes(reason), /^reuse/m.test(stdout)], stdout).toEqual([true, false]);
});
