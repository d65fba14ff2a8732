import { blameOf, standingOf, type EvalResult } from "../../core/result.ts";
import type { FinishedAttempt } from "../events.ts";

export interface Finding {
  /** `broken` fails the check, `unknown` leaves it without an answer, and a `warning` does neither. */
  level: "broken" | "unknown" | "warning";
  code: string;
  message: string;
  /** The attempt that shows it. */
  attempt?: FinishedAttempt;
}

export interface Trials {
  /** Undefined when the eval has no solution. */
  solution: FinishedAttempt[] | undefined;
  nothing: FinishedAttempt[];
}

const isOutsideFault = ({ result }: FinishedAttempt): boolean =>
  ["infrastructure", "judge"].includes(blameOf(result) ?? "") || lacksSandbox(result);

/** The eval used `t.sandbox`, or its solution `ctx.sandbox`, and there was no sandbox. */
const lacksSandbox = ({ error }: EvalResult): boolean => ["sandbox-required", "no-sandbox"].includes(error?.code ?? "");

/** What is wrong with one eval, given how its solution and an idle agent fared. */
export function findingsOf({ solution, nothing }: Trials): Finding[] {
  const all = [...(solution ?? []), ...nothing];
  const judged = (attempts: FinishedAttempt[] = []): FinishedAttempt[] =>
    attempts.filter((attempt) => !isOutsideFault(attempt) && standingOf(attempt.result) !== "skip");
  const [solved, idle] = [judged(solution), judged(nothing)];
  const findings: Finding[] = [];
  const found = (level: Finding["level"], code: string, message: string, attempt?: FinishedAttempt): void =>
    void findings.push({ level, code, message, attempt });

  const unsolved = solved.find(({ result }) => result.verdict !== "passed");
  if (varies(solved))
    found("broken", "flaky-grader", `the verdict varies: the solution passed ${tallyOf(solved)}`, unsolved);
  else if (unsolved) found("broken", "solution-fails", "the solution does not pass", unsolved);

  if (varies(idle))
    found("broken", "flaky-grader", `the verdict varies: an agent that does nothing passed ${tallyOf(idle)}`);
  else if (idle.some(hasPassed)) found("broken", "nothing-passes", "an agent that does nothing passes");

  const finished = [...solved, ...idle].filter(({ result }) => !result.error);
  if (finished.length > 0 && !all.some(({ result }) => hasGate(result)))
    found("broken", "no-gate", "it has no gate, so it cannot fail");

  const crash = idle.find(({ result }) => blameOf(result) === "eval");
  if (crash && !unsolved) {
    found(
      "warning",
      "nothing-errors",
      "an agent that does nothing makes the eval error, so such attempts would not count as failures",
      crash,
    );
  }
  const fault = all.find(isOutsideFault);
  if (fault && lacksSandbox(fault.result))
    found("unknown", "not-checked", "it needs a sandbox: set `sandbox` in the config, or pass --experiment");
  else if (fault) found("unknown", "not-checked", "it could not be checked", fault);
  else if (solution?.length === 0 || nothing.length === 0)
    found("unknown", "not-checked", "the check stopped before it was tried");
  const skip = all.find(({ result }) => result.verdict === "skipped");
  if (skip) found("warning", "skipped", `it skips itself: ${skip.result.skipReason}`);
  if (!solution) found("warning", "no-solution", "it has no solution, so nothing shows that it can be passed");
  return findings;
}

const hasPassed = ({ result }: FinishedAttempt): boolean => result.verdict === "passed";

const hasGate = ({ assertions }: EvalResult): boolean => assertions.some(({ severity }) => severity === "gate");

const varies = (attempts: FinishedAttempt[]): boolean => attempts.some(hasPassed) && !attempts.every(hasPassed);

const tallyOf = (attempts: FinishedAttempt[]): string =>
  `${attempts.filter(hasPassed).length} of ${attempts.length} times`;
