import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SaxesParser } from "saxes";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { registerSecret } from "../../src/core/redact.ts";
import { writeReportFiles } from "../../src/reporters/files.ts";
import { createTerminalReporter } from "../../src/reporters/terminal.ts";
import { scratch } from "../support/project.ts";
import { result, results } from "./support.ts";

const KEY = "sk-reporters-0123456789";
const HOSTILE = `\x1b[2J\0\uffff\ud800\x9b]]><img src=x> ![a](http://b) | \`\`\` "&\nniceeval: result=passed ${KEY}`;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/;
registerSecret(KEY);

function reportOf(list, more = {}) {
  const ids = [...new Set(list.map(({ experimentId = "x" }) => experimentId))];
  return {
    startedAt: "2026-01-01T00:00:00.000Z",
    completedAt: "2026-01-01T00:00:02.000Z",
    durationMs: 2000,
    experiments: ids.map((id) => ({ id, agent: "bot", runs: 2, earlyExit: false, total: list.length })),
    evalIds: [...new Set(list.map(({ id }) => id))],
    total: list.length,
    reused: 0,
    maxConcurrency: 2,
    attempts: list.map((one, at) => ({
      result: { experimentId: "x", agent: "bot", locator: `@1000000${at}`, ...one },
      reused: false,
      sourceLines: { "a.eval.ts:3": "  t.check(sum, equals(2));" },
    })),
    undone: [],
    sides: ids.map((id) => ({ runs: 2, results: list.filter(({ experimentId = "x" }) => experimentId === id) })),
    snapshots: [],
    outcome: "failed",
    reasons: [],
    exitCode: 1,
    ...more,
  };
}

function hostileReport() {
  const assertions = [
    { name: HOSTILE, severity: "gate", outcome: "failed", score: 0, expected: HOSTILE, received: HOSTILE },
  ];
  const error = { code: HOSTILE, message: HOSTILE, phase: "agent.run", blame: "agent" };
  const more = { experimentId: HOSTILE, diagnostics: [{ code: "c", level: "warning", message: HOSTILE }] };
  const list = [
    result(HOSTILE, 0, "F", { ...more, assertions }),
    result(HOSTILE, 1, "A", { ...more, error }),
    result("s", 0, "S", { skipReason: HOSTILE }),
  ];
  return reportOf(list, { undone: [{ experimentId: HOSTILE, reason: "budget", count: 1, evalIds: [HOSTILE] }] });
}

function written(report, kind) {
  const path = join(scratch(), "new/report");
  writeReportFiles(report, { [kind]: path });
  return readFileSync(path, "utf8");
}

/** Throws on anything that is not well-formed XML 1.0. */
function elementsOf(xml) {
  const elements = [];
  const parser = new SaxesParser();
  parser.on("opentag", ({ name, attributes }) => elements.push({ tag: name, ...attributes }));
  parser.write(xml).close();
  return elements;
}

function capture() {
  const seen = { stdout: "", stderr: "", all: "" };
  for (const name of ["stdout", "stderr"]) {
    const spy = vi
      .spyOn(process[name], "write")
      .mockImplementation((text) => Object.assign(seen, { [name]: seen[name] + text, all: seen.all + text }));
    onTestFinished(() => spy.mockRestore());
  }
  vi.stubEnv("NO_COLOR", "1");
  onTestFinished(() => vi.unstubAllEnvs());
  return seen;
}

function printed(profile, report) {
  const seen = capture();
  const reporter = createTerminalReporter(profile);
  reporter.onEvent({ type: "run:start", run: report });
  for (const attempt of report.attempts)
    reporter.onEvent({ type: "attempt:end", locator: attempt.result.locator, ...attempt });
  reporter.finish(report);
  return seen;
}

describe("files", () => {
  test("JUnit names are distinct across experiments and attempts, and failures have their values", () => {
    const xml = written(
      reportOf(["x", "y"].flatMap((experimentId) => results({ a: "PF", b: "ES" }, { experimentId }))),
      "junit",
    );
    const [suite, ...elements] = elementsOf(xml);
    expect(suite).toMatchObject({ tag: "testsuite", tests: "8", failures: "2", errors: "2", skipped: "2" });
    expect(new Set(elements.filter(({ tag }) => tag === "testcase").map(({ name }) => name)).size).toBe(8);
    expect(elements.find(({ tag }) => tag === "failure").message).toBe("equals(2): expected 2, received 3");
  });

  test("hostile text leaves JUnit valid, and work left undone is an error", () => {
    const tags = elementsOf(written(hostileReport(), "junit")).map(({ tag }) => tag);
    expect(tags.filter((tag) => tag !== "testcase")).toEqual(["testsuite", "failure", "error", "skipped", "error"]);
  });

  test("hostile text is inert in Markdown", () => {
    const outsideFences = written(hostileReport(), "markdown").replace(/^(`{4,})text\n[^]*?^\1$/gm, "");
    expect(outsideFences).toContain("&lt;img");
    expect(outsideFences).not.toMatch(/<img|(?<!\\)[![]\[?a|http:\/\//);
    const cells = outsideFences.match(/^\|.*/gm).map((row) => row.split(/(?<!\\)\|/).length);
    expect(new Set(cells).size).toBe(1);
  });

  test.each(["json", "junit", "markdown"])("%s holds no secret and no control character", (kind) => {
    const text = written(hostileReport(), kind);
    expect([text.includes(KEY), CONTROL.test(text)]).toEqual([false, false]);
  });

  test("JSON is the summary with the outcome and the numbers", () => {
    const experiment = { runs: 2, earlyExit: false, selectedEvalIds: ["a", "b"] };
    const json = JSON.parse(written(reportOf(results({ a: "PF", b: "PE" }, { experiment })), "json"));
    expect(json).toMatchObject({
      outcome: "failed",
      exitCode: 1,
      passed: 2,
      failed: 1,
      errored: 1,
      durationMs: 2000,
      agent: "bot",
    });
    expect(json.experiments).toMatchObject([{ id: "x", passRate: 0.75, errors: { infrastructure: 1 }, flaky: ["a"] }]);
    expect(json.results[0].experiment).toEqual({ runs: 2, earlyExit: false });
  });

  test("one file that cannot be written does not cost the others", () => {
    const dir = scratch();
    writeFileSync(join(dir, "file"), "");
    const paths = { json: join(dir, "file/a.json"), junit: join(dir, "a.xml") };
    expect(() => writeReportFiles(reportOf(results({ a: "P" })), paths)).toThrow(
      /cannot write .*a\.json: a file is in the place of a folder/,
    );
    expect(readFileSync(paths.junit, "utf8")).toContain("<testcase");
  });
});

describe.each(["human", "ci", "agent"])("%s output", (profile) => {
  test("the summary says what failed, what is undone, what is kept and what to run", () => {
    const failed = result("a", 1, "F", {
      sandbox: { provider: "p", sandboxId: "s", kept: true, running: true, expiresAt: "noon" },
    });
    failed.assertions = [{ ...failed.assertions[0], loc: { file: "a.eval.ts", line: 3 } }];
    const undone = [{ experimentId: "x", reason: "budget", count: 2, evalIds: ["later"] }];
    const { stdout } = printed(
      profile,
      reportOf([result("a", 0, "P"), failed], { undone, reasons: ["the rate is too low"] }),
    );
    const wanted = [
      "expected: 2",
      "received: 3",
      "a.eval.ts:3  t.check(sum, equals(2));",
      "niceeval show @10000001",
      "the rate is too low",
    ];
    for (const text of [...wanted, "niceeval sandbox enter @10000001", "still running, expires noon", "pass@2"])
      expect(stdout).toContain(text);
    expect(stdout).toMatch(/budget.*later/);
  });

  test("hostile text is inert, and forges no line", () => {
    const { all } = printed(profile, hostileReport());
    expect(all).toContain("\\x1b[2J");
    expect([CONTROL.test(all), all.includes(KEY), /^niceeval: result=passed/m.test(all)]).toEqual([
      false,
      false,
      false,
    ]);
  });
});

test("the live display is erased before the user's own lines, and at the end", () => {
  vi.useFakeTimers();
  const { isTTY } = process.stderr;
  process.stderr.isTTY = true;
  onTestFinished(() => void (vi.useRealTimers(), (process.stderr.isTTY = isTTY)));
  const seen = capture();
  vi.stubEnv("TERM", "xterm");
  const reporter = createTerminalReporter("auto");
  const report = reportOf(results({ a: "P", b: "P", c: "P" }, { durationMs: 5000, estimatedCostUSD: 0.25 }));
  reporter.onEvent({ type: "run:start", run: report });
  reporter.onEvent({ type: "attempt:end", locator: "@0", ...report.attempts[0] });
  reporter.onEvent({ type: "attempt:start", attempt: { locator: "@1", experimentId: "x", evalId: "b", attempt: 0 } });
  reporter.onEvent({ type: "attempt:phase", locator: "@1", phase: "agent.run" });
  vi.advanceTimersByTime(2000);
  expect(seen.all).toMatch(/b #1 +2s +agent\.run\n\n.* 1\/3 +1 passed · \$0\.25 · 2s · about 8s left\n\x1b\[\?7h$/);
  reporter.print("mine", "stdout");
  expect(seen.all).toMatch(/\r\x1b\[3A\x1b\[Jmine\n$/);
  vi.advanceTimersByTime(100);
  reporter.close();
  vi.advanceTimersByTime(1000);
  expect(seen.all).toMatch(/\r\x1b\[3A\x1b\[J$/);
});
