// Run by `npm run test:openclaw`.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isCutOff, model } from "../support/agents.ts";
import { ADDING_SERVER, addingServer } from "../support/coding-agents.ts";
import { project } from "../support/project.ts";

const PATH = process.env.NICEEVAL_TEST_OPENCLAW_PATH;
const KEY = "made-up-key-for-tests";
const RECORDINGS = join(import.meta.dirname, "../fixtures/agent-output/openclaw");

const call = (name, input) => ({ calls: [{ name, input }] });

/** The adapter, which also saves what each turn printed. */
const experiment = (options, settings) => `import { writeFileSync } from "node:fs";
  import { openClawAgent } from "niceeval/adapter";
  import { localSandbox } from "niceeval/sandbox";
  const real = openClawAgent(${JSON.stringify(options)});
  let turn = 0;
  const saving = (sandbox) => ({ ...sandbox, async runShell(script, options) {
    const result = await sandbox.runShell(script, options);
    turn++;
    for (const name of ["stdout", "stderr"]) writeFileSync(turn + "." + name, result[name].replaceAll(sandbox.sandboxId, "/sandbox"));
    return result;
  } });
  const agent = { ...real, send: (input, ctx) => real.send(input, { ...ctx, sandbox: saving(ctx.sandbox) }) };
  export default { agent, sandbox: localSandbox({ isolation: "none" }), ...${JSON.stringify(settings)} };`;

async function attempt(body, script, { options, settings = {}, path = "", exit } = {}) {
  const server = await model(script);
  const { report, dir, find, read, json } = project({
    "evals/e.eval.ts": `import { equals } from "niceeval/expect"; export default { async test(t) { ${body} } };`,
    "experiments/x.ts": experiment({ apiKey: KEY, baseUrl: server.url + path, ...options }, settings),
    "skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets people.\n---\nSay ahoy.\n",
  });
  const { results, output } = await report("run", { PATH, HOME: dir, exit });
  expect(find(".niceeval/**").filter((file) => read(file).includes(KEY))).toEqual([]);
  const record = (turn, name) => {
    if (!process.env.NICEEVAL_RECORD) return;
    mkdirSync(RECORDINGS, { recursive: true });
    writeFileSync(join(RECORDINGS, `${name}.stdout.jsonl`), read(`${turn}.stdout`));
    // The lines of its database's upkeep name this machine's paths.
    writeFileSync(join(RECORDINGS, `${name}.stderr.txt`), read(`${turn}.stderr`).replace(/^.*sqlite.*\n/gim, ""));
  };
  return { ...results[0], output, server, record, stored: (name) => json(find(`.niceeval/**/${name}.json`)[0]) };
}

describe.skipIf(!PATH || !isCutOff)("the real OpenClaw", { timeout: 400_000 }, () => {
  const hello = '(await t.send("Hello.")).succeeded();';

  test("works through two turns", async () => {
    const processIn = ({ body }) => /session ([\w-]+), pid/.exec(JSON.stringify(body.messages))[1];
    const replies = [
      { text: "Running a command.", ...call("exec", { command: "echo boom; exit 3" }) },
      call("write", { path: "hello.txt", content: "hello\n" }),
      call("read", { path: ".agents/skills/greet/SKILL.md" }),
      call("tool_call", { id: "demo__add", args: { a: 2, b: 3 } }),
      call("tool_call", { id: "remote__add", args: {} }),
      call("exec", { command: "sleep 3; exit 4", yieldMs: 100 }),
      (request) => call("process", { action: "poll", timeout: 20_000, sessionId: processIn(request) }),
      { text: "Created hello.txt." },
      call("exec", { command: "cat hello.txt" }),
      { text: "It says hello." },
    ];
    const mcpServers = [
      { name: "demo", command: "node", args: ["-e", ADDING_SERVER], env: { LABEL: "sum is" } },
      { name: "remote", url: `${await addingServer()}/http`, headers: { "x-label": "blue" } },
    ];
    const { verdict, output, usage, server, stored, record } = await attempt(
      `const first = await t.send("-Create hello.txt.\\n");
       first.calledTool("shell", { status: "failed", count: 2 });
       t.check(first.message, equals("Created hello.txt."));
       const second = await t.send("What is in the file?");
       t.check(second.toolCalls.map(({ output }) => output), equals([{ output: "hello", exit_code: 0 }]));
       t.check(second.usage.inputTokens, equals(200));
       t.loadedSkill("greet");
       t.succeeded();`,
      (request, index) => (typeof replies[index] === "function" ? replies[index](request) : replies[index]),
      {
        options: { mcpServers, skills: [{ kind: "local", path: "skills/greet" }] },
        settings: { reasoningEffort: "low" },
      },
    );
    expect(verdict, output).toBe("passed");
    expect(usage).toEqual({
      inputTokens: 1000,
      cacheReadTokens: 9000,
      cacheWriteTokens: 100,
      outputTokens: 200,
      requests: 10,
    });
    expect(stored("o11y").shellCommands.map(({ exitCode }) => exitCode)).toEqual([3, 4, 0]);
    for (const text of ["sum is 5", "the label is blue"])
      expect(stored("events")).toContainEqual(expect.objectContaining({ status: "completed", output: text }));
    expect(stored("diff").flatMap(({ changes }) => Object.keys(changes))).toEqual(["hello.txt"]);
    expect(stored("agent-setup").cli.version).toBe(stored("agent-setup").cli.requestedVersion);
    expect(server.requests[0]).toMatchObject({
      headers: { "x-api-key": KEY },
      body: { model: "claude-sonnet-4-6", output_config: { effort: "low" } },
    });
    expect(JSON.stringify(server.requests[0].body)).toContain("Greets people.");
    expect(JSON.stringify(server.requests[8].body)).toContain("Created hello.txt.");
    record(1, "basic");
    record(2, "resume");
  });

  test("a bad key stops the experiment", async () => {
    const { error, record } = await attempt(hello, [{ status: 401 }], { exit: 3 });
    expect(error).toMatchObject({ code: "credentials-rejected", blame: "infrastructure" });
    record(1, "error-401");
  });

  test("time that runs out in an outage is not the agent's, and the turn keeps what it did", async () => {
    const script = [call("exec", { command: "echo before" }), { status: 500 }];
    const { error, stored, server } = await attempt(hello, script, {
      exit: 3,
      settings: { model: "gateway/m1", timeoutMs: 70_000 },
      path: "/v1",
    });
    expect(error).toMatchObject({ code: "service-unavailable", blame: "infrastructure" });
    expect(stored("o11y").shellCommands).toEqual([{ command: "echo before", exitCode: 0, success: true }]);
    expect(server.requests[0]).toMatchObject({
      path: "/v1/chat/completions",
      headers: { authorization: `Bearer ${KEY}` },
    });
  });

  test("a server that does not start is an error of the set-up", async () => {
    const { error } = await attempt(hello, [{ hang: true }], {
      exit: 3,
      options: { mcpServers: [{ name: "dead", command: "false" }] },
    });
    expect(error).toMatchObject({ code: "agent-setup-failed", message: expect.stringContaining('"dead"') });
  });
});
