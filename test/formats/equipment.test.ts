import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { agentsPath, hasAgentClis, model } from "../support/agents.ts";
import { codingAgents } from "../support/coding-agents.ts";
import { project } from "../support/project.ts";

/** An MCP server with one tool, over streamable HTTP at `/http` and over SSE at `/sse`. It answers with a header's value. */
async function addingServer() {
  let stream;
  const server = createServer(async (request, response) => {
    if (request.url === "/sse" && request.method === "GET") {
      stream = response.writeHead(200, { "content-type": "text/event-stream" });
      return void stream.write("event: endpoint\ndata: /messages\n\n");
    }
    if (request.method !== "POST" || request.url === "/sse") return void response.writeHead(405).end();
    const { id, method, params } = JSON.parse(await text(request));
    if (id === undefined) return void response.writeHead(202).end();
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "demo", version: "1" },
      },
      "tools/list": { tools: [{ name: "add", description: "Adds", inputSchema: { type: "object", properties: {} } }] },
      "tools/call": { content: [{ type: "text", text: `the label is ${String(request.headers["x-label"])}` }] },
    }[method];
    const reply = JSON.stringify({ jsonrpc: "2.0", id, result: result ?? {} });
    if (request.url === "/http") return void response.setHeader("content-type", "application/json").end(reply);
    stream.write(`event: message\ndata: ${reply}\n\n`);
    response.writeHead(202).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe.skipIf(!hasAgentClis())("a task's server and skills reach the real", () => {
  test.each([
    ["claude-code", "http"],
    ["claude-code", "sse"],
    ["codex", "http"],
    ["gemini", "http"],
    ["gemini", "sse"],
    ["opencode", "http"],
    ["opencode", "sse"],
  ])("%s, over %s", async (name, type) => {
    const cli = codingAgents[name];
    const { url } = await model([cli.mcp({}), cli.skill("greet"), { text: "Done." }]);
    const server = { name: "demo", type, url: `${await addingServer()}/${type}`, headers: { "x-label": "blue" } };
    const { report, dir, find, read } = project({
      "skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets people.\n---\nSay ahoy.\n",
      "evals/e.eval.ts": 'export default { test: async (t) => void (await t.send("Go.")).loadedSkill("greet") };',
      // The local sandbox has no images, so the experiment hands over what a task would.
      "experiments/x.ts": `import { ${cli.factory} } from "niceeval/adapter"; import { localSandbox } from "niceeval/sandbox";
        const real = ${cli.factory}({ apiKey: "made-up-key", baseUrl: "${url}${cli.path}", tracing: false });
        const task = { mcpServers: [${JSON.stringify(server)}], skillsDir: process.cwd() + "/skills" };
        const agent = { ...real, setup: (box, ctx) => real.setup(box, { ...ctx, task }), send: (input, ctx) => real.send(input, { ...ctx, task }) };
        export default { agent, model: "${cli.model}", sandbox: localSandbox({ isolation: "none" }) };`,
    });
    const { results, output } = await report("run", { PATH: agentsPath, HOME: dir });
    expect(results[0].verdict, output).toBe("passed");
    expect(read(find(".niceeval/**/events.json")[0])).toContain("the label is blue");
  });
});
