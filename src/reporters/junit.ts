import XMLBuilder from "fast-xml-builder";
import { groupBy } from "../core/collections.ts";
import { type EvalResult, standingOf, type Verdict } from "../core/result.ts";
import { printable } from "../core/text.ts";
import type { FinishedAttempt } from "../runner/events.ts";
import type { Undone } from "../runner/report/report.ts";
import { explain, reasonOf } from "./failure.ts";
import { describeUndone } from "./follow-up.ts";
import { line } from "./format.ts";
import { plain } from "./style.ts";

type Element = Record<string, unknown>;

/** One suite, with a case for each attempt. Work left undone is an error, so that a cut run does not look green. */
export function toJUnit(attempts: readonly FinishedAttempt[], undone: readonly Undone[], durationMs: number): string {
  const byVerdict = groupBy(attempts, ({ result }) => result.verdict);
  const testcase = [...attempts.map(toCase), ...undone.map(toUndoneCase)];
  const count = (verdict: Verdict): number => byVerdict.get(verdict)?.length ?? 0;
  const counts = { failures: count("failed"), errors: count("errored") + undone.length, skipped: count("skipped") };
  return toSuite(testcase, counts, durationMs);
}

/** For a run that could not start. */
export function errorJUnit(message: string): string {
  const error = { "@_message": line(message, 1000), "@_type": "cannot-start", "#text": message };
  return toSuite(
    [{ "@_name": "the run", "@_classname": "niceeval", error }],
    { failures: 0, errors: 1, skipped: 0 },
    0,
  );
}

function toSuite(
  testcase: Element[],
  counts: Record<"failures" | "errors" | "skipped", number>,
  durationMs: number,
): string {
  const testsuite = {
    "@_name": "niceeval",
    "@_tests": testcase.length,
    "@_failures": counts.failures,
    "@_errors": counts.errors,
    "@_skipped": counts.skipped,
    "@_time": seconds(durationMs),
    testcase,
  };
  const builder = new XMLBuilder({
    ignoreAttributes: false,
    format: true,
    suppressEmptyNode: true,
    suppressBooleanAttributes: false,
  });
  // XML 1.0 forbids these two as it does control characters, which `printable` has written out.
  return `<?xml version="1.0" encoding="UTF-8"?>\n${builder.build({ testsuite }).replace(/[\ufffe\uffff]/g, "\ufffd")}`;
}

function toCase({ result, sourceLines }: FinishedAttempt): Element {
  const experiment = result.experimentId ?? result.agent;
  const element = {
    "@_name": printable(`${result.id} [${experiment}] #${result.attempt + 1}`),
    "@_classname": printable(experiment),
    "@_time": seconds(result.durationMs),
  };
  if (standingOf(result) === "pass") return element;
  const message = { "@_message": line(reasonOf(result), 1000) };
  if (result.verdict === "skipped") return { ...element, skipped: message };
  const details = explain(result, plain, { sourceLines, maxAssertions: 50, maxLines: 100 });
  const body = {
    ...message,
    "@_type": typeOf(result),
    "#text": [...details, `niceeval show ${result.locator}`].join("\n"),
  };
  return { ...element, [result.verdict === "failed" ? "failure" : "error"]: body };
}

function toUndoneCase(undone: Undone): Element {
  return {
    "@_name": printable(`not run (${undone.reason}) [${undone.experimentId}]`),
    "@_classname": printable(undone.experimentId),
    "@_time": 0,
    error: { "@_message": describeUndone(undone), "@_type": undone.reason },
  };
}

function typeOf({ error }: EvalResult): string {
  return line(error?.code ?? "assertion");
}

function seconds(ms: number): string {
  return (ms / 1000).toFixed(3);
}
