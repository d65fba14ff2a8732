import { describe, expect, test } from "vitest";
import { claudeCodeAgent, codexAgent } from "../../src/entries/adapter.ts";
import { hasAgentClis } from "../support/agents.ts";
import { ADDING_SERVER, addingServer, codingAgents, realAgent } from "../support/coding-agents.ts";

const node = (name, script) => ({ name, command: "node", args: ["-e", script], env: { LABEL: "sum is" } });
const names = Object.keys(codingAgents);

test.each([
  [claudeCodeAgent, { url: "example.com/mcp" }, "mcpServers must be"],
  [claudeCodeAgent, { url: "http://127.0.0.1/mcp", header: {} }, "mcpServers must be"],
  [claudeCodeAgent, { url: "http://127.0.0.1/mcp", command: "node" }, "mcpServers must be"],
  [codexAgent, { url: "http://127.0.0.1/sse", type: "sse" }, 'codex cannot reach the MCP server "demo" over sse'],
])("a server that cannot work is refused at once: %#", (factory, server, message) => {
  expect(() => factory({ mcpServers: [{ name: "demo", ...server }] })).toThrow(message);
});

describe.skipIf(!hasAgentClis())("with the real CLI", () => {
  test.each(["claude-code", "codex"])(
    "%s reaches a server by URL, and a key in a header is not stored",
    async (name) => {
      const headers = { "x-label": "made-up-server-key", Authorization: "Bearer made-up-server-key" };
      const mcpServers = [{ name: "demo", url: `${await addingServer()}/http`, headers }];
      const script = [codingAgents[name].mcp({}), { text: "Done." }];
      const { attempt, server, stored } = await realAgent(name, script, { options: { mcpServers } });
      expect(await attempt()).toMatchObject({ verdict: "passed" });
      expect(JSON.stringify(server.requests[1].body)).toContain("the label is made-up-server-key");
      expect(stored()).toContain("the label is [redacted]");
      expect(stored()).not.toContain("made-up-server-key");
    },
  );

  test.each(names)("a server that does not start is an error of the set-up of %s", async (name) => {
    const mcpServers = [node("demo", ADDING_SERVER), node("dead", "process.exit(1)")];
    // The model never answers, so the turn has to be stopped.
    const { attempt } = await realAgent(name, [{ hang: true }], { options: { mcpServers } });
    const { error } = await attempt({ exit: 3 });
    expect(error).toMatchObject({ code: "agent-setup-failed", blame: "infrastructure" });
    expect(error.message).toMatch(/could not start the MCP server "dead" \([^"]+\)\. Check/);
  });

  test.each(names)("%s waits for a server that is slow, and prints a banner", async (name) => {
    const slow = node("demo", `console.log("starting"); setTimeout(() => { ${ADDING_SERVER} }, 4000)`);
    const script = [codingAgents[name].mcp({ a: 2, b: 3 }), { text: "Done." }];
    const { attempt, server } = await realAgent(name, script, { options: { mcpServers: [slow] } });
    expect(await attempt()).toMatchObject({ verdict: "passed" });
    expect(JSON.stringify(server.requests[1].body)).toContain("sum is 5");
  });

  test.each([
    [{ options: { env: { MCP_TIMEOUT: "3000" } } }, 'could not start the MCP server "mute"'],
    [{ settings: { timeoutMs: 6000 } }, 'The MCP server "mute" may not have started'],
  ])("a server that never answers is not the agent's fault: %j", async ({ options, settings }, message) => {
    const mcpServers = [node("mute", "setInterval(() => {}, 1000)")];
    const { attempt } = await realAgent("claude-code", [{ text: "Hi." }], {
      options: { ...options, mcpServers },
      settings,
    });
    expect((await attempt({ exit: 3 })).error).toMatchObject({
      blame: "infrastructure",
      message: expect.stringContaining(message),
    });
  });

  test("a dead server that the workspace brings is a warning", async () => {
    const own = JSON.stringify({ mcpServers: { theirs: { command: "false" } } });
    const before = `await t.sandbox.writeFiles({ ".mcp.json": ${JSON.stringify(own)} });`;
    const { attempt } = await realAgent("claude-code", [{ text: "Hi." }], { before });
    expect(await attempt()).toMatchObject({ verdict: "passed", diagnostics: [{ code: "mcp-server-failed" }] });
  });
});
