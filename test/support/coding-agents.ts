import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { agentsPath, model } from "./agents.ts";
import { project } from "./project.ts";

const call = (name, input, more) => ({ calls: [{ name, input, ...more }] });

/** For each real CLI: how to name it, and what a model has to say to make it act. */
export const codingAgents = {
  "claude-code": {
    factory: "claudeCodeAgent",
    model: "claude-sonnet-4-6",
    path: "",
    shell: (command) => call("Bash", { command }),
    write: (file_path, content) => call("Write", { file_path, content }),
    mcp: (input) => call("mcp__demo__add", input),
    skill: (skill) => call("Skill", { skill }),
    effortOf: (body) => body.output_config?.effort,
  },
  codex: {
    factory: "codexAgent",
    model: "gpt-5.5",
    path: "/v1",
    shell: (cmd) => call("exec_command", { cmd }),
    write: (path, content) => call("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+${content}*** End Patch\n`),
    mcp: (input) => call("add", input, { namespace: "mcp__demo" }),
    skill: (name) => call("exec_command", { cmd: `cat .agents/skills/${name}/SKILL.md` }),
    effortOf: (body) => body.reasoning?.effort,
  },
  gemini: {
    factory: "geminiAgent",
    model: "gemini-2.5-pro",
    path: "",
    shell: (command) => call("run_shell_command", { command }),
    write: (file_path, content) => call("write_file", { file_path, content }),
    mcp: (input) => call("mcp_demo_add", input),
    skill: (name) => call("activate_skill", { name }),
    effortOf: (body) => ({ 1024: "low" })[body.generationConfig?.thinkingConfig?.thinkingBudget],
  },
  opencode: {
    factory: "opencodeAgent",
    model: "m1",
    path: "/v1",
    shell: (command) => call("bash", { command, description: "Run a command" }),
    write: (filePath, content) => call("write", { filePath, content }),
    mcp: (input) => call("demo_add", input),
    skill: (name) => call("skill", { name }),
    effortOf: (body) => body.reasoning_effort,
  },
};

/** An MCP server over stdio with one tool, `add`, as a script for `node -e`. */
export const ADDING_SERVER = `
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const number = { type: "number" };
  const results = {
    initialize: () => ({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "demo", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "add", description: "Adds", inputSchema: { type: "object", properties: { a: number, b: number } } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: process.env.LABEL + " " + (params.arguments.a + params.arguments.b) }] }),
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.() ?? {} }));
});`;

/** An MCP server with one tool, over streamable HTTP at `/http` and over SSE at `/sse`. It answers with a header's value. */
export async function addingServer() {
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

/** A project in which a real CLI has one turn with a scripted model. `attempts` runs it, and resolves to the results. */
export async function realAgent(name, script, { options, settings, files, before = "" } = {}) {
  const cli = codingAgents[name];
  const server = await model(script);
  const all = { apiKey: "made-up-key-for-tests", baseUrl: server.url + cli.path, tracing: false, ...options };
  const { report, dir, find, read } = project({
    "evals/e.eval.ts": `export default { async test(t) { ${before} (await t.send("Go.")).succeeded(); } };`,
    "experiments/x.ts": `import { ${cli.factory} } from "niceeval/adapter"; import { localSandbox } from "niceeval/sandbox";
      export default { agent: ${cli.factory}(${JSON.stringify(all)}), sandbox: localSandbox({ isolation: "none" }),
        ...${JSON.stringify({ model: cli.model, ...settings })} };`,
    ...files,
  });
  const attempts = async (env) => (await report("run", { PATH: agentsPath, HOME: dir, ...env })).results;
  const stored = () => find(".niceeval/**").map(read).join("\n");
  return { server, attempts, stored, attempt: async (env) => (await attempts(env))[0] };
}
