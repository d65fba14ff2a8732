import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { project, repository } from "../support/project.ts";
import { hasDocker } from "../support/services.ts";

function exampleSuite() {
  const copy = project();
  for (const path of ["evals", "experiments", "niceeval.config.ts"]) {
    cpSync(join(repository, path), join(copy.dir, path), { recursive: true });
  }
  return copy;
}

test("the example suite passes in the local sandbox", async () => {
  const { report } = await exampleSuite().report("run local");
  expect(report.passed).toEqual(report.results.length);
  expect(report.passed).toBeGreaterThanOrEqual(4);
});

test("a report that differs from the job's own summary fails", async () => {
  const suite = exampleSuite();
  const honest = suite.read("experiments/scripted-agent.ts");
  suite.write({
    "experiments/scripted-agent.ts": honest.replace(
      "error: null, summary,",
      "error: null, summary: { ...summary, mean: 1 },",
    ),
  });
  const [{ assertions }] = (await suite.report("run local jobs", { exit: 1 })).results;
  expect(assertions.filter(({ outcome }) => outcome === "failed")).toMatchObject([
    { expected: expect.stringContaining("100.5") },
  ]);
});

describe.skipIf(!hasDocker)("in Docker", () => {
  test("the coding task passes with a right agent and fails with a wrong one, and no container remains", async () => {
    const suite = exampleSuite();
    const right = await suite.report("run docker coding");
    suite.write({
      "experiments/scripted-agent.ts": suite.read("experiments/scripted-agent.ts").replace(".filter(Boolean)", ""),
    });
    const { results } = await suite.report("run docker coding", { exit: 1 });
    expect(results[0].assertions.at(-1)).toMatchObject({
      outcome: "failed",
      received: expect.stringContaining("not ok"),
    });
    // Other tests use the engine at the same time, so only these runs' containers are looked for.
    const standing = execFileSync("docker", ["ps", "-aq"], { encoding: "utf8" });
    for (const { sandbox } of [...right.results, ...results]) {
      expect(sandbox.sandboxId).toMatch(/^[0-9a-f]{12}$/);
      expect(standing).not.toContain(sandbox.sandboxId);
    }
  });

  test("every eval of the example suite passes check", async () => {
    const { stdout } = await exampleSuite().run("check");
    expect(stdout).toMatch(/(\d+) evals: \1 sound/);
  });
});
