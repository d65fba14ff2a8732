// What a whole run makes of a service that limits, fails or refuses.
import { describe, expect, test } from "vitest";
import { model } from "../support/agents.ts";
import { direct, sandboxed, sends, source, suite } from "../support/suites.ts";

const patient = { NICEEVAL_SERVICE_WAIT_MS: "" };
const judgeEnv = (server) => ({
  NICEEVAL_JUDGE_MODEL: "m",
  NICEEVAL_JUDGE_KEY: "made-up-judge-key",
  NICEEVAL_JUDGE_BASE: server.url,
});
const chat = (server, keys = "") =>
  source(`import { openAiCompatibleAgent } from "niceeval/adapter";
    export default { agent: openAiCompatibleAgent({ baseUrl: "${server.url}/v1", model: "m" }), ${keys} };`);
const many = (count, body) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`n${n}`, body]));
const noCredit = { status: 429, body: '{"error":{"message":"No more.","code":"insufficient_quota"}}' };
const yes = { text: '{"reasons":"so","choice":"Y"}' };
const judged = 'await t.send("a"); t.judge.autoevals.closedQA("Right?")';

test("a wait is off the clock of the attempt and of the turn, and is shown", async () => {
  const server = await model([{ status: 429, headers: { "retry-after": "6" } }, { text: "Fine." }]);
  const app = suite({ one: '(await t.send({ text: "a", timeoutMs: 3000 })).succeeded();' }, chat(server));
  const { output, byName } = await app.report("run --timeout 4000", patient);
  expect(output).toContain("is limiting the rate");
  const [turn] = byName.one.phases.find(({ name }) => name === "eval.run").children;
  expect(turn.waitedMs).toBeGreaterThanOrEqual(5990);
});

test("a service that never recovers ends the run, and nothing of it is reused", async () => {
  let isDown = true;
  const server = await model(() => (isDown ? { status: 500 } : { text: "Fine." }));
  const app = suite(many(8, sends("a")), chat(server, "maxConcurrency: 2"));
  const { output, results } = await app.report("run", { exit: 3 });
  expect(output).toMatch(/x stops here: .* it has been failing for/);
  expect(results.map(({ error }) => error.blame)).toEqual(["infrastructure", "infrastructure"]);
  isDown = false;
  expect((await app.report()).report).toMatchObject({ exitCode: 0, reused: 0 });
});

test("a judge with no credit stops every experiment that needs it, and no further turn is paid for", async () => {
  let isEmpty = true;
  const server = await model(() => (isEmpty ? noCredit : yes));
  const slow =
    'await t.send("slow"); while (!unseen("GO") && !globalThis.judged) await sleep(20); await sleep(unseen("GO") ? 0 : 3000); await t.send("later");';
  const app = suite({ a: `${judged}; globalThis.judged = true;`, b: slow, c: judged }, direct(), {
    "experiments/y.ts": direct(),
  });
  const { output, byName } = await app.report("run --max-concurrency 2", { ...judgeEnv(server), exit: 3 });
  expect([app.logged().sort(), server.requests.length]).toEqual([["a", "slow"], 1]);
  expect(output).toMatch(/y stops here: .*has no credit left; add some/);
  expect([byName.a.error.blame, byName.b.error]).toMatchObject([
    "judge",
    { code: "experiment-stopped", blame: "infrastructure" },
  ]);
  isEmpty = false;
  await app.run("run x e/a", { ...judgeEnv(server), GO: "1" });
  expect(app.logged()).toHaveLength(2);
});

test("an optional judge that fails for good stops nothing", async () => {
  const app = suite(many(3, `${judged}.optional();`));
  const { results } = await app.report("run --max-concurrency 1", judgeEnv(await model([noCredit])));
  expect(results.length).toBe(3);
});

describe("an adapter that throws a rate limit", () => {
  const limit = (status = 429, more = "") =>
    `throw Object.assign(new Error("slow down"), { status: ${status}, ${more} });`;
  const failsTwice = (thrown) =>
    `log(input.text); if (input.text === "b" && (globalThis.n = (globalThis.n ?? 0) + 1) <= 2) ${thrown}
     return reply("ok", { usage: { inputTokens: 1, outputTokens: 1, costUSD: 1 } });`;
  const twoTurns = `${sends("a")} ${sends("b")}`;

  test.each([429, 503, 529])(
    "with the status %i starts again from scratch, which is recorded and shown",
    async (status) => {
      const app = suite({ one: twoTurns }, direct({ send: failsTwice(limit(status)) }));
      const { output, byName, report } = await app.report("run", patient);
      expect(app.logged().join("")).toBe("ababab");
      expect(byName.one).toMatchObject({ restarts: 2, restartCostUSD: 2, estimatedCostUSD: 2 });
      expect(report.experiments).toMatchObject([{ restarts: 2, costUSD: 4 }]);
      expect(output).toContain("2 restarts");
      await app.run("replay x");
      expect((await app.run("show")).stdout).toMatch(/100% \(.*\), 2 restarts.*\$4\.00/);
    },
  );

  test("gets a fresh sandbox, and the one that was given up is not kept", async () => {
    const send = `await ctx.sandbox.runShell("echo x >> tries"); if (!globalThis.n) { globalThis.n = 1; ${limit()} } return reply("ok");`;
    const app = suite({ one: `${sends("a")} t.check(t.sandbox.file("tries"), equals("x\\n"));` }, sandboxed({ send }));
    await app.run("run --keep-sandbox", patient);
    expect(app.find(".niceeval/sandboxes/*")).toEqual([]);
  });

  test("waits as its headers say", async () => {
    const send = `log(Date.now()); if (!globalThis.n) { globalThis.n = 1; ${limit(429, 'headers: new Headers({ "retry-after": "2" })')} } return reply("ok");`;
    const app = suite({ one: sends("a") }, direct({ send }));
    await app.run("run --timeout 1500", patient);
    expect(app.logged()[1] - app.logged()[0]).toBeGreaterThanOrEqual(1990);
  });

  test.each([
    ["a gate has failed", `t.check(1, equals(2)); ${twoTurns}`, limit(), "", "failed"],
    ["restarts are off", twoTurns, limit(), "restarts: false", "errored"],
    ["the budget is spent", twoTurns, limit(), "budget: 1", "errored"],
    ["the status is another", twoTurns, limit(500), "", "errored"],
    ["the account is empty", twoTurns, limit(429, 'code: "insufficient_quota"'), "", "errored"],
  ])("does not start again when %s", async (_when, body, thrown, keys, verdict) => {
    const app = suite({ one: body }, direct({ send: failsTwice(thrown), keys }));
    const { byName } = await app.report("run", { ...patient, exit: verdict === "failed" ? 1 : 3 });
    expect([byName.one.verdict, byName.one.restarts, app.logged().join("")]).toEqual([verdict, undefined, "ab"]);
  });

  test("does not start again when a judge fails a turn that had finished", async () => {
    const body = `(await t.send("a")).judge.autoevals.closedQA("Right?").gate(); ${sends("b")}`;
    const app = suite({ one: body }, direct({ send: failsTwice(limit()) }));
    const env = judgeEnv(await model([{ text: '{"reasons":"so","choice":"N"}' }]));
    expect([(await app.report("run", { ...env, exit: 1 })).verdicts, app.logged().join("")]).toEqual([
      { one: "failed" },
      "ab",
    ]);
  });

  test("for good is given up", async () => {
    const { output, results } = await suite(many(5, sends("a")), direct({ send: limit() })).report(
      "run --max-concurrency 1",
      { exit: 3 },
    );
    expect([results.length, results[0].error.code]).toEqual([2, "rate-limited"]);
    expect(output).toMatch(/x stops here: .*hit a rate limit.*it has been failing for/);
  });
});

test("a file is sent with its type", async () => {
  const server = await model([{ text: "Fine." }]);
  const files = { "a.pdf": "%PDF-1.4", "b.ts": "let b;", "c.xlsx": "PK" };
  const app = suite(
    { one: 'for (const name of ["a.pdf", "b.ts", "c.xlsx"]) await t.sendFile(name); t.succeeded();' },
    chat(server),
    files,
  );
  await app.run("run");
  expect(server.requests.map(({ body }) => body.messages.at(-1).content[1])).toEqual([
    { type: "file", file: { filename: "a.pdf", file_data: "data:application/pdf;base64,JVBERi0xLjQ=" } },
    { type: "text", text: "----- b.ts -----\nlet b;" },
    { type: "file", file: { filename: "c.xlsx", file_data: expect.stringMatching(/^data:application\/vnd\.openxml/) } },
  ]);
});

test("a reply is awaited for longer than `fetch` would by itself", async () => {
  const server = await model(() => new Promise((resolve) => setTimeout(resolve, 2500, { text: "Fine." })));
  // Node's limit is five minutes, and its timers for that are coarse.
  const shorten = `await fetch("data:,"); for (const name of [1, 2].map((n) => Symbol.for("undici.globalDispatcher." + n)))
    if (globalThis[name]?.constructor.name === "Agent") globalThis[name] = new globalThis[name].constructor({ headersTimeout: 100 });`;
  const plain = `await fetch("${server.url}/v1/chat/completions", { method: "POST", body: "{}" }).then(() => "whole", (error) => error.cause.code)`;
  const app = suite(
    { one: `${shorten} t.check(${plain}, equals("UND_ERR_HEADERS_TIMEOUT")); ${sends("a")}` },
    chat(server),
  );
  expect([(await app.report()).verdicts, server.requests.length]).toEqual([{ one: "passed" }, 2]);
});

describe("what a judge is shown", () => {
  const send = `await ctx.sandbox.runShell("echo new > notes.txt");
    return { status: "completed", events: [
      { type: "action.called", callId: "1", name: "refund", input: { order: 7 } },
      { type: "action.result", callId: "1", status: "failed", output: "no such order" }, say("Done.")] };`;
  const asks = (options) => `(await t.send("a")).judge.autoevals.closedQA("Right?", ${options});`;

  test("the tools, the diff and the author's guidance, only on request", async () => {
    const server = await model([yes]);
    const all = '{ include: ["tools", "diff"], instructions: "Be strict." }';
    await suite({ all: asks(all), plain: asks("{}") }, sandboxed({ send })).run(
      "run --max-concurrency 1",
      judgeEnv(server),
    );
    const [full, plain] = server.requests.map(({ body }) => body.messages[1].content);
    for (const text of [
      'refund {"order":7}\nfailed, with the result: no such order',
      "notes.txt (added",
      "\n+new",
      "Be strict.",
    ]) {
      expect([full.includes(text), plain.includes(text)]).toEqual([true, false]);
    }
  });

  test("what cannot be shown is an error, and not an empty list", async () => {
    const server = await model([yes]);
    const tests = {
      tools: asks('{ include: ["tools"] }'),
      diff: asks('{ include: ["diff"] }'),
      typo: asks('{ include: ["tool"] }'),
    };
    const { byName } = await suite(tests, direct({ agent: "coverage: {}" })).report("run", {
      ...judgeEnv(server),
      exit: 3,
    });
    expect([byName.tools.error.code, byName.diff.error.code]).toEqual(["evidence-unavailable", "sandbox-required"]);
    expect([byName.typo.error.message, server.requests]).toEqual([expect.stringContaining('"tools" or "diff"'), []]);
  });
});
