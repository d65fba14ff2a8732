import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { identityOf } from "../../src/agents/identity.ts";
import { registerSecret } from "../../src/core/redact.ts";
import * as entry from "../../src/entries/adapter.ts";

const adapter = { ...entry };

afterEach(() => void (vi.unstubAllEnvs(), vi.restoreAllMocks()));

const CODING = [
  ["claudeCodeAgent", "ANTHROPIC_BASE_URL"],
  ["codexAgent", "CODEX_BASE_URL"],
  ["geminiAgent", "GOOGLE_GEMINI_BASE_URL"],
  ["opencodeAgent", "OPENCODE_BASE_URL"],
];

/** Each adapter, with a credential and a path of the checkout wherever one can go. */
function adapters(key, root) {
  vi.spyOn(process, "cwd").mockReturnValue(`${root}/evals`);
  const url = `http://127.0.0.1:1/v1?api-version=2&api_key=${key}`;
  const env = { GITHUB_TOKEN: key, DATABASE_URL: `postgres://me:${key}@db/x`, MODE: "fast" };
  const headers = { Authorization: `Bearer ${key}`, "X-Api-Key": key, cookie: `session=${key}`, "X-Team": "a" };
  const args = [`${root}/evals/server.js`, `--config=${root}/evals/a.json`, "--token", key, `--api-key=${key}`];
  const mcpServers = [{ name: "docs", command: "node", args, env }];
  const skills = [
    { kind: "local", path: join(root, "skills/review") },
    { kind: "repo", source: `https://${key}@git.invalid/a/b` },
  ];
  const coding = { apiKey: key, baseUrl: `http://me:${key}@127.0.0.1:1`, env, mcpServers, skills };
  const tools = { add: { description: "Adds", parameters: { properties: { key: { type: "string" } } }, execute() {} } };
  return [
    ...CODING.map(([name]) => adapter[name]({ ...coding, configFile: `${root}/settings.json` })),
    adapter.claudeCodeAgent({ settingsFile: `${root}/settings.json` }),
    adapter.acpAgent({ command: "agent", args, env, mcpServers, skills, install() {} }),
    adapter.aiSdkAgent({ generate() {}, tracing: { forTurn() {}, key } }),
    adapter.uiMessageStreamAgent({ url, headers, body: () => ({}) }),
    adapter.openAiCompatibleAgent({
      baseUrl: url,
      apiKey: key,
      apiKeyEnv: key,
      headers,
      tools,
      body: { accessToken: key },
    }),
    adapter.deepflowAgent({ provider: "p", address: url, repos: [skills[1].source], mcpConfig: `${root}/mcp.json` }),
  ].map((agent) => identityOf({ ...agent }));
}

test("a new key, or a checkout elsewhere, changes no adapter's identity", () => {
  const [first, second] = [adapters("k1", "/home/ann/repo"), adapters("another-long-key", "/ci/c++ build")];
  expect(second).toEqual(first);
  expect(JSON.stringify(first)).not.toMatch(/k1|ann/);
  expect(structuredClone(first)).toStrictEqual(first);
  for (const { options } of first) expect(options).not.toEqual({});
  expect(first.at(-2)).toEqual({
    address: "http://127.0.0.1:1",
    options: {
      baseUrl: "http://127.0.0.1:1/v1?api-version=2&api_key",
      headers: { "X-Team": "a" },
      tools: { add: { description: "Adds", parameters: { properties: { key: { type: "string" } } } } },
      body: {},
    },
  });
});

test("a registered secret is left out under any name", () => {
  const [first, second] = ["first-made-up-secret", "second-made-up-secret"].map((secret) => {
    registerSecret(secret);
    return identityOf(adapter.acpAgent({ command: "agent", args: ["-t", secret] }));
  });
  expect(second).toEqual(first);
});

test("every other change of an option shows", () => {
  const changes = [
    {},
    { baseUrl: "http://127.0.0.1:1/v2" },
    { system: "key=1 is the answer" },
    { system: "key=2 is the answer" },
    { system: `See ${process.cwd()}2` },
    { system: "See .2" },
    { body: { max_tokens: 5 } },
    { headers: { "X-Team": "b" } },
    { maxSteps: 2 },
    { model: "m" },
  ];
  const agents = changes.map((change) =>
    adapter.openAiCompatibleAgent({ baseUrl: "http://127.0.0.1:1/v1", ...change }),
  );
  expect(new Set(agents.map((agent) => JSON.stringify(identityOf(agent)))).size).toBe(changes.length);
});

test.each(CODING)("%s takes its address from %s when it is asked, and needs no key or model", (name, variable) => {
  vi.stubEnv(variable, "");
  const agent = adapter[name]();
  expect(identityOf(agent)).toStrictEqual({ options: {} });
  vi.stubEnv(variable, "http://127.0.0.1:2/v1");
  expect(identityOf(agent)).toEqual({ options: { baseUrl: "http://127.0.0.1:2/v1" }, address: "http://127.0.0.1:2" });
});

test("so does deepflowAgent, whose address need not be a URL", () => {
  vi.stubEnv("MULTICA_SERVER_URL", "").stubEnv("AGENTRT_ADDR", "");
  const agent = adapter.deepflowAgent({ provider: "p" });
  expect(identityOf(agent)).toStrictEqual({ options: { provider: "p" } });
  vi.stubEnv("AGENTRT_ADDR", "localhost:2");
  expect(identityOf(agent)).toEqual({ options: { provider: "p", address: "localhost:2" }, address: "localhost:2" });
});

test("a user's own agent has none", () => {
  expect(identityOf(adapter.defineAgent({ name: "own", send() {} }))).toStrictEqual({});
});
