import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { apis } from "../../scripts/model-server/apis.js";
import { agentsPath, hasAgentClis } from "../support/agents.ts";
import { codingAgents } from "../support/coding-agents.ts";
import { project } from "../support/project.ts";

const SECRET = "made-up-secret-for-tests";
const BEDROCK = { CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "eu-west-1" };
const VERTEX = { CLAUDE_CODE_USE_VERTEX: "1", CLOUD_ML_REGION: "us-east5", ANTHROPIC_VERTEX_PROJECT_ID: "shop" };
/** The clouds' libraries are not to look for a machine's own identity. */
const NO_METADATA = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };

function agentProject(name, options = {}, files = {}) {
  const { factory, model } = codingAgents[name];
  const app = project({
    "evals/e.eval.ts": 'export default { test: async (t) => void (await t.send("Go.")).succeeded() };',
    "experiments/x.ts": `import { ${factory} } from "niceeval/adapter"; import { localSandbox } from "niceeval/sandbox";
      export default { agent: ${factory}(${JSON.stringify({ tracing: false, ...options })}), model: "${model}",
        sandbox: localSandbox({ isolation: "none" }) };`,
    ...files,
  });
  return { ...app, run: (args, env) => app.run(args, { PATH: agentsPath, HOME: app.dir, ...env }) };
}

describe("doctor", () => {
  const key = { ANTHROPIC_API_KEY: SECRET };

  test.each([
    [
      "claude-code",
      {},
      { ...key, ...BEDROCK },
      /an API key \(ANTHROPIC_API_KEY\)\n.*USE_BEDROCK is set too.*"bedrock"/,
    ],
    ["claude-code", { auth: "subscription" }, { ...key, CLAUDE_CODE_OAUTH_TOKEN: SECRET }, /a subscription token/],
    ["claude-code", { auth: "bearer", apiKey: SECRET }, {}, /a bearer token \(the option apiKey\)/],
    [
      "claude-code",
      { env: BEDROCK },
      { AWS_BEARER_TOKEN_BEDROCK: SECRET },
      /Bedrock \(AWS_BEARER_\w+, AWS_REGION=eu-west-1\)/,
    ],
    ["codex", {}, { OPENAI_API_KEY: SECRET, AZURE_OPENAI_API_KEY: SECRET }, /\(OPENAI_API_KEY\)\n.*auth: "azure"/],
    ["opencode", { baseUrl: "http://127.0.0.1:9" }, { OPENCODE_API_KEY: SECRET }, /an API key \(OPENCODE_API_KEY\)/],
  ])("names how %s signs in, given %j and %j", async (name, options, env, said) => {
    const { output } = await agentProject(name, options).run("doctor", env);
    expect(output).toMatch(said);
    expect(output).not.toContain(SECRET);
  });

  test.each([
    [
      "claude-code",
      {},
      { CLAUDE_CODE_USE_BEDROCK: "0" },
      /no API key\n.*ANTHROPIC_API_KEY.*\n.*CLAUDE_CODE_OAUTH_TOKEN/,
    ],
    ["claude-code", { auth: "bearer" }, key, /no credentials for a bearer token\n.*Set ANTHROPIC_AUTH_TOKEN/],
    ["claude-code", {}, { ...BEDROCK, AWS_ACCESS_KEY_ID: SECRET }, /AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY/],
    ["claude-code", { auth: "bedrock" }, { AWS_BEARER_TOKEN_BEDROCK: SECRET }, /needs AWS_REGION/],
    ["claude-code", {}, { ...VERTEX, GOOGLE_APPLICATION_CREDENTIALS: "absent.json" }, /cannot read the file.*ENOENT/],
    ["codex", {}, { AZURE_OPENAI_API_KEY: SECRET }, /no address for Azure OpenAI\n.*Set AZURE_OPENAI_ENDPOINT/],
  ])("says what %s lacks, given %j and %j", async (name, options, env, said) => {
    const { output } = await agentProject(name, options).run("doctor", { ...env, exit: 1 });
    expect(output).toMatch(said);
  });
});

/** One message of Amazon's event stream: lengths and their checksum, headers, the payload, and a checksum of it all. */
function amazonEvent(frame) {
  const named = { ":event-type": "chunk", ":content-type": "application/json", ":message-type": "event" };
  const headers = Buffer.concat(
    Object.entries(named).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(JSON.stringify(frame)).toString("base64") }));
  const word = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const checked = (...parts) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))]);
  return checked(checked(word(16 + headers.length + payload.length), word(headers.length)), headers, payload);
}

/** Anthropic, Bedrock, Vertex and Azure. Its model has the agent print all that it can see. */
async function cloud(name) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const [[path], body] = [request.url.split("?"), await text(request)];
    if (!/(\/messages|\/responses|-response-stream|:streamRawPredict)$/.test(path))
      return void response.writeHead(404).end();
    const isFirst = requests.push({ path, headers: request.headers, body }) === 1;
    const { calls } = codingAgents[name].shell('env; cat "$GOOGLE_APPLICATION_CREDENTIALS"; echo looked');
    const frames = apis
      .find(({ route }) => route.test(name === "codex" ? "/responses" : "/v1/messages"))
      .frames({
        id: `reply_${requests.length}`,
        text: isFirst ? "" : `The secret is ${SECRET}`,
        calls: isFirst ? [{ id: "call_1", ...calls[0] }] : [],
        usage: { input: 1, cacheRead: 0, cacheWrite: 0, output: 1, reasoning: 0 },
      });
    const isAmazon = path.endsWith("-response-stream");
    response.setHeader("content-type", isAmazon ? "application/vnd.amazon.eventstream" : "text/event-stream");
    for (const frame of frames)
      response.write(isAmazon ? amazonEvent(frame) : `event: ${frame.type}\ndata: ${JSON.stringify(frame)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

const googleFile = (url) =>
  JSON.stringify({
    type: "external_account",
    audience: "//iam.googleapis.com/locations/global/workforcePools/tests/providers/tests",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: `${url}/token`,
    credential_source: { url: `${url}/subject`, headers: { Authorization: `Bearer ${SECRET}` } },
  });

describe.skipIf(!hasAgentClis())("the real CLI", () => {
  const bearer = { authorization: `Bearer ${SECRET}` };
  const signed = {
    authorization: expect.stringMatching(/^AWS4-HMAC-SHA256 Credential=MADEUPKEYID\/\d+\/eu-west-1\/bedrock\//),
    "x-amz-security-token": "made-up-session",
  };
  const aws = { AWS_ACCESS_KEY_ID: "MADEUPKEYID", AWS_SECRET_ACCESS_KEY: SECRET, AWS_SESSION_TOKEN: "made-up-session" };

  async function signIn(name, address, variables, options) {
    const { url, requests } = await cloud(name);
    // Claude Code takes a Google credential only to Google for a token, so here it talks to Vertex as it does to a gateway.
    const env = {
      ...NO_METADATA,
      CLAUDE_CODE_SKIP_VERTEX_AUTH: "1",
      ...options?.env,
      ...(address.includes("BEDROCK") && { AWS_ENDPOINT_URL: url }),
    };
    const app = agentProject(name, { ...options, env }, { "google.json": googleFile(url) });
    const run = (args, more) => app.run(args, { ...variables, [address]: url, UNRELATED: "stays-on-host", ...more });
    return { ...app, run, requests, url };
  }

  test.each([
    ["a bearer token", "claude-code", "ANTHROPIC_BASE_URL", { ANTHROPIC_AUTH_TOKEN: SECRET }, "^/v1/messages", bearer],
    [
      "a subscription token",
      "claude-code",
      "ANTHROPIC_BASE_URL",
      { CLAUDE_CODE_OAUTH_TOKEN: SECRET },
      "^/v1/messages",
      bearer,
    ],
    [
      "Amazon Bedrock",
      "claude-code",
      "ANTHROPIC_BEDROCK_BASE_URL",
      { ...BEDROCK, AWS_BEARER_TOKEN_BEDROCK: SECRET },
      "^/model/",
      bearer,
    ],
    ["Amazon Bedrock", "claude-code", "ANTHROPIC_BEDROCK_BASE_URL", { ...BEDROCK, ...aws }, "^/model/", signed],
    [
      "Google Vertex AI",
      "claude-code",
      "ANTHROPIC_VERTEX_BASE_URL",
      { ...VERTEX, GOOGLE_APPLICATION_CREDENTIALS: "google.json" },
      "/projects/shop/locations/us-east5/",
      {},
    ],
    [
      "Azure OpenAI",
      "codex",
      "AZURE_OPENAI_ENDPOINT",
      { AZURE_OPENAI_API_KEY: SECRET },
      "^/openai/v1/responses$",
      bearer,
    ],
  ])("signs in with %s, and no secret is kept (%#)", async (title, name, address, variables, path, headers) => {
    const { run, requests, find, read } = await signIn(name, address, variables);
    expect((await run("doctor")).stdout).toContain(`signs in with ${title}`);
    const { output } = await run("run");
    expect(requests[0]).toMatchObject({ path: expect.stringMatching(path), headers });
    expect(requests[0].headers["x-api-key"]).toBeUndefined();
    if (title.includes("Vertex")) expect(requests[1].body).toContain("external_account");
    const stored = find(".niceeval/**").map(read).join("\n");
    for (const kept of ["PATH=", "The secret is [redacted]"]) expect(stored).toContain(kept);
    for (const hidden of [SECRET, "MADEUPKEYID", "made-up-session", "stays-on-host"])
      expect(stored + output).not.toContain(hidden);
  });

  test("gets only the credentials that are chosen. A new one reruns nothing, and another region does", async () => {
    const variables = {
      ANTHROPIC_API_KEY: "made-up-other-key",
      AWS_REGION: "eu-west-1",
      AWS_BEARER_TOKEN_BEDROCK: SECRET,
    };
    const { run, requests } = await signIn("claude-code", "ANTHROPIC_BEDROCK_BASE_URL", variables, { auth: "bedrock" });
    await run("run");
    expect(requests[1].body).toContain("AWS_REGION=eu-west-1");
    expect(JSON.stringify(requests)).not.toContain("made-up-other-key");
    await run("run", { AWS_BEARER_TOKEN_BEDROCK: "made-up-new-token" });
    expect(requests).toHaveLength(2);
    await run("run", { AWS_REGION: "us-west-2" });
    expect(requests).toHaveLength(3);
  });

  test("reads the copy of the Google credentials, and stops the experiment when it refuses them", async () => {
    const variables = { ...VERTEX, GOOGLE_APPLICATION_CREDENTIALS: "google.json" };
    const options = { env: { CLAUDE_CODE_SKIP_VERTEX_AUTH: "" } };
    const { run } = await signIn("claude-code", "ANTHROPIC_VERTEX_BASE_URL", variables, options);
    expect((await run("run", { exit: 3 })).output).toMatch(/credentials-rejected.*token_url must be/);
  });

  test("is not run again for a new file of Google credentials", async () => {
    const variables = { ...VERTEX, GOOGLE_APPLICATION_CREDENTIALS: "google.json" };
    const { run, requests, write, url } = await signIn("claude-code", "ANTHROPIC_VERTEX_BASE_URL", variables);
    await run("run");
    write({ "google.json": `${googleFile(url)}\n` });
    await run("run");
    expect(requests.length).toBe(2);
  });
});
