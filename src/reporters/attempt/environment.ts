import { groupBy } from "../../core/collections.ts";
import type { RefusedRequest, ServiceLog, TestResult, Verdict } from "../../core/result.ts";
import { plural } from "../../core/text.ts";
import { block, indent, line } from "../format.ts";
import { markOf, type Style } from "../style.ts";

const MAX_TESTS = 30;
const MESSAGE_LINES = 5;
const LOG_LINES = 20;

const GOALS = { fix: "to be fixed", keep: "to be kept passing" };

export function verdictOfTest({ status }: TestResult): Verdict {
  return status === "passed" || status === "failed" || status === "skipped" ? status : "errored";
}

/** What a test's mark does not say. Where some tests have a goal, those without one do not count. */
export function notesOnTest({ status, goal }: TestResult, hasGoals: boolean): string[] {
  const role = goal ? [GOALS[goal]] : hasGoals ? ["does not count"] : [];
  return [...(status === "missing" ? ["not reported"] : []), ...role];
}

/** Those that count and did not pass come first, and then the other ones that did not pass. */
export function worstTestsFirst(tests: readonly TestResult[]): TestResult[] {
  const weight = ({ status, goal }: TestResult): number => (status === "passed" ? 0 : 2) + (goal ? 1 : 0);
  return tests.toSorted((a, b) => weight(b) - weight(a));
}

/** Such as `2 failed, 40 passed`. */
export function testCounts(tests: readonly TestResult[]): string {
  const byStatus = groupBy(worstTestsFirst(tests), ({ status }) => status);
  return [...byStatus].map(([status, { length }]) => `${length} ${status}`).join(", ");
}

export function testLines(tests: readonly TestResult[], style: Style): string[] {
  if (tests.length === 0) return [];
  const hasGoals = tests.some(({ goal }) => goal);
  const rows = worstTestsFirst(tests)
    .slice(0, MAX_TESTS)
    .flatMap((test) => {
      const notes = line(notesOnTest(test, hasGoals).join(", "));
      return [
        `${markOf(verdictOfTest(test), style)} ${line(test.name)}${style.dim(notes && ` (${notes})`)}`,
        ...indent(test.message ? block(test.message, MESSAGE_LINES).map(style.dim) : []),
      ];
    });
  const rest =
    tests.length > MAX_TESTS ? [style.dim(`… and ${tests.length - MAX_TESTS} more, which --json lists`)] : [];
  return [`${style.dim("Tests")}  ${line(testCounts(tests))}`, ...indent([...rows, ...rest])];
}

/** The end of each log, where the cause of a crash is. */
export function serviceLogLines(logs: readonly ServiceLog[], style: Style): string[] {
  return logs.flatMap(({ service, state, log }) => {
    const lines = log.trim() === "" ? [style.dim("It logged nothing.")] : block(log, Infinity);
    const earlier = lines.length - LOG_LINES;
    const cut = earlier > 0 ? [style.dim(`… ${plural(earlier, "earlier line")}, which --json has`)] : [];
    return [
      `${style.dim("Service")}  ${line(service)}, ${line(state)}`,
      ...indent([...cut, ...lines.slice(-LOG_LINES)]),
    ];
  });
}

export function refusedLines(requests: readonly RefusedRequest[], style: Style): string[] {
  if (requests.length === 0) return [];
  const rows = requests.map(({ host, port, count }) => `${line(host)}:${port} ${style.dim(plural(count, "request"))}`);
  return [style.dim("Refused by the allow-list"), ...indent(rows)];
}
