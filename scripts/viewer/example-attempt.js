// One attempt of the made-up example data. No agent ran, and no figure is a measurement.

const BEFORE = `export interface Page<T> {
  items: T[];
  next?: number;
}

/** Pages count from 1. */
export function paginate<T>(items: T[], page: number, size = 20): Page<T> {
  const start = page * size;
  return { items: items.slice(start, start + size), next: page + 1 };
}
`;
const FIRST_TRY = BEFORE.replace("page * size", "(page - 1) * size");
const FIXED = FIRST_TRY.replace("next: page + 1", "next: start + size < items.length ? page + 1 : undefined");
const TEST = `import { expect, test } from "vitest";
import { paginate } from "../src/paginate";

test("the first page starts at the first item", () => {
  expect(paginate([1, 2, 3], 1, 2).items).toEqual([1, 2]);
});
`;
const TASK = "The first page of `paginate` skips 20 items. Fix it, and leave the public API as it is.";
const SOURCE = `import { defineEval } from "niceeval";
import { commandSucceeded } from "niceeval/expect";

export default defineEval({
  async test(t) {
    await t.sandbox.uploadDirectory("fixtures/shop");
    await t.send(task);
    await t.send("Add a test for it.");

    t.succeeded();
    t.calledTool("shell");
    t.maxToolCalls(25);
    // The hidden tests also cover the last page.
    t.check(await t.sandbox.runShell("npm test"), commandSucceeded());
    t.judge.autoevals.closedQA("Does the reply explain the cause?").gate(0.7).named("explains the cause");
  },
});
`;
const REPLY = `The offset treated \`page\` as counting from **0**, while callers count from 1.

\`\`\`ts
const start = (page - 1) * size;
\`\`\`

- Changed \`src/paginate.ts\`
- Added a test for the first page`;

const TEST_OUTPUT = `exit code 1
FAIL test/hidden/paginate.test.ts > the last page has no next
AssertionError: expected 4 to be undefined`;

const QUESTION = {
  instructions: "Does the reply explain the cause?",
  data: { task: TASK, submission: REPLY },
  choices: { Y: 1, N: 0 },
};

const ASSERTIONS = {
  status: { line: 10, name: "succeeded()" },
  shell: { line: 11, name: 'calledTool("shell")', expected: "a call of shell", received: "file_read, file_edit" },
  calls: { line: 12, name: "maxToolCalls(25)", expected: "at most 25 calls", received: "41 calls" },
  tests: { line: 14, name: "commandSucceeded()", expected: "exit code 0", received: TEST_OUTPUT },
  judge: { line: 15, name: "explains the cause", named: true, threshold: 0.7 },
};

export const ERRORS = {
  timeout: { code: "timeout", phase: "agent.run", blame: "agent", message: "the turn did not end within 10m 00s" },
  lost: {
    code: "sandbox-lost",
    phase: "agent.run",
    blame: "infrastructure",
    message: "the container was killed for lack of memory (limit 2 GiB)",
  },
  judgeDown: {
    code: "judge-failed",
    phase: "scoring.evaluate",
    blame: "judge",
    message: "the judge answered HTTP 503 three times",
  },
};

function assertionsFor(file, cause) {
  return Object.entries(ASSERTIONS).map(([key, { line, expected, received, ...rest }]) => {
    const isCause = key === cause;
    const reasoning = isCause
      ? "The reply lists the edits, and never says why the page was wrong."
      : "It names the off-by-one in the offset.";
    return {
      ...rest,
      severity: "gate",
      outcome: isCause ? "failed" : "passed",
      score: isCause ? 0 : 1,
      loc: { file, line },
      ...(isCause && { expected, received }),
      ...(key === "judge" && { judge: { model: "judge-small", reasoning, costUSD: 0.0012 }, question: QUESTION }),
    };
  });
}

function eventsFor(file) {
  const call = (callId, name, input, output, status = "completed") => [
    { type: "action.called", callId, name, input },
    { type: "action.result", callId, status, output },
  ];
  const says = (text) => ({ type: "message", role: "assistant", text });
  return [
    { type: "message", role: "user", text: TASK, loc: { file, line: 7 } },
    { type: "thinking", text: "An off-by-one in the offset is likely. Read the function first." },
    ...call("1", "Read", { path: "src/paginate.ts" }, BEFORE),
    ...call("2", "Bash", { command: "npm test -- paginate" }, "No test files found", "failed"),
    says("`page` counts from 1, so the offset is one page too far."),
    ...call("3", "Edit", { path: "src/paginate.ts", old: "page * size", new: "(page - 1) * size" }, "ok"),
    { type: "message", role: "user", text: "Add a test for it.", loc: { file, line: 8 } },
    ...call("4", "Write", { path: "test/paginate.test.ts", content: TEST }, "ok"),
    ...call("5", "Bash", { command: "npm test" }, "1 passed"),
    says(REPLY),
  ];
}

function timingFor(totalMs, startedAt, hasFailedTests) {
  const at = (from, to) => ({ startOffsetMs: from * totalMs, durationMs: (to - from) * totalMs });
  const command = { display: "npm test", exitCode: hasFailedTests ? 1 : 0 };
  const children = [
    { id: "1", kind: "turn", label: "s1/t1", ...at(0.12, 0.55) },
    { id: "2", kind: "turn", label: "s1/t2", ...at(0.55, 0.82) },
    {
      id: "3",
      kind: "command",
      label: "npm test",
      command,
      ...at(0.82, 0.93),
      ...(hasFailedTests && { failed: true }),
    },
  ];
  const phases = [
    { name: "sandbox.create", ...at(0, 0.03) },
    { name: "agent.setup", ...at(0.03, 0.11) },
    { name: "eval.run", ...at(0.11, 0.93), children },
    { name: "scoring.evaluate", ...at(0.93, 0.99) },
    { name: "sandbox.stop", ...at(0.99, 1) },
  ];
  const spans = [
    ["s1/t1", "model", "chat", 0.12, 0.24],
    ["s1/t1", "tool", "Read", 0.24, 0.25],
    ["s1/t1", "tool", "Bash", 0.25, 0.36],
    ["s1/t1", "model", "chat", 0.36, 0.54],
    ["s1/t2", "model", "chat", 0.55, 0.72],
    ["s1/t2", "tool", "Bash", 0.72, 0.81],
  ];
  const epoch = Date.parse(startedAt);
  const trace = spans.map(([turn, kind, name, from, to], n) => {
    return {
      traceId: turn,
      spanId: String(n),
      turn,
      kind,
      name,
      startMs: epoch + from * totalMs,
      endMs: epoch + to * totalMs,
    };
  });
  return { phases, trace };
}

/** `cause` is a key of `ASSERTIONS` or `ERRORS`, or undefined for a pass. */
export function exampleAttempt({ id, attempt, cause, startedAt, cost, durationMs }) {
  const file = `evals/${id}.eval.ts`;
  const error = ERRORS[cause];
  const { phases, trace } = timingFor(durationMs, startedAt, cause === "tests");
  const tokens = Math.round(durationMs / 4);
  const result = {
    id,
    attempt,
    startedAt,
    durationMs,
    phases,
    error,
    description: "Fixes a reported bug, and covers it with a test",
    tags: id.length % 3 === 0 ? ["smoke"] : undefined,
    verdict: error ? "errored" : cause ? "failed" : "passed",
    assertions: error ? [] : assertionsFor(file, cause),
    metrics: error ? [] : [{ name: "lines changed", value: 4 + (durationMs % 37), better: "lower" }],
    usage: { inputTokens: tokens, cacheReadTokens: tokens * 6, outputTokens: tokens >> 3, requests: 9 },
    estimatedCostUSD: cost,
    judgeCostUSD: error ? undefined : 0.0012,
    sandbox: { provider: "docker", sandboxId: "example" },
    diagnostics: error && [
      { code: "slow-teardown", level: "warning", phase: "sandbox.stop", message: "the sandbox took 12s to stop" },
    ],
  };
  const diff = [
    {
      window: "s1/t1",
      changes: { "src/paginate.ts": { status: "modified", before: BEFORE, after: cause ? FIRST_TRY : FIXED } },
    },
    { window: "s1/t2", changes: { "test/paginate.test.ts": { status: "added", after: TEST } } },
  ];
  const agentSetup = { version: "2.4.0", skills: ["testing"] };
  return [result, { events: eventsFor(file), sources: [{ path: file, content: SOURCE }], diff, trace, agentSetup }];
}
