import { describe, expect, test } from "vitest";
import { agentsPath, hasAgentClis, model } from "../support/agents.ts";
import { addingServer, codingAgents } from "../support/coding-agents.ts";
import { project } from "../support/project.ts";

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
