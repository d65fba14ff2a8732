import { describe, expect, test } from "vitest";
import { hasCloud } from "../support/services.ts";
import { sends } from "../support/suites.ts";
import { onService, untilBegun, WAITS } from "./cloud-support.ts";

const LOST = { verdict: "errored", error: { code: "sandbox-lost", blame: "infrastructure" } };
const NOT_CREATED = { verdict: "errored", error: { code: "sandbox-create-failed", blame: "infrastructure" } };

/** Passes only if the command ran once, and its output came back whole. */
const RUNS_ONCE = `
  t.check((await t.send(${JSON.stringify(WAITS)})).message, equals("before\\nafter\\n"));
  t.check(await t.sandbox.readFile("runs"), equals("run\\n"));`;

async function outcomeOn(name, body, disturb, { exit, ...settings } = {}) {
  const { report, service } = await onService(name, { task: body }, settings);
  const running = report("run", { exit });
  await disturb(service);
  const { results, output } = await running;
  return { ...results[0], output, service, left: await service.left() };
}

describe.skipIf(!hasCloud).each(["E2B", "Vercel", "Delta 1.1", "Kubernetes"])("%s", (name) => {
  test("a 429, a 5xx, and a reset after an accepted create cost nothing", async () => {
    const outcome = await outcomeOn(name, sends("true"), (service) => {
      service.fail("create", 429);
      service.fail("create", "reset");
      service.fail("exec", 503);
      service.fail("destroy", 500);
    });
    expect(outcome, outcome.output).toMatchObject({ verdict: "passed", left: [] });
  });

  test("a lasting 5xx errors the attempt, and retries are not multiplied", async () => {
    const outcome = await outcomeOn(name, sends("true"), (service) => service.fail("create", 503, Infinity), {
      exit: 3,
    });
    expect(outcome).toMatchObject({ ...NOT_CREATED, left: [] });
    expect(outcome.service.named("create")).toHaveLength(name === "Vercel" ? 3 : 4);
  });

  test("bad credentials end the experiment at the first refusal", async () => {
    const { report, service } = await onService(name, { task: sends("true") });
    service.fail("create", 401, Infinity);
    await report("run --runs 3 --max-concurrency 1", { exit: 3 });
    expect(service.named("create")).toHaveLength(1);
  });

  test("an expiry in mid-command is not the agent's failure", async () => {
    const outcome = await outcomeOn(name, RUNS_ONCE, (service) => untilBegun(service).then(service.expire), {
      exit: 3,
    });
    expect(outcome).toMatchObject({ ...LOST, left: [] });
    if (name === "Kubernetes") expect(outcome.error.message).toContain("DeadlineExceeded");
  });

  test("a cut stream is picked up again, or loses a pod", async () => {
    const outcome = await outcomeOn(
      name,
      RUNS_ONCE,
      async (service) => {
        await untilBegun(service);
        service.cutStreams();
        await service.anywhere("touch /tmp/go");
      },
      { exit: name === "Kubernetes" ? 3 : 0 },
    );
    expect(outcome, outcome.output).toMatchObject({
      ...(name === "Kubernetes" ? LOST : { verdict: "passed" }),
      left: [],
    });
  });
});

describe.skipIf(!hasCloud)("limits of the services", () => {
  test("a command whose answer is lost is not run twice", async () => {
    const body = `await t.sandbox.runShell("touch /tmp/go"); ${RUNS_ONCE}`;
    const outcome = await outcomeOn("E2B", body, (service) => {
      for (let call = 0; call < 8; call++) for (const fault of ["reset", undefined]) service.fail("exec", fault);
    });
    expect(outcome, outcome.output).toMatchObject({ verdict: "passed", left: [] });
  });

  test("Delta 1.0 has no idempotency key, so only a clear refusal is tried again", async () => {
    const outcome = await outcomeOn(
      "Delta 1.0",
      sends("true"),
      (service) => {
        service.fail("create", 429);
        service.fail("create", "reset");
      },
      { exit: 3 },
    );
    expect(outcome).toMatchObject(NOT_CREATED);
    expect(outcome.error.message).toMatch(/delta-cli sandbox list.*ends by/);
    expect(outcome.left).toHaveLength(1);
  });

  test.for([
    ["E2B", 3600],
    ["Vercel", 45 * 60_000],
  ])("%s: a life past the plan's limit is shortened, with a warning", async ([name, limit]) => {
    const outcome = await outcomeOn(name, [sends("true"), "timeoutMs: 7_200_000"], () => {});
    expect(outcome.verdict).toBe("passed");
    expect(outcome.service.named("create").at(-1).body.timeout).toBe(limit);
    expect(outcome.diagnostics).toMatchObject([{ code: "sandbox-lifetime" }]);
  });

  test("a sandbox that cannot be suspended is kept running, with its expiry", async () => {
    const { report, service } = await onService("E2B", { task: sends("true") });
    service.fail("suspend", 400);
    const { results } = await report("run --keep-sandbox=all");
    expect(results[0].sandbox).toMatchObject({ kept: true, running: true, expiresAt: expect.any(String) });
    expect(results[0].diagnostics).toMatchObject([{ code: "sandbox-suspend-failed" }]);
  });

  test("output past one call's share arrives whole", async () => {
    const body = `let size = 0;
      const { truncated } = await t.sandbox.runShell("yes | head -c 30000000", { onStdout: (text) => void (size += text.length) });
      t.check([size, truncated], equals([30000000, true]));`;
    expect(await outcomeOn("Vercel", body, () => {})).toMatchObject({ verdict: "passed" });
  });
});
