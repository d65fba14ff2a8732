import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { direct, sends, suite } from "../support/suites.ts";

const KEY = "made-up-braintrust-key";

/** The routes of Braintrust that the real SDK calls. `rows` holds each row with its later parts merged in. */
async function braintrust({ logStatus = 200 } = {}) {
  const [rows, registered] = [new Map(), []];
  const server = createServer(async (request, response) => {
    const answer = (status, body = {}) =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (request.headers.authorization !== `Bearer ${KEY}`) return answer(401);
    const body = JSON.parse((await text(request)) || "{}");
    if (request.url === "/api/apikey/login") return answer(200, { org_info: [{ id: "o", name: "org", api_url: url }] });
    if (request.url === "/api/experiment/register") {
      const experiment = { id: `e${registered.push(body)}`, name: body.experiment_name ?? "made-up" };
      return answer(200, { project: { id: "p", name: body.project_name ?? "by-id" }, experiment });
    }
    if (request.url !== "/logs3") return answer(404);
    if (logStatus === 200)
      for (const row of body.rows) rows.set(row.id, row._is_merge ? merged(rows.get(row.id), row) : row);
    answer(logStatus);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { rows, registered, env: { BRAINTRUST_APP_URL: url, BRAINTRUST_API_URL: url, BRAINTRUST_API_KEY: KEY } };
}

const merged = (row = {}, part) => ({ ...row, ...part, metrics: { ...row.metrics, ...part.metrics } });

const config = (options = {}) => ({
  "niceeval.config.ts": `import { Braintrust } from "niceeval/reporters"; export default { reporters: [Braintrust(${JSON.stringify(options)})] };`,
});

test("each attempt is a row with its scores and metrics, also if it has no reply or was reused", async () => {
  const { rows, registered, env } = await braintrust();
  const project = suite(
    {
      scored: [
        `await t.send("hello ${KEY}");
        t.check(1, equals(1)); t.check(2, equals(1));
        t.check(0, makeAssertion({ name: "points", severity: "soft", score: () => 7 }));
        t.check(0, makeAssertion({ name: "broken", score() { throw new Error("no"); } })).optional();
        t.metric("words", 2); t.metric("words", 4); t.metric("start", 5);`,
        'description: "Greets"',
      ],
      silent: "t.check(1, equals(1));",
      broken: 'throw new Error("boom");',
    },
    direct({
      send: "return reply(input.text, { usage: { inputTokens: 10, outputTokens: 2, cacheReadTokens: 5, costUSD: 0.25 } });",
      keys: 'model: "m", flags: { fast: true }',
    }),
    config({ experiment: "nightly", metadata: { branch: "main" } }),
  );
  for (const reused of [0, 2]) {
    rows.clear();
    const { report, output, byName } = await project.report("run", { ...env, exit: 1 });
    expect([report.reused, output]).toEqual([reused, expect.stringMatching(/Braintrust: http.*nightly/)]);
    const [scored, silent, broken] = ["scored", "silent", "broken"].map((name) => rows.get(`x|e/${name}|direct|m|a0`));
    expect([rows.size, scored.input, scored.output]).toEqual([3, "Greets", "hello [redacted]"]);
    expect(scored.scores).toEqual({ "gate:equals(1)": 1, "gate:equals(1)#2": 0, points: 1 });
    const start = Date.parse(byName.scored.startedAt) / 1000;
    expect(scored.metrics).toEqual({
      start,
      end: start + byName.scored.durationMs / 1000,
      prompt_tokens: 10,
      completion_tokens: 2,
      tokens: 12,
      cache_read_tokens: 5,
      estimated_cost_usd: 0.25,
      words: 3,
      "metric:start": 5,
    });
    expect(scored.metadata).toMatchObject({
      eval: "e/scored",
      experiment: "x",
      verdict: "failed",
      locator: byName.scored.locator,
      flags: { fast: true },
      failedAssertions: [{ name: "equals(1)" }],
      unavailableAssertions: [{ name: "broken" }],
    });
    expect([silent.output, Object.keys(silent.metrics).sort(), broken.error]).toEqual(["", ["end", "start"], "boom"]);
  }
  expect(registered[0]).toMatchObject({
    project_name: "niceeval",
    metadata: { agent: "direct", evals: ["e/broken", "e/scored", "e/silent"], branch: "main" },
  });
});

test.each([
  ["an outage", { logStatus: 500 }, {}],
  ["a bad key", {}, { BRAINTRUST_API_KEY: "another-made-up-key" }],
  ["no key", {}, { BRAINTRUST_API_KEY: "" }],
])("an upload that is lost to %s is a warning", async (_name, service, variables) => {
  const { env } = await braintrust(service);
  const project = suite({ one: sends("a") }, direct(), config({ projectId: "p" }));
  const { output } = await project.run("run", { ...env, BRAINTRUST_NUM_RETRIES: "0", ...variables });
  expect(output).toContain("Braintrust did not get all results");
  expect(output).not.toContain("Braintrust: http");
});
