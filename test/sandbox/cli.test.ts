import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openSnapshot } from "../../src/results/snapshot-writer.ts";
import { accessTo } from "../../src/sandbox/access.ts";
import { writeKept } from "../../src/sandbox/kept.ts";
import { openLedger } from "../../src/sandbox/ledger/index.ts";
import { toDiffWindow } from "../../src/core/changes.ts";
import { currentOwner } from "../../src/sandbox/owner.ts";
import { cli, project, scratch } from "../support/project.ts";
import { hasBubblewrap, hasDocker, images } from "../support/services.ts";
import { sandboxed, sends, suite } from "../support/suites.ts";
import { busybox, isolated, open, plain } from "./support.ts";

const deadOwner = currentOwner().replace(/-\d+-/, `-${spawnSync("true").pid}-`);

/** A project whose temporary and cache folders are its own, so that `prune` meets no other test's local sandboxes. */
function emptyProject() {
  const [TMPDIR, XDG_CACHE_HOME] = [scratch(), scratch()];
  vi.stubEnv("TMPDIR", TMPDIR);
  vi.stubEnv("XDG_CACHE_HOME", XDG_CACHE_HOME);
  onTestFinished(() => void vi.unstubAllEnvs());
  const made = project({ "niceeval.config.ts": 'throw new Error("project code was loaded");' });
  const DOCKER_HOST = `unix://${TMPDIR}/no-engine.sock`;
  // With the developer's HOME, `prune` would reach their cluster.
  const run = (args, env) => made.run(args, { HOME: XDG_CACHE_HOME, ...env });
  return { ...made, run, runWithoutDocker: (args) => run(args, { XDG_CACHE_HOME, DOCKER_HOST }) };
}

async function keepFailure(dir, spec) {
  const { instance, sandbox, sh } = await open(spec, { keepable: true, owner: deadOwner });
  await sandbox.writeFiles({ "answer.txt": "one\n" });
  const ledger = await openLedger(instance, {});
  await ledger.beginTurn();
  await sh(String.raw`echo two >answer.txt; printf '\033[31m' >colour.txt`);
  const diff = [toDiffWindow("s1/t1", (await ledger.endTurn()).files)];
  const root = join(dir, ".niceeval");
  const keptAt = new Date().toISOString();
  const { locator } = openSnapshot(root, { experimentId: "main", agent: "scripted", startedAt: keptAt }).write(
    { id: "task", attempt: 0, verdict: "failed", durationMs: 1, assertions: [] },
    { events: [], sources: [], turns: [], diff },
  );
  const { id: sandboxId, workdir } = instance;
  const facts = { sandboxId, workdir, provider: spec.provider, evalId: "task", attempt: 0, verdict: "failed" };
  const id = writeKept(root, { ...facts, locator, keptAt, ...(await instance.keep()) });
  return { id, locator, instance };
}

describe.each([
  ["local", true, plain],
  ["bubblewrap", hasBubblewrap, isolated],
  ["Docker", hasDocker, busybox],
])("a kept sandbox: %s", (_name, available, spec) => {
  test.skipIf(!available)("is listed, entered, suspended again and stopped", async () => {
    const { dir, run, find } = emptyProject();
    const { id, locator, instance } = await keepFailure(dir, spec());
    const access = await accessTo(spec().provider);
    expect((await run("sandbox list")).stdout).toMatch(new RegExp(`${id} +dormant .*${locator} +failed`));

    const entered = await run(
      ["sandbox", "enter", locator, "--", "sh", "-c", 'cat answer.txt; pwd; echo "$0"; exit 7', "007"],
      { exit: 7 },
    );
    expect(entered).toMatchObject({ stdout: `two\n${instance.workdir}\n007\n`, stderr: "" });
    expect(await access.state(instance.id)).toBe("dormant");

    await run("sandbox stop --all");
    expect(await access.state(instance.id)).toBe("expired");
    expect(find(".niceeval/sandboxes/*")).toEqual([]);
  });
});

test.skipIf(!hasDocker)("a shell in a kept container has a terminal, and is the agent's user", async () => {
  const { dir, run } = emptyProject();
  const { id } = await keepFailure(dir, busybox());
  const command = `${process.execPath} ${cli} sandbox enter ${id} --leave-running`;
  const input = "tty >/dev/null && echo uid=$(id -u); exit 5\n";
  const { stdout, status } = spawnSync("script", ["-qec", command, "/dev/null"], { cwd: dir, input, encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: expect.stringContaining("uid=1000"), status: 5 });
  expect((await run("sandbox list")).stdout).toContain(" alive ");
});

test("history and diff show the stored changes as inert text", async () => {
  const { dir, run } = emptyProject();
  const { id } = await keepFailure(dir, plain());
  expect((await run(`sandbox history ${id}`)).stdout).toBe(
    "s1/t1  2 files\n  modified  answer.txt\n  added     colour.txt\n",
  );
  const { stdout } = await run(`sandbox diff ${id.slice(0, 5)} --path answer.txt`);
  expect(stdout).toBe("answer.txt modified in s1/t1\n@@ -1,1 +1,1 @@\n-one\n+two\n");
  expect((await run(`sandbox diff ${id}`)).stdout).toContain("+\\x1b[31m");
  expect((await run(`sandbox diff ${id} --window s1/t9`, { exit: 2 })).stderr).toContain("s1/t1");
});

test("wrong targets, an expired sandbox and a damaged record are named", async () => {
  const { dir, run, write } = emptyProject();
  const { id, instance } = await keepFailure(dir, plain());
  write({ ".niceeval/sandboxes/broken.json": "{" });
  await instance.destroy();
  expect(await run("sandbox list")).toMatchObject({
    stdout: expect.stringContaining(" expired "),
    stderr: expect.stringContaining("broken.json"),
  });
  for (const [args, message] of [
    [`enter ${id} -- ls`, "has expired"],
    [`enter ${id}`, "needs a terminal"],
    ["stop nothing", "no kept sandbox nothing"],
    ["stop", "--all"],
  ]) {
    expect((await run(`sandbox ${args}`, { exit: 2 })).stderr).toContain(message);
  }
});

test("a record that names someone's folder does not get it removed", async () => {
  const { dir, run, exists } = emptyProject();
  const facts = {
    evalId: "task",
    attempt: 0,
    locator: "@1",
    verdict: "failed",
    keptAt: "",
    workdir: "",
    state: "dormant",
  };
  writeKept(join(dir, ".niceeval"), { ...facts, provider: "local", sandboxId: dir });
  await run("sandbox stop --all");
  expect(exists("niceeval.config.ts")).toBe(true);
});

describe.each([
  ["local", true, plain],
  ["Docker", hasDocker, busybox],
])("prune: %s", (name, available, spec) => {
  test.skipIf(!available)("removes a dead run's sandbox, and spares live, kept and foreign ones", async () => {
    const { run, runWithoutDocker } = emptyProject();
    const orphan = await open(spec(), { owner: deadOwner });
    const live = await open(spec());
    const elsewhere = await open(spec(), { owner: deadOwner.replace(/^\w+/, "othermachine") });
    const keptByAnotherProject = await keepFailure(scratch(), spec());
    const { stdout } = await (name === "local" ? runWithoutDocker : run)("sandbox prune");
    expect(stdout).toContain(`sandbox ${orphan.instance.id}`);
    const left = (await live.provider.list()).map(({ id }) => id);
    const spared = [orphan, live, elsewhere, keptByAnotherProject].map(({ instance }) => left.includes(instance.id));
    expect(spared).toEqual([false, true, true, true]);
  });
});

test("prune removes snapshots only when asked", async () => {
  const { runWithoutDocker } = emptyProject();
  const { instance, provider } = await open(plain());
  await instance.snapshot("installed");
  expect((await runWithoutDocker("sandbox prune")).stdout).toMatch(
    /skipped docker: cannot reach.*\nNothing to remove/s,
  );
  expect((await runWithoutDocker("sandbox prune --snapshots")).stdout).toContain("removed local snapshot installed");
  expect(await provider.snapshots.has("installed")).toBe(false);
});

test.skipIf(!hasDocker)(
  "kill -9 under --keep-sandbox leaves a stopped container, which the next run mentions",
  async () => {
    const tests = { waits: `log(process.pid); ${sends("sleep 600")}`, quick: sends("true") };
    const send = "log(ctx.sandbox.sandboxId); return reply((await ctx.sandbox.runShell(input.text)).stdout);";
    const { start, run, logged } = suite(
      tests,
      sandboxed({ send, sandbox: `dockerSandbox({ image: "${images.busybox}" })` }),
    );
    const { child, done } = start("run x e/waits --keep-sandbox");
    await vi.waitUntil(() => logged().length === 2, 60_000);
    const [worker, container] = logged();
    onTestFinished(() => void spawnSync("docker", ["rm", "-f", container]));
    // Both processes, as either would clean up after the other.
    child.kill("SIGSTOP");
    process.kill(Number(worker), "SIGKILL");
    child.kill("SIGKILL");
    await done;
    expect(spawnSync("docker", ["wait", container]).status).toBe(0);
    expect((await run("run x e/quick")).output).toMatch(/a run that has ended left .*docker sandbox/);
  },
);
