// A project whose attempts hold each kind of thing that the viewer has to show truly.
import { direct, evals, sandboxed, source } from "../support/suites.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

export const AS_WRITTEN = String.raw`Edit __init__.py and compute 2*3*4.

C:\temp\_new\*.txt

| a | b |
| - | - |
| 1 | 2 | extra cell |`;

const call = (callId, name) => ({ type: "action.called", callId, name, input: {} });
const result = (callId, status, output) => ({ type: "action.result", callId, status, output });
const say = (text) => ({ type: "message", role: "assistant", text });
const lines = (count, marked) => Array.from({ length: count }, (_, n) => marked[n + 1] ?? `line ${n + 1}`).join("\n");
const request = { id: "r1", prompt: "May I refund?", options: [{ id: "approve" }, { id: "deny" }] };

/** The agent's turn for each text that it is sent. */
const TURNS = {
  total: { events: [], data: { total: "DATA-VALUE" } },
  fail: { events: [say("Something went wrong")], status: "failed" },
  refund: { events: [call("c", "refund"), { type: "input.requested", request }], status: "waiting" },
  approve: { events: [result("c", "completed", "REFUNDED")] },
  research: {
    events: [
      { type: "subagent.called", callId: "s", name: "researcher" },
      call("c", "look_up"),
      result("c", "completed", "found"),
      say("Still waiting for the researcher"),
      { type: "subagent.completed", callId: "s", status: "completed", output: "FINAL-ANSWER" },
    ],
  },
  alice: { events: [call("call_1", "read_alice")] },
  bob: { events: [call("call_1", "read_bob")] },
  "end alice": { events: [result("call_1", "completed", "result for alice")] },
  "end bob": { events: [result("call_1", "failed", "failure for bob")] },
  long: {
    events: [
      call("c", "dump"),
      result("c", "completed", lines(450, { 401: "a needle in the output" })),
      say(lines(300, { 251: "a needle in the reply" })),
    ],
  },
  verbatim: { events: [say(AS_WRITTEN)] },
};

const agent = direct({
  send: `if (input.text === "throw") throw new Error("upstream gateway unreachable");
    if (input.text === "hang") await sleep(60_000, undefined, { signal: ctx.signal });
    return { status: "completed", ...(${JSON.stringify(TURNS)}[input.text] ?? reply("ok")) };`,
  keys: 'evals: ["talk", "check", "far"]',
});

const sendAll = (...texts) => texts.map((text) => `await t.send("${text}");`).join(" ");

export const attemptsProject = {
  "niceeval.config.ts": "export default {};",
  "invoice.txt": "Total: 12 euros",
  "dot.png": Buffer.from(PNG, "base64"),
  "experiments/talker.ts": agent,
  "experiments/shell.ts": sandboxed({
    send: "return reply((await ctx.sandbox.runShell(input.text)).stdout);",
    keys: 'evals: ["edit"]',
  }),
  "evals/talk.eval.ts": evals({
    sessions: 'await t.send("one"); await t.newSession().send("two"); await t.send("three");',
    files:
      'await t.sendFile("invoice.txt", "Read this"); await t.sendFile("invoice.txt"); await t.sendFile("dot.png");',
    data: sendAll("total"),
    failed: sendAll("fail", "again"),
    approval: 'await t.send("refund"); await t.respond("approve");',
    subagent: sendAll("research"),
    ids: `const other = t.newSession(); await t.send("alice"); await other.send("bob");
      await other.send("end bob"); await t.send("end alice");
      t.calledTool("read_alice", { status: "completed" }); t.calledTool("read_bob", { status: "failed" });`,
    long: sendAll("long"),
    verbatim: sendAll("verbatim"),
    simulated: 'await t.simulateUser({ goal: "Get a refund" });',
    timeout: [sendAll("hang"), "timeoutMs: 1500"],
    throws: sendAll("throw"),
    early: 'throw new Error("before any send");',
  }),
  "lib/must-say.ts": source("export function mustSay(t, word) { t.check(t.reply, includes(word)); }"),
  "evals/check.eval.ts": `import { mustSay } from "../lib/must-say.ts";${evals({
    helper: 'await t.send("hi");\nmustSay(t, "ok");\nmustSay(t, "absent");\n',
    text: 't.check("x".repeat(5995) + "right", equals("x".repeat(5995) + "wrong"));',
    list: `const rows = (odd) => Array.from({ length: 60 }, (_, id) => ({ id, n: id === 41 ? odd : 1 }));
      t.check(rows(19), equals(rows(10)));`,
  })}`,
  "evals/far.eval.ts": lines(161, {
    1: 'import { equals } from "niceeval/expect"; export default { async test(t) {',
    9: "t.check(1, equals(9));",
    160: "t.check(1, equals(160));",
    161: "} };",
  }).replace(/^line/gm, "// line"),
  "evals/edit.eval.ts": evals({
    lines: `await t.sandbox.writeFiles({
        "huge.txt": "ab ".repeat(1995) + "the end is 0\\n",
        "long.txt": "word ".repeat(100) + "limit=10" + " word".repeat(98) + "\\n",
      });
      await t.send("sed -i 's/is 0/is 7/' huge.txt; sed -i s/limit=10/limit=19/ long.txt");`,
    excluded: sendAll("mkdir dist build; echo 1 >dist/out.js; echo 2 >build/b.js"),
  }),
};

/** The model that plays the user: one message, and then its goal is met. */
export function simulatedUser({ body }) {
  const goalMet = JSON.stringify(body.messages).includes("assistant: ok");
  const input = { reasons: goalMet ? "It said ok" : "I have to ask", goalMet, message: goalMet ? "" : "Refund me" };
  return { calls: [{ name: "next_message", input }] };
}
