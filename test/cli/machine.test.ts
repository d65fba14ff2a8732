import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { openResults } from "../../src/entries/results.ts";
import { cli, repository } from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { direct, isAlive, manyEvals, sandboxed, sends, suite } from "../support/suites.ts";

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "tmpfs", "/tmp"]).status === 0;
if (!canMount && process.env.NICEEVAL_TEST_SERVICES === "required") throw new Error("mount namespaces are required");

/** Runs a shell script in the project, with `niceeval` as a command and `$TEST_LOG` in the project's parent. */
function shell(project, script, { mounts = false } = {}) {
  const text = `niceeval() { "${process.execPath}" "${cli}" "$@"; }; exec 2>&1; ${script}`;
  const [program, ...args] = [...(mounts ? ["unshare", "-rm"] : []), "bash", "-c", text];
  const env = { PATH: process.env.PATH, TEST_LOG: join(project.dir, "log") };
  return spawnSync(program, args, { cwd: project.dir, env, encoding: "utf8", timeout: 60_000 }).stdout;
}

function childrenOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  } catch {
    return [];
  }
}

const many = (count, text = "a") => Object.fromEntries(Array.from({ length: count }, (_, n) => [n, sends(text)]));

describe.skipIf(!canMount)("the disk", () => {
  test("when it fills up, the run says so and stops paying, and what was stored still opens", () => {
    const project = suite(many(40), direct({ send: 'log("paid"); return reply("");' }));
    const output = shell(
      project,
      `mkdir .niceeval; mount -t tmpfs -o size=120k tmpfs .niceeval; niceeval run --max-concurrency 1; echo "exit $?"
       mount -o remount,size=20m .niceeval; wc -l <log; niceeval run; echo "exit $?"; wc -l <log`,
      { mounts: true },
    );
    expect(output).toMatch(/the disk is full[^]*exit 3\n\d\n[^]*passed=40[^]*exit 0\n41\n$/);
    expect(output).not.toContain("cannot read");
  });

  test("when it fills up in a large run, which writes on another thread, the same holds", () => {
    const project = suite({}, direct(), { "evals/e.eval.ts": manyEvals(1500) });
    const output = shell(
      project,
      `mkdir .niceeval; mount -t tmpfs -o size=16m tmpfs .niceeval; niceeval run --max-concurrency 1; echo "paid $(wc -l <log)"
       mount -o remount,size=100m .niceeval; niceeval run; echo "paid $(wc -l <log)"`,
      { mounts: true },
    );
    expect(output).toMatch(/the disk is full[^]*paid 8\d\d\n[^]*passed=1285 failed=215 errored=0[^]*paid 1501\n$/);
    expect(output).not.toContain("cannot read");
  });

  test("when it is read-only, no attempt starts", () => {
    const project = suite(many(1));
    const output = shell(
      project,
      'mkdir .niceeval; mount -t tmpfs -o ro tmpfs .niceeval; niceeval run; echo "exit $?"',
      { mounts: true },
    );
    expect([output, project.exists("log")]).toEqual([expect.stringMatching(/read-only[^]*exit 2\n$/), false]);
  });
});

test("a closed stdout and stderr change neither the results nor the exit code", () => {
  const project = suite({ ...many(30), bad: 'console.log("x"); t.check(1, equals(2));' });
  expect(shell(project, 'niceeval run --output human --json r.json 2>&1 | true; echo "exit ${PIPESTATUS[0]}"')).toBe(
    "exit 1\n",
  );
  expect(project.json("r.json")).toMatchObject({ passed: 30, failed: 1 });
});

test.skipIf(process.platform !== "linux")("output that a full disk refuses is an error", () => {
  const project = suite({ a: sends("a") });
  const script =
    'niceeval run >/dev/null 2>&1; for c in "show --json" "export --format csv"; do niceeval $c >/dev/full; echo "exit $?"; done';
  expect(shell(project, script)).toBe("error: cannot write the output: the disk is full (ENOSPC)\nexit 3\n".repeat(2));
});

test("too few open files are named as the cause, and the agent is not blamed", () => {
  const project = suite(many(24, "sleep 5"), sandboxed());
  const output = shell(project, 'ulimit -n 48; niceeval run --max-concurrency 24 --json r.json; echo "exit $?"');
  const errors = project.json("r.json").results.flatMap(({ error }) => error ?? []);
  expect(errors.length).toBeGreaterThan(0);
  for (const error of errors)
    expect(error).toMatchObject({ blame: "infrastructure", message: expect.stringMatching(/too many (open )?files/) });
  expect(output).toMatch(/exit 3\n$/);
  for (const limit of [22, 30])
    expect(shell(project, `ulimit -n ${limit}; niceeval run; echo "exit $?"`)).toMatch(
      /too many (open )?files.*ulimit -n[^]*exit [23]\n$/,
    );
});

test.skipIf(process.platform !== "linux")(
  "runs killed at 100 random moments lose nothing that they reported",
  { timeout: 400_000 },
  async () => {
    const make = () =>
      suite(
        {},
        direct({ send: "log(input.text); await sleep(Number(unseen('PAUSE') ?? 0)); return reply(input.text);" }),
        { "evals/e.eval.ts": manyEvals(1200) },
      );
    const [project, random] = [make(), seeded(100)];
    const reported = new Set();
    const calledAgainSince = (calls) =>
      project
        .logged()
        .slice(calls)
        .filter((n) => reported.has(n));

    for (let kill = 0; kill < 100; kill++) {
      const calls = project.logged().length;
      // Each run takes a part, so that it does not spend its time on carrying earlier attempts.
      const { child, done } = project.start(`run --shard ${(kill % 20) + 1}/20 --output human --max-concurrency 3`, {
        PAUSE: "8",
      });
      // Most moments are counted in calls, so that a slow machine gets as far as a fast one.
      const lastCall = calls + random.int(1, 12);
      if (random.next() < 0.2) await sleep(random.int(0, 400));
      else while (child.exitCode === null && project.logged().length < lastCall) await sleep(5);
      await sleep(random.int(0, 12));
      const workers = childrenOf(child.pid);
      if (random.next() < 0.5 && workers.length > 0) spawnSync("sh", ["-c", 'kill -9 "$@"', "sh", ...workers]);
      child.kill("SIGKILL");
      const { output } = await done;
      await vi.waitFor(() => expect(workers.filter(isAlive)).toEqual([]), { timeout: 15_000, interval: 5 });

      expect(calledAgainSince(calls)).toEqual([]);
      for (const [, n] of output.matchAll(/[✓✗] e\/(\d+)/g)) reported.add(String(Number(n)));
    }

    const { warnings, experiments } = await openResults(join(project.dir, ".niceeval"));
    const stored = new Set(
      experiments[0].snapshots.flatMap(({ attempts }) => attempts.map(({ evalId }) => String(Number(evalId.slice(2))))),
    );
    expect([warnings, [...reported].filter((n) => !stored.has(n))]).toEqual([[], []]);
    expect(reported.size).toBeGreaterThan(100);

    const calls = project.logged().length;
    const [resumed, undisturbed] = [await project.report("run", { exit: 1 }), await make().report("run", { exit: 1 })];
    expect(calledAgainSince(calls)).toEqual([]);
    expect(resumed.verdicts).toEqual(undisturbed.verdicts);
  },
);

test.skipIf(process.platform !== "linux")("a short soak with injected faults leaves nothing behind", () => {
  const { stdout } = spawnSync(process.execPath, [join(repository, "bench/soak.js"), "100"], {
    env: { PATH: process.env.PATH },
    encoding: "utf8",
  });
  expect(stdout).toMatch(/95 passed[^]*Left behind: 0 containers, 0 processes, 0 temporary files/);
});
