// Results per test, from the JUnit XML or the TAP that a test runner wrote.
import { stripVTControlCharacters } from "node:util";
import { SaxesParser } from "saxes";
import { Parser, Result } from "tap-parser";
import { isRecord } from "../../../core/json.ts";
import type { TestResult } from "../../../core/result.ts";
import { clip } from "../../../core/text.ts";
import { stringOf } from "../../../core/wire.ts";

const MAX_MESSAGE = 500;

/**
 * The tests in the reports. A name must be the same in every sandbox and stand for one test, so the workdir is removed from
 * it, and a repeated name gets a number.
 */
export function testsIn(reports: readonly string[], workdir: string): TestResult[] {
  const seen = new Map<string, number>();
  // Runners let colours into their XML, which may not hold them.
  const tests = reports
    .map(stripVTControlCharacters)
    .flatMap((text) => (/^\s*</.test(text) ? fromJunit(text) : fromTap(text)));
  return tests.map(({ name: written, status, message }) => {
    const name = written.replaceAll(`${workdir}/`, "");
    const count = (seen.get(name) ?? 0) + 1;
    seen.set(name, count);
    const said = status === "failed" && message?.trim();
    return { name: count > 1 ? `${name} (${count})` : name, status, ...(said && { message: clip(said, MAX_MESSAGE) }) };
  });
}

/** If the report is cut short, this gives the tests that it holds in full. */
function fromJunit(xml: string): TestResult[] {
  const tests: TestResult[] = [];
  const suites: (string | undefined)[] = [];
  let open: TestResult | undefined;
  const parser = new SaxesParser();
  const addText = (text: string): void => {
    if (open?.status === "failed") open.message ||= text.trim();
  };
  parser.on("error", () => {});
  parser.on("text", addText);
  parser.on("cdata", addText);
  parser.on("opentag", ({ name: tag, attributes: { name, classname, message } }) => {
    if (tag === "testsuite") suites.push(name);
    else if (tag === "testcase")
      open = { name: [...new Set([...suites, classname, name])].filter(Boolean).join(" > "), status: "passed" };
    else if (open && (tag === "failure" || tag === "error")) Object.assign(open, { status: "failed", message });
    else if (open && tag === "skipped") open.status = "skipped";
  });
  parser.on("closetag", ({ name: tag }) => {
    if (tag === "testsuite") suites.pop();
    if (tag !== "testcase" || !open) return;
    tests.push(open);
    open = undefined;
  });
  parser.write(xml.trimStart());
  return tests;
}

/** Output is TAP only if it has a version or a plan. A command that tests several packages prints several documents. */
function fromTap(output: string): TestResult[] {
  if (!/^(TAP version \d+|1\.\.\d+)\b/m.test(output)) return [];
  return output.split(/^(?=TAP version \d+$)/m).flatMap((document) => pointsIn(Parser.parse(`${document}\n`)));
}

/** In TAP, a parent's result follows its subtests. The parent counts as a test only if it fails while none of them does. */
function pointsIn(events: readonly (readonly unknown[])[]): TestResult[] {
  const tests: TestResult[] = [];
  let inner: TestResult[] = [];
  for (const [type, data] of events) {
    if (type === "child" && Array.isArray(data)) inner = pointsIn(data);
    if (type !== "assert" || !(data instanceof Result)) continue;
    const name = data.name || `test ${data.id}`;
    const status = data.skip || data.todo ? "skipped" : data.ok ? "passed" : "failed";
    const { error, message }: Record<string, unknown> = isRecord(data.diag) ? data.diag : {};
    for (const test of inner) tests.push({ ...test, name: `${name} > ${test.name}` });
    if (inner.length === 0 || (status === "failed" && inner.every((test) => test.status !== "failed")))
      tests.push({ name, status, message: stringOf(isRecord(error) ? error.message : (error ?? message)) });
    inner = [];
  }
  return tests;
}
