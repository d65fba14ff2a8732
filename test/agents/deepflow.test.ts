import { readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { lastReply } from "../../src/core/events.ts";
import { deepflowAgent, readDeepflowFacts } from "../../src/entries/adapter.ts";
import { blamed } from "../support/blame.ts";
import { converse } from "../support/agents.ts";
import { project, scratch } from "../support/project.ts";

const ADDRESS = "http://127.0.0.1:1";

/** Puts the fake programs, and nothing else, on the PATH. */
function deepflow(plan = {}, variables = { AGENTRT_ADDR: ADDRESS }) {
  const dir = scratch();
  const fake = join(import.meta.dirname, "../fixtures/fake-deepflow.cjs");
  for (const name of ["agentrt", "df-agentrt", "df-task"]) {
    writeFileSync(join(dir, name), `#!/bin/sh\nexec "${process.execPath}" "${fake}" ${name} "$@"\n`, { mode: 0o755 });
  }
  writeFileSync(join(dir, "plan.json"), JSON.stringify(plan));
  writeFileSync(join(dir, "calls.jsonl"), "");
  const env = {
    MULTICA_SERVER_URL: "",
    AGENTRT_ADDR: "",
    DF_TASK_BASE_URL: "",
    PATH: dir,
    FAKE_DEEPFLOW: dir,
    ...variables,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(dir);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    cwd.mockRestore();
  });
  const all = () => (readFileSync(join(dir, "calls.jsonl"), "utf8").match(/.+/g) ?? []).map((line) => JSON.parse(line));
  return {
    env,
    calls: (command) => all().filter((call) => call.command === command),
    records: () => readdirSync(join(dir, ".niceeval/.deepflow")),
  };
}

const start = (overrides) => converse(deepflowAgent({ provider: "engine" }), overrides);

test.each([
  ["agentrt", { AGENTRT_ADDR: ADDRESS }],
  ["df-agentrt", { MULTICA_SERVER_URL: ADDRESS }],
])("%s gets the settings, holds a conversation and releases it", async (program, variables) => {
  const { calls, records } = deepflow({}, variables);
  const agent = deepflowAgent({
    provider: "engine",
    skills: ["a", "b"],
    repos: ["r"],
    mcpServers: [{ name: "m", command: "c" }],
  });
  const { send, end } = converse(agent, { model: "m1", reasoningEffort: "high" });
  const turns = [await send("one"), await send("--two")];
  expect(turns.map(({ events }) => lastReply(events))).toEqual(["reply to ses-1-inv-1", "reply to ses-1-inv-2"]);
  expect(turns.map(({ data }) => data.events.map(({ seq }) => seq))).toEqual([
    [1, 2, 3],
    [4, 5, 6],
  ]);
  const flags = { provider: "engine", model: "m1", "thinking-level": "high", skill: ["a", "b"], repo: ["r"] };
  expect(calls("session create")).toMatchObject([
    { program, address: ADDRESS, flags, mcp: { mcpServers: { m: { command: "c" } } } },
  ]);
  expect(calls("msg send").map(({ positionals }) => positionals[1])).toEqual(["one", "--two"]);
  expect(records()).toHaveLength(1);
  await end();
  expect([calls("session release").map(({ positionals }) => positionals), records()]).toEqual([[["ses-1"]], []]);
});

test("a lost answer makes no second conversation or turn", async () => {
  deepflow({ lose: { "session create": 1, "msg send": 1 }, created: '{"id":"ID"}' });
  expect(lastReply((await start().send("one")).events)).toBe("reply to ses-1-inv-1");
});

test("a long result is fetched whole, whatever the exit code", async () => {
  const output = "é".repeat(10_000);
  deepflow({ result: { output }, exitCode: 1, created: "id: ID" });
  expect(await start().send("one")).toMatchObject({ status: "completed", events: [{ text: output }] });
});

test("a failed invocation is a failed turn, though the program exits 0", async () => {
  deepflow({ result: { status: "failed", failure_reason: "gave up" } });
  const turn = await start().send("one");
  expect([turn.status, turn.events.at(-1).message]).toEqual(["failed", expect.stringContaining("gave up")]);
});

test.each([
  [{ output: "" }, "deepflow-result-missing"],
  [{ result_state: "invalid" }, "deepflow-result-invalid"],
  [{ status: "cancelled" }, "deepflow-cancelled"],
])("%j is not graded", async (result, code) => {
  deepflow({ result });
  expect(await blamed(start().send("one"), "agent.run")).toMatchObject({ code, blame: "infrastructure" });
});

test("an aborted turn is cancelled by its id, then released", async () => {
  const { calls } = deepflow({ hang: true });
  const abort = new AbortController();
  const { send, end } = start({ signal: abort.signal, progress: () => abort.abort() });
  await expect(send("one")).rejects.toThrow(/abort/i);
  await end();
  expect([...calls("msg cancel"), ...calls("session release")].map(({ positionals }) => positionals)).toEqual([
    ["ses-1-inv-1"],
    ["ses-1"],
  ]);
});

test("a missing address or program is reported before the run", async () => {
  deepflow({}, {});
  await expect(deepflowAgent({ provider: "engine" }).preflight({})).rejects.toThrow("has no address");
  vi.stubEnv("PATH", scratch());
  await expect(deepflowAgent({ provider: "engine", address: ADDRESS }).preflight({})).rejects.toThrow(
    "agentrt is not on the PATH",
  );
});

test.each([
  [{ lose: { "session create": 3 } }, 1],
  [{ refuse: "session create" }, 0],
])("a create that fails stays on record only if it may have taken effect: %j", async (plan, left) => {
  const { records } = deepflow(plan);
  await expect(start().send("one")).rejects.toMatchObject({ code: "deepflow-call-failed" });
  expect(records()).toHaveLength(left);
});

/** Starts a run, and resolves when it waits for that command. */
async function hangingRun(command = "invocation result") {
  const { env: fakes, calls } = deepflow({ hang: true });
  const hold = join(fakes.FAKE_DEEPFLOW, `hold ${command}`);
  if (command === "session create") writeFileSync(hold, "");
  onTestFinished(() => rmSync(hold, { force: true }));
  // Pruning must find no engine, cluster or local sandbox of anyone else.
  const nowhere = scratch();
  const env = { ...fakes, HOME: nowhere, TMPDIR: nowhere, DOCKER_HOST: `unix://${nowhere}/none.sock` };
  const suite = project({
    "evals/ask.eval.ts": `import { defineEval } from "niceeval";
      import { writeFileSync } from "node:fs";
      export default defineEval({ async test(t) { writeFileSync("pid", String(process.pid)); await t.send("one"); } });`,
    "experiments/flow.ts": `import { deepflowAgent } from "niceeval/adapter";
      export default { agent: deepflowAgent({ provider: "engine" }) };`,
  });
  const running = suite.start("run flow", env);
  await vi.waitUntil(() => calls(command).length > 0, 30_000);
  return { ...suite, ...running, env, calls };
}

test.each(["SIGINT", "SIGKILL"])("a run that gets %s cancels its turn and releases", async (signal) => {
  const { child, calls } = await hangingRun();
  child.kill(signal);
  await vi.waitUntil(() => calls("session release").length > 0, 30_000);
  expect([calls("msg cancel").length, calls("session release").length]).toEqual([1, 1]);
});

test.each([
  ["session create", 0],
  ["invocation result", 1],
])("sandbox prune releases the conversation of a run killed in %s, and not a live run's", async (command, cancels) => {
  const { child, done, calls, run, env, read, find } = await hangingRun(command);
  await run("sandbox prune", env);
  expect(calls("session release")).toEqual([]);
  // The supervisor is held still, so that neither of the run's processes can clean up after the other.
  child.kill("SIGSTOP");
  process.kill(Number(read("pid")), "SIGKILL");
  child.kill("SIGKILL");
  await done;
  expect((await run("sandbox prune", env)).output).toContain("ses-1");
  expect([calls("msg cancel").length, calls("session release").length, find(".niceeval/.deepflow/*")]).toEqual([
    cancels,
    1,
    [],
  ]);
});

test("facts are read to the end of their pages", async () => {
  deepflow({ facts: 4500 });
  const { facts, ...rest } = await readDeepflowFacts({ task: "t", baseUrl: ADDRESS });
  expect([facts.length, facts.at(-1).seq, rest]).toEqual([
    4500,
    4500,
    { complete: true, stopReason: "empty_page", nextAfterSeq: 4500 },
  ]);
});

test("a read that breaks off is incomplete, and no address is guessed", async () => {
  deepflow({ facts: 4500, breaksAfter: 2200 });
  const read = await readDeepflowFacts({ task: "t", baseUrl: ADDRESS });
  expect([read.facts.length, read.complete, read.stopReason]).toEqual([2200, false, "request_error"]);
  await expect(readDeepflowFacts({ task: "t" })).rejects.toThrow("has no address");
});

test("a conversation carries the user's metadata, and the ids of its attempt", async () => {
  const { env, calls } = deepflow();
  const { report } = project({
    "evals/qa/one.eval.ts": 'export default { test: async (t) => void (await t.send("one")) };',
    "experiments/flow.ts": `import { deepflowAgent } from "niceeval/adapter";
      export default { agent: deepflowAgent({ provider: "engine", metadata: { team: "search", n: [1] } }) };`,
  });
  const [{ locator }] = (await report("run", env)).results;
  expect(JSON.parse(calls("session create")[0].flags.metadata)).toEqual({
    team: "search",
    n: [1],
    niceeval: { experimentId: "flow", evalId: "qa/one", locator },
  });
  expect(() => deepflowAgent({ provider: "engine", metadata: { niceeval: 1 } })).toThrow("names the attempt");
  expect(() => deepflowAgent({ provider: "engine", metadata: "{}" })).toThrow("metadata must be an object");
});
