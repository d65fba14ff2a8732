// Pure: what a commit's test runs ask of a solution, and whether another run achieves that.
import type { TestResult } from "../../../core/result.ts";
import { clip } from "../../../core/text.ts";
import type { Check } from "../../../scoring/assertion.ts";
import type { Goals } from "./task.ts";

const MAX_NAMED = 10;

/** One run of the test command. */
export interface TestRun {
  exitCode: number;
  timedOut: boolean;
  durationMs: number;
  /** The end of its output. */
  log: string;
  /** Empty where the runner wrote neither JUnit nor TAP. */
  tests: TestResult[];
}

export function namesWith(status: TestResult["status"], { tests }: TestRun): Set<string> {
  return new Set(tests.filter((test) => test.status === status).map(({ name }) => name));
}

/** `before` and `after` ran the commit's tests, without and with the rest of the commit. */
export function goalsOf(before: TestRun, after: TestRun): Goals {
  const [passed, passes] = [namesWith("passed", before), [...namesWith("passed", after)]];
  return {
    exitsZero: after.exitCode === 0,
    fix: passes.filter((name) => !passed.has(name)),
    keep: passes.filter((name) => passed.has(name)),
  };
}

/** Each test with its goal, and then those that the runner did not report. */
export function resultsOf({ fix, keep }: Goals, { tests }: TestRun): TestResult[] {
  const goals = new Map([...fix.map((name) => [name, "fix"] as const), ...keep.map((name) => [name, "keep"] as const)]);
  const reported = new Set(tests.map(({ name }) => name));
  return [
    ...tests.map((test) => ({ ...test, goal: goals.get(test.name) })),
    ...[...goals].flatMap(([name, goal]): TestResult[] =>
      reported.has(name) ? [] : [{ name, status: "missing", goal }],
    ),
  ];
}

export function meets(goals: Goals, run: TestRun): boolean {
  return resultsOf(goals, run).every((test) => !test.goal || test.status === "passed") && endsWell(goals, run);
}

const endsWell = (goals: Goals, run: TestRun): boolean => !run.timedOut && (run.exitCode === 0 || !goals.exitsZero);

export function endingOf({ timedOut, exitCode, durationMs }: TestRun): string {
  return timedOut ? `did not end within ${Math.round(durationMs / 1000)} s` : `exited with ${exitCode}`;
}

/** The gates of an attempt. The score of a gate on tests is the share of them that passed. */
export function checksOf(goals: Goals, run: TestRun): Check[] {
  const results = resultsOf(goals, run);
  const onTests = (name: string, goal: TestResult["goal"]): Check[] => {
    const counted = results.filter((test) => test.goal === goal);
    const unmet = counted.filter(({ status }) => status !== "passed");
    const passed = counted.length - unmet.length;
    const lines = unmet.slice(0, MAX_NAMED).map((test) => `${clip(test.name, 200)} (${test.status})`);
    const received = [`${passed} of ${counted.length}. Not passed:`, ...lines].join("\n");
    const evaluate = () => ({
      score: passed / counted.length,
      expected: `all ${counted.length}`,
      received: unmet.length > 0 ? received : undefined,
    });
    return counted.length > 0 ? [{ name, severity: "gate", threshold: 1, evaluate }] : [];
  };
  // A failed test has a message of its own, which says more than the end of the log.
  const log = results.some(({ goal, status }) => goal && status === "failed") ? "" : run.log;
  const onCommand: Check = {
    name: goals.exitsZero ? "the test command succeeds" : "the test command ends",
    severity: "gate",
    evaluate: () =>
      endsWell(goals, run) ? { score: 1 } : { score: 0, received: `it ${endingOf(run)}\n${log}`.trim() },
  };
  return [...onTests("the commit's tests pass", "fix"), ...onTests("the other tests still pass", "keep"), onCommand];
}
