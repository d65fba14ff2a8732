import { execFileSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { agentsPath, agentsPrefix, hasAgentClis, model } from "../support/agents.ts";
import { ADDING_SERVER, addingServer, codingAgents } from "../support/coding-agents.ts";
import { project } from "../support/project.ts";
import { hasBubblewrap, hasDocker, images } from "../support/services.ts";

const KEY = "made-up-key-for-tests";
const IMAGE = "niceeval-test:agents";
const LOCAL = 'localSandbox({ isolation: "none" })';
const BUBBLEWRAP = 'localSandbox({ isolation: "bubblewrap" })';
const DOCKER = `dockerSandbox({ image: "${IMAGE}" })`;

const evalOf = (body) => `import { defineEval } from "niceeval";
  import { equals } from "niceeval/expect";
  export default defineEval({ async test(t) { ${body} } });`;

const TWO_TURNS = `
  const first = await t.send("Run a command, then create hello.txt.");
  first.calledTool("shell", { input: { command: "echo hello-from-shell" }, status: "completed", count: 1 });
  t.check(first.message, equals("Created hello.txt."));
  const second = await t.send("What is in the file?");
  t.check(second.toolCalls.length, equals(1));
  t.check(second.message, equals("It says hello."));
  t.succeeded();`;

const twoTurns = (cli, ...between) => [
  { text: "Running a command.", ...cli.shell("echo hello-from-shell") },
  cli.write("hello.txt", "hello\n"),
  ...between,
  { text: "Created hello.txt." },
  cli.shell("cat hello.txt"),
  { text: "It says hello." },
];

function suite({ agent, sandbox = LOCAL, settings = {}, files }) {
  const suiteOf = project({
    "experiments/real.ts": `import * as adapter from "niceeval/adapter";
      import { dockerSandbox, localSandbox } from "niceeval/sandbox";
      export default { agent: adapter.${agent}, sandbox: ${sandbox}, ...${JSON.stringify(settings)} };`,
    ...files,
  });
  return {
    ...suiteOf,
    runAll: (env) => suiteOf.report("run real", { PATH: agentsPath, HOME: suiteOf.dir, ...env }),
    stored: (name) => suiteOf.json(suiteOf.find(`.niceeval/**/${name}.json`)[0]),
  };
}

async function scripted(name, script, { options, sandbox = LOCAL, settings, files }) {
  const cli = codingAgents[name];
  const server = await model(script, sandbox === DOCKER ? { host: "0.0.0.0" } : {});
  const url = sandbox === DOCKER ? `http://host.docker.internal:${server.port}` : server.url;
  const agent = `${cli.factory}(${JSON.stringify({ apiKey: KEY, baseUrl: url + cli.path, ...options })})`;
  return { server, ...suite({ agent, sandbox, files, settings: { model: cli.model, ...settings } }) };
}

async function expectTwoTurns(name, sandbox) {
  const cli = codingAgents[name];
  const { server, runAll, stored, find, read } = await scripted(
    name,
    twoTurns(cli, cli.mcp({ a: 2, b: 3 }), cli.skill("greet")),
    {
      sandbox,
      settings: { reasoningEffort: "low" },
      options: {
        skills: [{ kind: "local", path: "skills/greet" }],
        mcpServers: [{ name: "demo", command: "node", args: ["-e", ADDING_SERVER], env: { LABEL: "sum is" } }],
      },
      files: {
        "evals/hello.eval.ts": evalOf(`${TWO_TURNS} t.loadedSkill("greet");`),
        "skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets people.\n---\nSay ahoy.\n",
      },
    },
  );
  const { results, output } = await runAll();
  expect(results[0].verdict, output).toBe("passed");
  expect(results[0].usage).toMatchObject({ inputTokens: 700, cacheReadTokens: 6300, outputTokens: 140 });
  expect(results[0].usage.cacheWriteTokens ?? 0).toBe(name === "claude-code" ? 70 : 0);
  expect(stored("diff").flatMap(({ changes }) => Object.entries(changes))).toEqual([
    ["hello.txt", { status: "added", after: "hello\n" }],
  ]);
  expect(stored("events")).toContainEqual(expect.objectContaining({ status: "completed", output: "sum is 5" }));
  expect(stored("agent-setup")).toMatchObject({ skills: [{ name: "greet" }], mcpServers: [{ name: "demo" }] });
  expect(stored("agent-setup").cli.version).toBe(stored("agent-setup").cli.requestedVersion);
  const toolSpans = stored("trace").filter(({ kind }) => kind === "tool");
  expect(toolSpans.filter(({ turn }) => turn === "s1/t1").length).toBeGreaterThanOrEqual(2);
  // opencode may exit before its last spans have left.
  if (name !== "opencode") expect(toolSpans.filter(({ turn }) => turn === "s1/t2")).toHaveLength(1);

  expect(server.requests).toHaveLength(7);
  expect(JSON.stringify(server.requests[6].body)).toContain("Created hello.txt.");
  expect(cli.effortOf(server.requests[0].body)).toBe("low");
  expect(find(".niceeval/**").filter((path) => read(path).includes(KEY))).toEqual([]);
  return results[0];
}

describe.skipIf(!hasAgentClis())("the real CLIs", () => {
  const hello = { "evals/hello.eval.ts": evalOf('await t.send("Hello."); t.succeeded();') };

  test.skipIf(!hasBubblewrap).each(["gemini", "opencode"])("%s works through two turns", (name) =>
    expectTwoTurns(name, BUBBLEWRAP),
  );

  describe.skipIf(!hasDocker)("in Docker", () => {
    beforeAll(() => {
      const script = `id=$(docker create ${images.debian})
        tar -C "$1" -c bin/claude bin/codex lib/node_modules/@anthropic-ai lib/node_modules/@openai | docker cp - "$id:/usr/local"
        docker commit "$id" ${IMAGE}; docker rm "$id"`;
      execFileSync("sh", ["-ec", script, "sh", agentsPrefix]);
      return () => execFileSync("docker", ["rmi", IMAGE]);
    });

    test("claude-code works through two turns, and its cost is counted once", async () => {
      expect((await expectTwoTurns("claude-code", DOCKER)).usage.costUSD).toBeCloseTo(7 * 0.0009075, 9);
    });

    test("codex works through two turns, and its cost is an estimate", async () => {
      const { usage, estimatedCostUSD } = await expectTwoTurns("codex", DOCKER);
      expect(usage.costUSD).toBeUndefined();
      expect(estimatedCostUSD).toBeGreaterThan(0);
    });
  });

  // Without isolation the agent is whoever runs the tests, and elsewhere an ordinary user.
  test.skipIf(process.getuid() !== 0).each(Object.keys(codingAgents))("%s works as root", (name) =>
    expectTwoTurns(name, LOCAL),
  );

  test("gemini works through ACP", async () => {
    const server = await model(twoTurns(codingAgents.gemini, codingAgents.gemini.mcp({})));
    const mcpServers = [{ name: "demo", url: `${await addingServer()}/http`, headers: { "x-label": "blue" } }];
    const env = { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: server.url, GEMINI_CLI_TRUST_WORKSPACE: "true" };
    const settings = {
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
    };
    const { runAll, stored } = suite({
      agent: `acpAgent({ command: "gemini", args: (ctx) => ["--acp", "--model", ctx.model], env: ${JSON.stringify(env)},
        mcpServers: ${JSON.stringify(mcpServers)},
        setup: (sandbox) => adapter.shared.writeFile(sandbox, "~/.gemini/settings.json", '${JSON.stringify(settings)}') })`,
      settings: { model: "gemini-2.5-pro" },
      files: { "evals/hello.eval.ts": evalOf(TWO_TURNS) },
    });
    const { results, output } = await runAll();
    expect(results[0].verdict, output).toBe("passed");
    expect(results[0].usage).toMatchObject({ inputTokens: 600, cacheReadTokens: 5400, outputTokens: 120 });
    expect(JSON.stringify(server.requests[3].body)).toContain("the label is blue");
    expect(stored("diff")[0].changes["hello.txt"].after).toBe("hello\n");
  });

  test.each(Object.keys(codingAgents))("a bad key stops %s after one attempt", async (name) => {
    const { runAll } = await scripted(name, [{ status: 401 }], {
      files: hello,
      settings: { runs: 3, maxConcurrency: 1 },
    });
    const { results } = await runAll({ exit: 3 });
    expect(results.map(({ error }) => [error.code, error.blame])).toEqual([["credentials-rejected", "infrastructure"]]);
  });

  test.each([
    [429, "rate-limited"],
    [500, "service-unavailable"],
  ])("HTTP %i is not the agent's fault", async (status, code) => {
    const { runAll } = await scripted("claude-code", [{ status }], {
      files: hello,
      options: { env: { CLAUDE_CODE_MAX_RETRIES: "0" } },
    });
    expect((await runAll({ exit: 3 })).results[0].error).toMatchObject({ code, blame: "infrastructure" });
  });

  test("a connection that is reset before any answer is not the agent's fault", async () => {
    const options = { env: { CLAUDE_CODE_MAX_RETRIES: "0" } };
    const { runAll } = await scripted("claude-code", [{ reset: true }], { files: hello, options });
    expect((await runAll({ exit: 3 })).results[0].error).toMatchObject({
      code: "service-unavailable",
      blame: "infrastructure",
    });
  });

  test.each(Object.keys(codingAgents))("a model stream that closes early fails the turn of %s", async (name) => {
    const options = { env: { CLAUDE_CODE_MAX_RETRIES: "0" } };
    const { results, output } = await (
      await scripted(name, [{ text: "Half of it", cut: true }], { files: hello, options })
    ).runAll({ exit: 1 });
    expect(results[0].verdict, output).toBe("failed");
  });

  test.each([
    ["claude-code", 8000],
    ["gemini", 20_000],
    ["opencode", 20_000],
  ])("time that runs out while %s retries its service is not the agent's", async (name, timeoutMs) => {
    const { runAll } = await scripted(name, [{ status: 500 }], { files: hello, settings: { timeoutMs } });
    expect((await runAll({ exit: 3 })).results[0].error).toMatchObject({
      code: "service-unavailable",
      blame: "infrastructure",
    });
  });

  test("a turn that is killed keeps what it did", async () => {
    const script = [codingAgents["claude-code"].shell("echo before"), { hang: true }];
    const { runAll, stored } = await scripted("claude-code", script, { files: hello, settings: { timeoutMs: 8000 } });
    const [{ error, usage }] = (await runAll({ exit: 1 })).results;
    expect([error.code, error.blame, usage.cacheReadTokens]).toEqual(["timeout", "agent", 900]);
    expect(stored("events")).toContainEqual(expect.objectContaining({ type: "action.result", output: "before" }));
  });

  test("a model that Claude Code does not know has no cost", async () => {
    const { runAll } = await scripted("claude-code", [{ text: "Hi." }], {
      files: hello,
      settings: { model: "mystery-1" },
    });
    const [{ usage, estimatedCostUSD }] = (await runAll()).results;
    expect([usage.outputTokens, usage.costUSD, estimatedCostUSD]).toEqual([20, undefined, undefined]);
  });

  test("noFailedShellCommands is unavailable for gemini, not passed", async () => {
    const files = { "evals/shell.eval.ts": evalOf('await t.send("Go."); t.sandbox.noFailedShellCommands();') };
    const { runAll } = await scripted("gemini", [codingAgents.gemini.shell("exit 3"), { text: "Done." }], { files });
    expect((await runAll({ exit: 3 })).results[0]).toMatchObject({
      verdict: "errored",
      assertions: [{ outcome: "unavailable" }],
    });
  });

  test.each([
    ["claude-code", ".claude-plugin/marketplace.json", ".claude-plugin", "./lint"],
    ["codex", ".agents/plugins/marketplace.json", ".codex-plugin", { source: "local", path: "./lint" }],
  ])("%s is offered the skill of its plugin", async (name, catalogue, folder, source) => {
    const market = project({
      [catalogue]: JSON.stringify({ name: "tools", owner: { name: "tests" }, plugins: [{ name: "lint", source }] }),
      [`lint/${folder}/plugin.json`]: JSON.stringify({ name: "lint", version: "1.2.3", skills: "./skills/" }),
      "lint/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Sweeps up commas.\n---\nSweep.\n",
    });
    const options = { plugins: [{ name: "lint", marketplace: { name: "tools", source: market.dir } }] };
    const { runAll, stored, server } = await scripted(name, [{ text: "Hi." }], { files: hello, options });
    const { results, output } = await runAll();
    expect(results[0].verdict, output).toBe("passed");
    expect(stored("agent-setup").nativePlugins).toMatchObject([{ name: "lint", resolvedVersion: "1.2.3" }]);
    expect(JSON.stringify(server.requests[0].body)).toContain("lint:tidy");
  });
});
