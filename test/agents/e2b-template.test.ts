import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { Template } from "e2b";
import { expect, test } from "vitest";
import releases from "../../src/agents/coding/releases.json" with { type: "json" };
import { e2bCodingAgentTemplate } from "../../src/entries/sandbox-e2b-template.ts";
import { repository, scratch } from "../support/project.ts";

const described = async (...args) => JSON.parse(await Template.toJSON(e2bCodingAgentTemplate(...args)));
const step = (command, user) => ({ type: "RUN", args: [expect.stringContaining(command), user] });

test("each template is the real SDK's builder, and installs the tested version", async () => {
  expect(await described("claude-code")).toMatchObject({
    fromTemplate: "claude",
    steps: [step(`install.sh | bash -s ${releases.claude.version}`, "user")],
  });
  expect(await described("codex", { bubPythonPackages: [] })).toMatchObject({
    fromTemplate: "codex",
    steps: [step(`npm install -g @openai/codex@${releases.codex.version}`, "root")],
  });
  expect(await described("bub", { bubPythonPackages: ["b; c", " a", "a"] })).toMatchObject({
    fromImage: "e2bdev/base",
    steps: [step("uv/install.sh", "user"), step("'bub==0.4.3' --with 'a' --with 'b; c' &&", "user")],
  });
});

test("a wrong agent or option is refused", () => {
  expect(() => e2bCodingAgentTemplate("gemini")).toThrow('agent must be "claude-code" or "codex" or "bub"');
  expect(() => e2bCodingAgentTemplate("codex", { bubPythonPackages: ["a"] })).toThrow("is for bub");
});

test("where no package is installed, the constants and the Braintrust reporter load, and say what to install", () => {
  const cwd = scratch();
  for (const path of ["dist", "package.json"]) cpSync(join(repository, path), join(cwd, path), { recursive: true });
  const script = `import * as templates from "niceeval/sandbox/e2b-template";
    import { Braintrust } from "niceeval/reporters";
    console.log(templates.NICEEVAL_CODEX_E2B_TEMPLATE);
    try { templates.e2bCodingAgentTemplate("codex"); } catch (error) { console.log(error.remedy); }
    await Braintrust().onRunStart([], { name: "a" }).catch((error) => console.log(error.message));`;
  const { stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd,
    encoding: "utf8",
    env: {},
  });
  expect(stdout.split("\n"), stderr).toEqual([
    "correctroads-default-team/niceeval-codex:v0.6.1",
    "Run `npm install --save-dev e2b`.",
    expect.stringContaining("npm install --save-dev braintrust"),
    "",
  ]);
});
