import { symlinkSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { accessTo, orphansAmong } from "../../src/sandbox/access.ts";
import { Group } from "../../src/sandbox/providers/docker/group.ts";
import { hasCompose, images } from "../support/services.ts";
import { sandboxed, suite } from "../support/suites.ts";
import { docker, ownerFilterOf, partsOf, redis } from "./docker-support.ts";

const compose = (main = "", db = "") => `services:
  main:
    image: ${images.redis}
    working_dir: /work
    depends_on: { db: { condition: service_healthy } }
    ${main}
${redis(db)}`;

const withCompose = (tests, file = compose(), { options = "", hooks = "", files } = {}) =>
  suite(tests, sandboxed({ sandbox: `dockerSandbox({ compose: "compose.yaml", ${options} })${hooks}` }), {
    "compose.yaml": file,
    ...files,
  });

const inDb = (script) => `(await t.sandbox.service("db").runShell(${JSON.stringify(script)})).stdout`;

/** Starts a run whose agent waits, and resolves once it does. */
async function waitingRun(flags = "") {
  const made = withCompose({ waits: 'log(t.sandbox.sandboxId); await t.send("sleep 600");' });
  const running = made.start(`run ${flags}`.trim());
  await vi.waitFor(() => expect(made.logged()).toHaveLength(2), { timeout: 60_000 });
  const filter = ownerFilterOf(made.logged()[0]);
  expect(partsOf(filter)).toHaveLength(4);
  return { ...made, ...running, filter };
}

describe.skipIf(!hasCompose)("a Compose file", () => {
  test("gives each attempt its own services, names, ports and copies of what it mounts", async () => {
    const { report, read, write, run } = withCompose(
      {
        counts: `const turn = await t.send("redis-cli -h store incr n; echo $PRICE; cat /prepared /seed/a /one; echo more >>/seed/a; echo more >>/one");
          t.check(turn.message, equals("1\\n$5\\nprepared\\nseed\\none\\n"));
          t.check(${inDb("redis-cli get n; cat /shared/a")}, equals("1\\nseed\\nmore\\n"));`,
      },
      compose(
        "environment: { PRICE: $$5 }\n    volumes: [./seed:/seed, ./one:/one]",
        'container_name: store\n    ports: ["6399:6379"]',
      ).replace("[data:/data]", "[data:/data, ./seed:/shared:ro]"),
      {
        hooks: '.prepare((box) => box.runShell("echo prepared >/prepared"))',
        files: { "seed/a": "seed\n", one: "one\n" },
      },
    );
    const { results, output } = await report("run --runs 2");
    expect(
      results.map(({ verdict, serviceLogs }) => [verdict, serviceLogs]),
      output,
    ).toEqual([
      ["passed", undefined],
      ["passed", undefined],
    ]);
    expect(read("seed/a") + read("one")).toBe("seed\none\n");
    expect((await run("run --dry")).stdout).toMatch(/^reuse/);
    write({ "seed/b": "" });
    expect((await run("run --dry")).stdout).toMatch(/^run .*sandbox/);
  });

  test("stores the log of a service that fails, at the start or later", async () => {
    const environment = (file) => `environment: { compose: "${file}" }`;
    const { report } = suite(
      {
        start: ['await t.send("true");', environment("broken.yaml")],
        later: [
          `await t.send("redis-cli -h db shutdown nosave; sleep 1"); t.succeeded();`,
          environment("compose.yaml"),
        ],
        typo: ['t.sandbox.service("bd");', environment("side.yaml")],
      },
      sandboxed({ sandbox: `dockerSandbox({ image: "${images.busybox}" })` }),
      {
        "compose.yaml": compose().replace("command: redis-server", 'command: sh -c "$$*; exit 7" sh redis-server'),
        "broken.yaml": compose().replace("--save 60 1", "--no-such-setting"),
        "side.yaml": `services:\n  db: { image: "${images.busybox}", command: sleep 600 }`,
      },
    );
    const { byName } = await report("run", { exit: 3 });
    expect(byName.start).toMatchObject({
      error: {
        code: "sandbox-create-failed",
        blame: "infrastructure",
        message: expect.stringMatching(/db: exited with code 1\n[^]*no-such-setting/),
      },
      serviceLogs: [{ service: "db", log: expect.stringContaining("FATAL CONFIG FILE ERROR") }],
    });
    expect(byName.later).toMatchObject({
      verdict: "passed",
      diagnostics: [{ code: "side-service-failed" }],
      serviceLogs: [{ service: "db", state: "exited with code 7", log: expect.stringContaining("bye bye") }],
    });
    expect(byName.typo.error).toMatchObject({
      blame: "eval",
      message: 'the sandbox has no side service "bd". It has db.',
    });
  });

  test("may not change its own routes where the network is limited", async () => {
    const { run } = withCompose({ a: "" }, compose("cap_add: [NET_ADMIN]"), { options: 'network: "none"' });
    expect((await run("run", { exit: 2 })).stderr).toContain("has cap_add: NET_ADMIN");
  });

  test("is refused where it asks for the host, unless the experiment allows that", async () => {
    const asks = {
      "has privileged": "privileged: true",
      "mounts /var/run/docker.sock": "volumes: [/var/run/docker.sock:/s]",
      "has network_mode: host": "network_mode: host",
      "has pid: host": "pid: host",
      "has cap_add: SYS_ADMIN": "cap_add: [SYS_PTRACE, SYS_ADMIN]",
      "/link/hostname": "volumes: [./link/hostname:/h:ro]",
      "it reads /dev/null": "env_file: /dev/null",
      "the volume disk is the host's": "volumes: [disk:/d]",
    };
    const disk = "volumes: { disk: { driver_opts: { o: bind, type: none, device: /etc } } }";
    const services = Object.values(asks).map((ask, at) => `  s${at}:\n    image: ${images.busybox}\n    ${ask}\n`);
    const { run, dir, write } = withCompose({ a: "" }, `services:\n${services.join("")}${disk}`);
    symlinkSync("/etc", join(dir, "link"));
    const { stderr } = await run("run", { exit: 2 });
    for (const ask of [...Object.keys(asks), "allowHostAccess"]) expect(stderr).toContain(ask);
    expect(stderr).not.toContain("SYS_PTRACE");

    write({ "compose.yaml": "services:\n  main: { volumes: ['../outside:/o:ro'], colour: red }" });
    expect((await run("run", { exit: 2 })).stderr).toMatch(/Compose cannot read compose\.yaml: .*colour/);
    const outside = suite({});
    const file = `services:\n  main: { image: "${images.busybox}", volumes: ["${outside.dir}:/o:ro"] }`;
    const reads = { a: 't.check((await t.send("ls /o")).message, includes("niceeval.config.ts"));' };
    expect((await withCompose(reads, file, { options: "allowHostAccess: true" }).report()).verdicts).toEqual({
      a: "passed",
    });
    const confined = await withCompose(reads, file, { options: 'allowHostAccess: true, network: "none"' }).run("run", {
      exit: 2,
    });
    expect(confined.stderr).toContain("would undo the limit");
  });

  test("is kept whole, comes back with its data, and goes whole. A replay knows what it lacks", async () => {
    const body = (wanted) =>
      `await t.send("redis-cli -h db set k kept"); t.check(${inDb("redis-cli get k")}, equals("${wanted}"));`;
    const { report, run } = withCompose({ a: body("kept\\n") });
    const [{ locator, sandbox, verdict }] = (await report("run --keep-sandbox=all")).results;
    const filter = ownerFilterOf(sandbox.sandboxId);
    expect([verdict, partsOf(filter).length, docker("ps", "-q", "--filter", filter)]).toEqual(["passed", 4, ""]);
    expect((await run(`sandbox enter ${locator} -- redis-cli -h db get k`)).stdout).toBe("kept\n");
    await run(`sandbox stop ${locator}`);
    expect(partsOf(filter)).toEqual([]);
    expect((await report("replay x", { exit: 3 })).results).toMatchObject([
      { error: { code: "replay-incomplete", message: expect.stringContaining("side services (db)") } },
    ]);
  });

  test("leaves nothing after Ctrl+C", async () => {
    const { child, done, filter } = await waitingRun();
    child.kill("SIGINT");
    await done;
    expect(partsOf(filter)).toEqual([]);
  });

  test("leaves nothing after a timeout while a health check is awaited", async () => {
    const name = `waiting-${process.pid}`;
    const file = compose("", `labels: [${name}]`)
      .replace("redis-cli ping", '"false"')
      .replace("retries: 100", "retries: 9999");
    const reporting = withCompose({ a: "" }, file).report("run --timeout 6000", { exit: 3 });
    const id = await vi.waitFor(() => partsOf(`label=${name}`)[0] ?? expect.unreachable(), { timeout: 60_000 });
    const filter = ownerFilterOf(id);
    expect((await reporting).results).toMatchObject([{ error: { code: "timeout", blame: "infrastructure" } }]);
    expect(partsOf(filter)).toEqual([]);
  });

  test("is one orphan after kill -9, and goes whole", async () => {
    const { child, done, filter } = await waitingRun();
    process.kill(Number(filter.split("-").at(-2)), "SIGKILL");
    child.kill("SIGKILL");
    await done;
    // As `prune` does, but only for this run: the engine has other tests' orphans too.
    const access = await accessTo("docker");
    const orphans = orphansAmong(await access.list()).filter(({ owner }) => filter.endsWith(owner));
    expect(orphans.length).toBe(partsOf(filter).length > 0 ? 1 : 0);
    for (const { id } of orphans) await access.destroy(id);
    expect(partsOf(filter)).toEqual([]);
  });

  test("50 networks at once find subnets, and a group that has only networks is listed", async () => {
    const group = new Group(new Docker(), `niceeval-test-${process.pid}`, "nobody");
    onTestFinished(() => group.remove());
    const networks = await Promise.all(
      Array.from({ length: 50 }, (_, n) => group.addNetwork(String(n), { isolated: false })),
    );
    expect(new Set(networks.map(({ subnet }) => subnet)).size).toBe(50);
    const access = await accessTo("docker");
    expect((await access.list()).filter(({ owner }) => owner === "nobody")).toMatchObject([{ id: group.name }]);
    await access.destroy(group.name);
    expect(partsOf("label=niceeval.owner=nobody")).toEqual([]);
  });
});
