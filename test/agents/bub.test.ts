import { chmodSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { bubAgent, shared } from "../../src/entries/adapter.ts";
import { suite } from "../support/suites.ts";

const FAKE = `#!/bin/sh\nexec node "${join(import.meta.dirname, "../fixtures/fake-bub.cjs")}" "$@"\n`;
const VARIABLES = { BUB_API_KEY: "made-up-key-for-tests", BUB_API_BASE: "http://127.0.0.1:1/v1" };

const experiment = (options = {}) => `import { bubAgent } from "niceeval/adapter";
  import { localSandbox } from "niceeval/sandbox";
  export default { agent: bubAgent(${JSON.stringify(options)}), model: "m1", sandbox: localSandbox({ isolation: "none" }) };`;

/** A project whose PATH has a fake bub, and a fake uv that logs its arguments and installs the same. */
function withBub(tests, options) {
  const project = suite(tests, experiment(options), { "bin/bub": FAKE });
  const bin = join(project.dir, "bin");
  project.write({
    "bin/uv": `#!/bin/sh\necho "$@" >>${project.dir}/uv.log; mkdir -p ~/.local/bin; cp ${bin}/bub ~/.local/bin/\n`,
  });
  for (const name of ["bub", "uv"]) chmodSync(join(bin, name), 0o755);
  const env = { ...VARIABLES, PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`, HOME: project.dir };
  return { ...project, report: (more) => project.report("run", { ...env, ...more }), env };
}

const send = (plan) => `await t.send(${JSON.stringify(JSON.stringify(plan))})`;

test("each turn has its own part of the tape, and the workspace gets no file of bub's", async () => {
  const project = withBub({
    one: `const first = ${send({ commands: ["echo hi >a.txt", "exit 3"] })};
      first.calledTool("shell", { input: { command: "echo hi >a.txt" }, status: "completed" });
      first.calledTool("bash", { input: { cmd: "exit 3" }, status: "failed" });
      const second = await t.send("--it's $HOME\\n");
      second.usedNoTools();
      t.check(second.usage.inputTokens, equals(100));
      t.check(JSON.parse(second.message), equals({
        prompt: "--it's $HOME\\n", resumed: true, hasKey: true, BUB_API_BASE: "http://127.0.0.1:1/v1", BUB_MODEL: "openai:m1" }));
      t.check(JSON.parse((await t.newSession().send("again")).message).resumed, isFalse());
      t.check(await t.sandbox.fileExists("AGENTS.md"), isFalse());
      t.succeeded();`,
  });
  const { results, output } = await project.report();
  expect(results[0].verdict, output).toBe("passed");
  expect(results[0].usage).toEqual({ inputTokens: 400, cacheReadTokens: 3600, outputTokens: 80, requests: 4 });
  expect([results[0].diagnostics, project.exists("uv.log")]).toEqual([undefined, false]);
});

test("a crash fails the turn, a timeout keeps what was done, and an outage is not the agent's", async () => {
  const { byName } = await withBub({
    crash: `(${send({ crash: "KeyError: 'x'" })}).succeeded();`,
    outage: `(${send({ crash: "openai.InternalServerError: Error code: 500 - {}" })}).succeeded();`,
    hang: [send({ commands: ["true"], hang: true }), "timeoutMs: 5000"],
  }).report({ exit: 1 });
  expect(byName.crash.verdict).toBe("failed");
  expect(byName.outage.error).toMatchObject({ code: "service-unavailable", blame: "infrastructure" });
  expect(byName.hang).toMatchObject({ error: { code: "timeout", blame: "agent" }, usage: { outputTokens: 20 } });
});

test("plugins are installed once, in order, and other plugins get an install of their own", async () => {
  const pythonPlugins = [" z-plugin ", "a>=1", "z-plugin"].map((name) => ({ package: name }));
  const project = withBub({ a: send({}), b: send({}) }, { pythonPlugins });
  await project.report();
  expect(project.json(project.find(".niceeval/**/agent-setup.json")[0])).toMatchObject({
    cli: { version: "0.4.3" },
    pythonPlugins: [{ package: "a>=1" }, { package: "z-plugin" }],
  });
  project.write({ "experiments/x.ts": experiment({ pythonPlugins: [{ package: "other" }] }) });
  expect((await project.report()).report).toMatchObject({ passed: 2, reused: 0 });
  const install = "tool install --force --python 3.12 --prerelease allow bub==0.4.3";
  expect(project.read("uv.log")).toBe(`${install} --with a>=1 --with z-plugin\n${install} --with other\n`);
});

test("it needs an address, and refuses options that it does not have", async () => {
  const project = withBub({ a: send({}) });
  expect((await project.run("run", { ...project.env, BUB_API_BASE: "", exit: 2 })).output).toContain(
    "Set BUB_API_BASE",
  );
  expect(() => bubAgent({ pythonPlugins: ["name"] })).toThrow("pythonPlugins must be");
  expect(() => bubAgent({ mcpServers: [] })).toThrow('no option "mcpServers"');
});

test("shared.parseBub reads a whole tape", () => {
  const read = (id, path) => ({ id, function: { name: "fs.read", arguments: JSON.stringify({ path }) } });
  const tape = [
    ["anchor", { name: "session/start" }],
    ["message", { role: "user", content: "Go." }],
    ["tool_call", { content: "Reading.", calls: [read("a", ".agents/skills/greet/SKILL.md"), read("b", "gone")] }],
    ["tool_result", { results: [{ error: "a file's own content" }, { kind: "tool", message: "no such file" }] }],
    ["event", { name: "run", data: { usage: { prompt_tokens: 10, completion_tokens: 2, cost: 0.5 } } }],
    ["anchor", { name: "phase-2" }],
    ["error", { kind: "provider", message: "boom" }],
  ].map(([kind, payload], id) => JSON.stringify({ id, kind, payload }));
  expect(shared.parseBub(tape.join("\n"))).toMatchObject({
    events: [
      { type: "message", role: "assistant", text: "Reading." },
      { type: "action.called", callId: "a", tool: "file_read" },
      { type: "action.called", callId: "b" },
      { type: "action.result", callId: "a", status: "completed" },
      { type: "skill.loaded", skill: "greet" },
      { type: "action.result", callId: "b", status: "failed" },
      { type: "compaction" },
      { type: "error", message: "boom" },
    ],
    usage: { inputTokens: 10, outputTokens: 2, costUSD: 0.5 },
    compactions: 1,
    parseSuccess: true,
  });
  expect(shared.parseBub('{"kind":"mess').parseSuccess).toBe(false);
});
