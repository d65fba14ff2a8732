import { groupBy } from "../core/collections.ts";
import { blameOf, type EvalResult, ranAt, totalCostOf } from "../core/result.ts";
import { plural } from "../core/text.ts";
import { sumKnown } from "../core/usage.ts";
import { sharesAnEval } from "../results/comparison.ts";
import { isStopped } from "../results/stopped.ts";
import type { FinishedAttempt } from "../runner/events.ts";
import type { RunReport, Undone } from "../runner/report/report.ts";
import { isProblem, reasonOf } from "./failure.ts";
import { line, listed, shellWord } from "./format.ts";

const MAX_WARNINGS = 10;

const WHY_UNDONE: Record<Undone["reason"], string> = {
  budget: "the budget was spent",
  "fail-fast": "the same error kept recurring",
  fatal: "an error stopped the experiment",
  interrupted: "the run was interrupted",
  crashed: "the runner stopped",
};

export function describeUndone({ experimentId, reason, count, evalIds }: Undone): string {
  return `${line(experimentId)}: ${plural(count, "attempt")} not run, because ${WHY_UNDONE[reason]} (${listed(evalIds)})`;
}

/** Attempts that failed or errored, with those that did so for one reason together. */
export function problemsOf({ attempts }: Pick<RunReport, "attempts">): [FinishedAttempt, ...FinishedAttempt[]][] {
  const problems = attempts.filter(({ result }) => isProblem(result));
  const groups = groupBy(problems, ({ result }) =>
    JSON.stringify([result.experimentId, result.error ? "" : result.id, reasonOf(result)]),
  );
  return [...groups.values()].flatMap(([first, ...rest]) => (first ? [[first, ...rest]] : []));
}

export interface KeptSandbox {
  result: EvalResult;
  command: string;
  state: string;
}

/** A reused attempt's sandbox belongs to an earlier run, and may be gone. */
export function keptSandboxesOf({ attempts }: RunReport): KeptSandbox[] {
  return attempts.flatMap(({ result, reused }) => {
    if (reused || !result.sandbox?.kept) return [];
    const own = { result, state: sandboxStateOf(result.sandbox), command: `niceeval sandbox enter ${result.locator}` };
    const copies = (result.keptCopies ?? []).map((copy) => ({
      result,
      state: `where it was graded; ${sandboxStateOf(copy)}`,
      command: `niceeval sandbox enter ${copy.id}`,
    }));
    return [own, ...copies];
  });
}

function sandboxStateOf({ running, expiresAt }: { running?: true; expiresAt?: string }): string {
  return (running ? "still running" : "suspended") + (expiresAt ? `, expires ${line(expiresAt)}` : "");
}

export function countsOf({
  attempts,
  undone,
}: RunReport): Record<"passed" | "failed" | "errored" | "skipped" | "unstarted" | "reused", number> {
  const counts = { passed: 0, failed: 0, errored: 0, skipped: 0, unstarted: 0, reused: 0 };
  for (const { result, reused } of attempts) {
    counts[result.verdict]++;
    if (reused) counts.reused++;
  }
  for (const { count } of undone) counts.unstarted += count;
  return counts;
}

/** When the agent made the oldest of the reused attempts. */
export function oldestReusedOf({ attempts }: RunReport): string | undefined {
  const times = attempts.flatMap(({ result, reused }) => (reused ? (ranAt(result) ?? []) : []));
  return times.sort()[0];
}

/** Such as "3 days". */
export function oldestReusedAge(report: RunReport): string | undefined {
  const oldest = oldestReusedOf(report);
  return oldest && age(Date.parse(report.completedAt) - Date.parse(oldest));
}

const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 };

function age(ms: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, each]) => ms >= each) ?? ["second", 1000];
  return plural(Math.max(Math.floor(ms / size), 0), unit);
}

/** What an attempt cost this run: nothing when reused, and only its judge when replayed. */
export function spentOn({ result, reused }: FinishedAttempt): number | undefined {
  return reused ? undefined : result.replayOf ? result.judgeCostUSD : totalCostOf(result);
}

export function spentIn({ attempts }: RunReport): number | undefined {
  return sumKnown(attempts.map(spentOn));
}

export function nextCommands(report: RunReport): { command: string; purpose: string }[] {
  const results = report.attempts.map(({ result }) => result);
  const problem = results.find(isProblem);
  const isOpen = report.undone.length > 0 || results.some((result) => (blameOf(result) ?? "agent") !== "agent");
  // A run that stopped early can be compared only with its baseline first.
  const isBaseline = (id: string): number =>
    Number(report.sides.some((side) => side.experimentId === id && side.stop && !side.stop.rule));
  const ordered = report.experiments.toSorted((a, b) => isBaseline(b.id) - isBaseline(a.id));
  const isComparable = !report.sides.some(isStopped) || ordered.some(({ id }) => isBaseline(id));
  const [first, ...others] = ordered.map(({ id }) => ({
    id: shellWord(id),
    results: results.filter(({ experimentId }) => experimentId === id),
  }));
  const second = others.find((other) => first && isComparable && sharesAnEval(first, other));
  const next = [
    problem && { command: `niceeval show ${problem.locator} --execution`, purpose: "what the agent did" },
    first && second && { command: `niceeval compare ${first.id} ${second.id}`, purpose: "which is better" },
    results.length > 0 && { command: "niceeval view", purpose: "all results, in the browser" },
    isOpen && { command: "the same command again", purpose: "runs what is missing; finished attempts are reused" },
  ];
  return next.filter((entry) => typeof entry === "object");
}

/** The diagnostics of the attempts that ran, one line for each code. */
export function warningsOf({ attempts }: RunReport): string[] {
  const all = attempts.flatMap(({ result, reused }) =>
    reused ? [] : (result.diagnostics ?? []).map((each) => ({ ...each, result })),
  );
  return [...groupBy(all, ({ code }) => code).values()].slice(0, MAX_WARNINGS).map((group) => {
    const ids = [...new Set(group.map(({ result }) => result.id))];
    return `${line(group[0]?.message ?? "", 400)} (${line(group[0]?.code ?? "")}: ${listed(ids, 3)})`;
  });
}
