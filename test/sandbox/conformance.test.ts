import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { defineSandbox } from "../../src/entries/sandbox.ts";
import { checks, runConformance } from "../../src/sandbox/conformance/index.ts";
import { createSandbox } from "../../src/sandbox/handle.ts";
import { providerOf } from "../../src/sandbox/spec.ts";
import { hasBubblewrap, hasDocker } from "../support/services.ts";
import { busybox, createRequest, debian, isolated, plain } from "./support.ts";

/** A provider as a user would write one: text only, no stdin, no streaming and no way to kill. */
function custom(base, alter = (result) => result) {
  return defineSandbox({
    name: "mine",
    async create() {
      const instance = await (await providerOf(base)).create(createRequest());
      const inner = createSandbox(instance, { localRoot: "." });
      const runCommand = async (command, args, { env, cwd, root }) =>
        alter(await inner.runCommand(command, args, { env, cwd, root: root && !instance.singleUser }));
      return { ...inner, runCommand };
    },
  });
}

async function outcomesOf(spec) {
  const outcomes = [];
  for await (const outcome of runConformance(await providerOf(spec))) outcomes.push(outcome);
  return outcomes;
}

const namesWith = (outcomes, verdict) => outcomes.filter((each) => each.verdict === verdict).map(({ name }) => name);

const cache = mkdtempSync(join(tmpdir(), "niceeval-test-"));
beforeAll(() => void vi.stubEnv("XDG_CACHE_HOME", cache));
afterAll(() => rmSync(cache, { recursive: true }));

describe.concurrent("conformance", () => {
  const noSnapshots = "sandboxes from one snapshot do not share their changes";
  for (const [name, available, spec, skipped] of [
    ["local without isolation", true, plain(), ["users"]],
    ["local with bubblewrap", hasBubblewrap, isolated(), ["users"]],
    ["Docker with Debian", hasDocker, debian(), []],
    ["Docker with busybox", hasDocker, busybox(), []],
    ["a custom provider over Docker", hasDocker, custom(debian()), [noSnapshots]],
  ]) {
    test.skipIf(!available)(name, async () => {
      const outcomes = await outcomesOf(spec);
      expect(outcomes.filter(({ verdict }) => verdict === "failed")).toEqual([]);
      expect(namesWith(outcomes, "skipped")).toEqual(skipped);
      expect(outcomes).toHaveLength(checks.length);
    });
  }

  test("a provider that has no root, and mistakes every exit code, fails just the check of users", async () => {
    const outcomes = await outcomesOf(custom(plain(), (result) => ({ ...result, exitCode: 1 })));
    expect(namesWith(outcomes, "failed")).toEqual(["users"]);
  });
});
