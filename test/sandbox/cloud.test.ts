import { describe, expect, test, vi } from "vitest";
import { checks } from "../../src/sandbox/conformance/index.ts";
import { project } from "../support/project.ts";
import { hasCloud } from "../support/services.ts";
import { sends } from "../support/suites.ts";
import { onService, untilBegun, WAITS } from "./cloud-support.ts";

const SECRET = "made-up-secret-0123456789";

/** Reports a span to wherever the sandbox was told to, and then runs its input. */
const TRACED_AGENT = {
  agent: `tracing: { protocol: "http/json" }, async setup() {},`,
  send: `
    const span = { traceId: "1".repeat(32), spanId: String(input.text.length).padStart(16, "2"), name: "work",
      startTimeUnixNano: Date.now() + "000000", endTimeUnixNano: Date.now() + "000000" };
    const body = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] });
    const post = "fetch(process.argv[1], { method: 'POST', headers: { 'content-type': 'application/json' }, body: process.argv[2] })";
    const args = ["-c", 'node -e "$@"; ' + input.text, "sh", post, ctx.telemetry.endpoint, body];
    return reply((await ctx.sandbox.runCommand("sh", args)).stdout);`,
};

describe.skipIf(!hasCloud)("the conformance suite", () => {
  test.for([
    ["E2B", 0],
    ["Vercel", 0],
    ["Delta 1.0", 2],
    ["Delta 1.1", 2],
    ["Delta without a stream", 2],
    ["Kubernetes", 1],
  ])("passes on %s, and leaves nothing", async ([name, skipped]) => {
    const { run, service } = await onService(name, { any: "" });
    const { code, output } = await run("sandbox test x");
    expect({ code, output }).toEqual({ code: 0, output: expect.stringContaining(`${checks.length - skipped} passed`) });
    expect(await service.left()).toEqual([]);
    if (!name.startsWith("Delta 1")) return;
    expect(service.named("cancel")).not.toEqual([]);
    expect(Number(service.named("exec")[0].flags.timeout)).toBeGreaterThan(3600);
  });
});

describe.skipIf(!hasCloud).each([
  ["E2B", "dormant"],
  ["Vercel", "dormant"],
  ["Delta 1.0", "alive"],
  ["Delta 1.1", "alive"],
  ["Delta without a stream", "alive"],
  ["Kubernetes", "alive"],
])("%s", (name, keptState) => {
  test("two turns take at most 12 calls beyond the agent's own, and their changes and traces come back", async () => {
    const body = `${sends("echo 1 >a")}${sends("echo 22 >b")} t.sandbox.fileChanged("a"); t.sandbox.fileChanged("b");`;
    const { report, service, find, json } = await onService(name, { task: body }, { experiment: TRACED_AGENT });
    const { verdicts, output } = await report();
    expect(verdicts, output).toEqual({ task: "passed" });
    expect(json(find(".niceeval/**/trace.json")[0]).map((span) => span.name)).toEqual(["work", "work"]);
    const calls = service.calls.map((call) => call.name).filter((call) => call !== "list" && call !== "check");
    expect(calls.length - (name === "Kubernetes" ? 0 : 2), calls.join()).toBeLessThanOrEqual(12);
    expect(await service.left()).toEqual([]);
  });

  test("a failure is kept, spared by prune, entered and stopped", async () => {
    const body = `${sends('echo "$API_KEY" | wc -c >answer')} t.check(1, equals(2));`;
    const { report, run, service, env } = await onService(
      name,
      { task: body },
      { options: { env: { API_KEY: SECRET } } },
    );
    const { results, output } = await report("run --keep-sandbox", { exit: 1 });
    const [{ locator, verdict, sandbox }] = results;
    expect({ verdict, kept: sandbox.kept }, output).toEqual({ verdict: "failed", kept: true });
    if (keptState === "alive") expect(Date.parse(sandbox.expiresAt) - Date.now()).toBeGreaterThan(3.9 * 3600_000);

    expect((await project().run("sandbox prune", env)).stdout).toContain("Nothing to remove");

    const entered = await run(["sandbox", "enter", locator, "--", "sh", "-c", "cat answer; id -u; exit 7"], {
      exit: 7,
    });
    expect(entered).toMatchObject({ stdout: `${SECRET.length + 1}\n1000\n` });
    expect((await run("sandbox list")).stdout).toContain(keptState);
    await run("sandbox stop --all");
    expect(await service.left()).toEqual([]);

    // What a service records of a sandbox and its commands.
    const recorded = service.calls.map(
      ({ body: sent, flags }) => JSON.stringify([sent, flags]) + atob(/echo (\S+) \|/.exec(flags?.command)?.[1] ?? ""),
    );
    expect(recorded.join()).not.toContain(SECRET);
  });

  test("prune removes the sandbox of a killed run, but not while it lives", async () => {
    const { start, run, service, logged } = await onService(name, { task: `log(process.pid); ${sends(WAITS)}` });
    const prune = () => run("sandbox prune");
    const { child, done } = start("run");
    await untilBegun(service);
    expect((await prune()).stdout).toContain("Nothing to remove");
    // Both the process that runs evals and its supervisor, as either would clean up after the other.
    child.kill("SIGSTOP");
    process.kill(Number(logged()[0]), "SIGKILL");
    child.kill("SIGKILL");
    await done;
    if (name === "Kubernetes") await vi.waitUntil(async () => !(await service.anywhere("true")), { timeout: 20_000 });
    expect((await prune()).stdout).toMatch(/^removed .* sandbox/m);
    expect(await service.left()).toEqual([]);
  });
});

test.skipIf(!hasCloud).for(["E2B", "Vercel"])("%s: prepare runs once, and prune removes its snapshot", async (name) => {
  const hooks = `.prepare(async (box) => { log("prepare"); await box.runShell("echo ready >state; echo $API_KEY"); })`;
  const script = `cat state; echo used >state; grep -rl ${SECRET.slice(0, -1)}[9] /tmp`;
  const body = `t.check((await t.send(${JSON.stringify(script)})).message, equals("ready\\n"));`;
  const settings = { hooks, options: { env: { API_KEY: SECRET } } };
  const { report, run, logged, service } = await onService(name, { task: body }, settings);
  const runs = [await report("run --runs 2"), await report("run --runs 3")];
  expect(
    runs.flatMap(({ results }) => results.map(({ verdict }) => verdict)),
    runs[0].output,
  ).toEqual(Array(5).fill("passed"));
  expect(logged().filter((line) => line === "prepare")).toHaveLength(1);
  const { stdout } = await run("sandbox prune --snapshots");
  expect(stdout).toContain(`removed ${name.toLowerCase()} snapshot`);
  expect(service.left()).toEqual([]);
});
