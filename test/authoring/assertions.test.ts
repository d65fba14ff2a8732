import { expect, test } from "vitest";
import { direct, sandboxed, suite } from "../support/suites.ts";

/** The agent's turn is the JSON that it is sent. */
const puppet = (agent = "") =>
  direct({ send: 'return { status: "completed", events: [], ...JSON.parse(input.text) };', agent, keys: 'model: "m"' });
const turn = (fields) => `(await t.send(${JSON.stringify(JSON.stringify(fields))}))`;
const say = (text) => ({ type: "message", role: "assistant", text });
const call = (callId, name, input, tool) => ({ type: "action.called", callId, name, input, tool });
const result = (callId, status) => ({ type: "action.result", callId, status });
const usage = (inputTokens, more) => ({ usage: { inputTokens, outputTokens: 0, ...more } });

/** Each name ends in the verdict that its eval must get. Most tables hold a failure, and so exit 1. */
async function expectVerdicts(tests, experiment, files, exit = 1) {
  const verdicts = Object.fromEntries(Object.keys(tests).map((name) => [name, name.split(" ").at(-1)]));
  const outcome = await suite(tests, experiment, files).report("run", { exit });
  expect(outcome.verdicts).toEqual(verdicts);
  return outcome;
}

function cases(prefix, table) {
  return Object.fromEntries(
    Object.entries(table).flatMap(([verdict, bodies]) =>
      bodies.map((body, index) => [`${index} ${verdict}`, prefix + body]),
    ),
  );
}

test("matchers", async () => {
  const schema = '{ "~standard": { validate: (v) => (v === 1 ? { value: v } : { issues: [{ message: "not 1" }] }) } }';
  await expectVerdicts(
    cases("", {
      passed: [
        't.check("abc", includes("b")); t.check("abc", excludes(/x/));',
        'const g = /a/g; t.check("a", includes(g)); t.check("a", includes(g));',
        't.check("x // TO BE", excludes("TO BE", { stripComments: true }));',
        "t.check({ a: [NaN, new Date(5)], s: new Set([{ x: 1 }]) }, equals({ s: new Set([{ x: 1 }]), a: [NaN, new Date(5)] }));",
        "t.check(new (class { a = 1 })(), equals({ a: 1 }));",
        "const a = {}, b = {}; a.me = a; b.me = b; t.check(a, equals(b));",
        `t.check(1, matches(${schema})); t.check(1, matches({ safeParse: () => ({ success: true }) }));`,
        't.check("kitten", similarity("zzzzzz"));',
        "t.check(0, isDefined()); t.check(true, isTrue()); t.check(false, isFalse()); t.check({ exitCode: 0 }, commandSucceeded());",
        't.check(1, makeAssertion({ name: "half", score: () => 0.5 }));',
        't.check(1, makeAssertion({ name: "broken", score() { throw new Error("x"); } })).optional();',
        't.check(90, makeAssertion({ name: "percent", score: (value) => value }).optional().gate(80));',
        't.check(90, makeAssertion({ name: "percent", score: (value) => value })).gate(80);',
        't.check(90, { name: "percent", severity: "soft", score: (value) => value }).gate(80);',
        't.check(42, includes("4")); t.check(["a", "b"], excludes("c")); t.check("", excludes("c"));',
        't.check(await t.require("a", includes("a")), equals("a"));',
      ],
      failed: [
        "t.check(new Set([1]), equals(new Set([2])));",
        "t.check(new Map([[1, 2]]), equals(new Map([[1, 3]])));",
        "t.check([1], equals({ 0: 1 }));",
        "t.check(/a/, equals(/b/));",
        `t.check(2, matches(${schema}));`,
        't.check("a", matches(/a/));',
        "t.check(1, satisfies(async () => false));",
        't.check(Promise.resolve("secret"), excludes("secret"));',
        "t.check(1, isTrue());",
        't.check(undefined, includes("defined"));',
        't.check(() => "hi", includes("hi"));',
        't.check({}, includes("object"));',
        't.check(undefined, similarity("undefined").gate());',
        't.check(1, makeAssertion({ name: "tenth", score: () => 0.1, severity: "soft" })).gate();',
        't.check("abcdefghij", similarity("abcdezzzzz")).gate();',
        't.check("a", includes("b")).optional();',
        'await t.require(1, equals(2)); throw new Error("not reached");',
        "try { await t.require(1, equals(2)); } catch {}",
        't.check(1, equals(2)); t.skip("too late");',
        't.group("not awaited", async () => { await sleep(30); t.check(1, equals(2)); });',
      ],
      errored: [
        't.check(1, makeAssertion({ name: "broken", score() { throw new Error("x"); } }));',
        't.check(1, makeAssertion({ name: "nan", score: () => NaN, severity: "soft" }));',
        't.check("a", "a");',
        't.check(1, makeAssertion({ name: "misspelt", severity: "hard", score: () => 0 }));',
        "t.check(1, makeAssertion({ score: () => 1 }));",
        't.check(1, similarity("a").atLeast(t.flags.unset * 2));',
        't.skip(" ");',
        "t.sandbox;",
        't.check({ stdout: "secret" }, excludes("secret"));',
        't.check("a", similarity(undefined));',
        't.check(() => "a", excludes("secret"));',
        't.check(new Set(["secret"]), excludes("secret"));',
        't.check("a", includes(""));',
        't.check("a", includes(new RegExp("")));',
        't.check("a", excludes(""));',
        't.messageIncludes("");',
        't.check("a", similarity("a").atLeast(80));',
        't.check("a", includes("b").gate(-1));',
        't.check("a", similarity("a")).gate(80);',
        't.check("a", includes("b")).gate(-1);',
        't.check("a", similarity("b").atLeast(t.flags.unset));',
        't.check("a", similarity("b")).atLeast(t.flags.unset);',
        "t.succeeded().atLeast(80);",
      ],
      skipped: ['t.check(1, equals(1)); t.skip("not today");'],
    }),
  );
});

test("excludes on a missing value blames the eval", async () => {
  const { byName } = await suite({ a: 't.check((await t.send("hi")).text, excludes("hi"));' }).report("run", {
    exit: 3,
  });
  expect(byName.a.error).toMatchObject({ blame: "eval", message: expect.stringContaining("cannot search undefined") });
});

test("scoped assertions", async () => {
  const events = [
    call("1", "Bash", { command: "ls -l", note: "rm", list: [1, 2] }, "shell"),
    result("1", "completed"),
    call("2", "Read", { path: "a" }, "file_read"),
    result("2", "rejected"),
    { type: "skill.loaded", skill: "pdf" },
    { type: "subagent.called", callId: "3", name: "helper", remoteUrl: "http://h/x" },
    { type: "subagent.completed", callId: "3", status: "completed" },
    say("All done"),
  ];
  const played = `const turn = ${turn({ events, data: { a: 1 }, ...usage(100_000, { cacheReadTokens: 5 }) })};`;
  const { byName } = await expectVerdicts(
    cases(played, {
      passed: [
        't.succeeded(); t.messageIncludes(/done/); t.calledTool("shell"); t.calledTool("Bash", { count: 1 });',
        't.calledTool("shell", { input: { command: /^ls/, list: [1, 2], note: (v) => v === "rm" }, status: "completed" });',
        't.notCalledTool("shell", { input: { command: /rm/ } }); t.toolOrder(["shell", "Read"]); t.maxToolCalls(2);',
        't.noFailedActions(); t.loadedSkill("pdf"); t.calledSubagent("helper", { remoteUrl: /h/, count: 1 });',
        't.event("message", { count: 2 }); turn.event("message", { count: 1 }); t.notEvent("error");',
        't.eventOrder(["action.called", "message"]); t.eventsSatisfy("some", (events) => events.length > 0);',
        "t.maxTokens(100_000); t.maxCost(0.3); turn.outputEquals({ a: 1 }); turn.outputMatches({ parse() {} });",
        "t.usedNoTools().atLeast(1);",
      ],
      failed: [
        "t.parked();",
        't.messageIncludes("DONE");',
        't.calledTool("shell", { input: { command: /rm/ } });',
        't.calledTool("shell", { count: 2 });',
        't.notCalledTool("Read");',
        't.toolOrder(["Read", "shell"]);',
        "t.usedNoTools();",
        "t.maxToolCalls(1);",
        't.loadedSkill("pd");',
        "t.maxTokens(99_999);",
        "t.maxCost(0.01);",
        "turn.outputEquals({ a: 2 });",
        `${turn({ events: [call("1", "Write")] })}; t.notCalledTool("Bash");`,
        `t.notCalledTool("Write"); ${turn({ events: [call("9", "Write")] })};`,
      ],
      errored: [
        't.eventsSatisfy(() => true, "swapped");',
        't.calledTool("shell", { input: /rm -rf/ });',
        't.calledTool("shell", { args: { command: "rm" } });',
        't.calledTool("shell", (call) => false);',
        't.notCalledTool("shell", { status: "success" });',
        "t.notCalledTool(/Bash/);",
        't.calledSubagent("helper", { url: "elsewhere" });',
        't.notEvent("tool.called");',
        't.eventOrder("message");',
        "t.maxToolCalls(t.flags.unset);",
        't.maxCost("$1");',
      ],
    }),
    puppet(),
    {
      "niceeval.config.ts":
        "export default { pricing: { m: { inputPerMTok: 3, outputPerMTok: 1, cacheReadPerMTok: 0 } } };",
    },
  );
  expect(byName["10 failed"].assertions[0]).toMatchObject({
    name: "maxCost(0.01)",
    expected: "at most $0.01",
    received: "$0.3",
  });
  expect(byName["0 passed"].estimatedCostUSD).toBeCloseTo(0.3);
});

test("missing evidence is never a pass", async () => {
  const crashed = turn({ status: "failed", events: [call("1", "Read"), { type: "error", message: "segfault" }] });
  const partial = turn({ coverage: { actions: { status: "partial", reason: "cut" } } });
  const { byName } = await expectVerdicts(
    {
      "crash errored": `${crashed}; t.notCalledTool("rm");`,
      "crash seen passed": `${crashed}; t.calledTool("Read");`,
      "crash status failed": `${crashed}.succeeded();`,
      "expectOk errored": `${crashed}.expectOk();`,
      "lowered errored": `${partial}; t.usedNoTools();`,
      "soft errored": `${partial}; t.usedNoTools().atLeast(1);`,
      "optional passed": `${partial}; t.usedNoTools().optional();`,
      "no usage errored": `${turn({})}; t.maxTokens(5);`,
      "no price errored": `${turn(usage(5))}; t.maxCost(5);`,
      "malformed errored": `${turn({ events: [{ type: "tool_call", name: "rm" }] })}; t.usedNoTools();`,
      "empty passed": "",
    },
    puppet(),
  );
  expect(byName["crash errored"].error).toMatchObject({ code: "turn-failed", blame: "agent" });
  expect(byName["expectOk errored"].error).toMatchObject({
    code: "turn-failed",
    blame: "agent",
    message: expect.stringContaining("segfault"),
  });
  expect(byName["lowered errored"].assertions[0].reason).toBe("coverage:actions=partial (cut)");
  expect(byName["malformed errored"].error.code).toBe("invalid-turn");
  expect(byName["no price errored"].estimatedCostUSD).toBeUndefined();
  expect(byName["empty passed"].diagnostics).toMatchObject([{ code: "no-assertions" }]);
});

test("only the status needs no declaration of coverage", async () => {
  const { output } = await expectVerdicts(
    { "status passed": `${turn({})}.succeeded();`, "tools errored": `${turn({})}.usedNoTools();` },
    puppet("coverage: undefined"),
    {},
    3,
  );
  expect(output).toContain("completeCoverage");
});

test("conversations, groups and input requests", async () => {
  const agent = direct({
    send: `
      ctx.session.capture("id-" + input.text);
      const history = ctx.session.history();
      history.commit([...history.get(), input.text]);
      if (!input.text.startsWith("ask")) return reply(JSON.stringify([history.get(), input.responses, input.files?.[0]]));
      const request = (id) => ({ type: "input.requested", request: { id, action: "pay", options: [{ id: "yes" }, { id: "no" }] } });
      return { status: "waiting", events: input.text === "ask" ? [request("a")] : [request("a"), request("b")] };`,
  });
  const { byName } = await expectVerdicts(
    {
      "sessions passed": `
        const other = t.newSession();
        await t.send("one"); await other.send("two");
        other.event("message", { count: 2 });
        await other.send("three");
        t.check([t.sessionId, other.sessionId, JSON.parse(other.reply)[0], t.events.length], equals(["id-one", "id-two", ["two", "three"], 2]));
        await t.group("outer", () => t.group("inner", () => t.event("message", { count: 6 })));`,
      "answer passed": `
        (await t.send("ask")).parked();
        t.requireInputRequest({ action: /^pa/, optionIds: ["no", "yes"] });
        t.check(JSON.parse((await t.respond("yes")).message)[1], equals([{ requestId: "a", optionId: "yes" }]));
        await t.send("ask twice");
        t.check((await t.respondAll("no")).message, includes('{"requestId":"b","optionId":"no"}'));`,
      "file passed": `t.check(JSON.parse((await t.sendFile("a.PNG")).message)[2], equals({ filename: "a.PNG", mimeType: "image/png", dataBase64: "aGk=" }));`,
      "never asked errored": 'await t.send("hi"); t.requireInputRequest();',
      "wrong option errored":
        'await t.send("ask"); await t.respond({ request: t.requireInputRequest(), optionId: "maybe" });',
    },
    agent,
    { "a.PNG": "hi" },
  );
  expect(byName["sessions passed"].assertions.at(-1).groupPath).toEqual(["outer", "inner"]);
  expect(byName["never asked errored"].error.blame).toBe("agent");
  expect(byName["wrong option errored"].error.blame).toBe("eval");
});

test("the sandbox and its diff", async () => {
  const edit =
    'await t.sandbox.writeFiles({ a: "old", b: "b", c: "c" }); await t.send("echo new > a; rm b; printf \'key\\\\0\' > bin");';
  const { byName } = await expectVerdicts(
    cases(edit, {
      passed: [
        't.sandbox.fileChanged("a"); t.sandbox.fileChanged("./a"); t.sandbox.fileDeleted("b"); t.sandbox.notInDiff(/old/);',
        't.check([t.sandbox.diff.get("a"), t.sandbox.diff.matches(/old/)], equals(["new\\n", true]));',
        't.check(t.sandbox.file("a"), includes("later")); await t.sandbox.writeFiles({ a: "later" });',
        'await t.send("printf old > a"); t.sandbox.fileChanged("a");',
        "t.sandbox.fileChanged(`${t.sandbox.workdir}/a`); t.check(t.sandbox.diff.get(`${t.sandbox.workdir}/a`), includes('new'));",
      ],
      failed: [
        "t.check(t.sandbox.diff.isEmpty(), isTrue());",
        't.check(t.sandbox.file("absent"), excludes("x"));',
        'await t.sandbox.writeFiles({ c: "by the eval" }); await t.send("true"); t.sandbox.fileChanged("c");',
        't.sandbox.fileChanged("b");',
        "t.sandbox.notInDiff(/key/);",
        't.check(await t.sandbox.runShell("echo why; exit 4"), commandSucceeded());',
      ],
      errored: ['t.check(`${t.sandbox.file("a")}`, excludes("x"));', 't.check(t.sandbox.diff.matches(""), isTrue());'],
    }),
    sandboxed(),
  );
  expect(byName["1 failed"].assertions[0].received).toBe("the file is missing");
  expect(byName["5 failed"].assertions[0]).toMatchObject({ received: "exit 4 · why", evidence: "echo why; exit 4" });
});

test("--strict fails a soft assertion", async () => {
  const soft = suite({ soft: 't.check("a", similarity("b"));' });
  await soft.report();
  await soft.report("run --strict", { exit: 1 });
});
