import type { EvalResult } from "../core/result.ts";
import { plural } from "../core/text.ts";
import type { Comparison } from "../results/comparison.ts";
import type { FinishedAttempt, RunEvent, RunInfo } from "../runner/events.ts";
import type { RunOutcome, RunReport } from "../runner/report/report.ts";
import { comparisonLines } from "./comparison.ts";
import { explain, isProblem, reasonOf, titleOf } from "./failure.ts";
import {
  countsOf,
  describeUndone,
  keptSandboxesOf,
  nextCommands,
  oldestReusedAge,
  problemsOf,
  spentIn,
  warningsOf,
} from "./follow-up.ts";
import { block, dollars, duration, indent, line, listed } from "./format.ts";
import { metricsTable } from "./metrics.ts";
import { experimentsOf, numbersTable } from "./numbers.ts";
import type { Progress } from "./progress.ts";
import { type Colour, type Style, table, VERDICTS } from "./style.ts";

const MAX_PROBLEMS = 10;
/** Lines for attempts that need attention, and as many for the others. The progress bar counts the rest. */
const MAX_LISTED = 200;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const BAR_WIDTH = 20;
const OUTCOME_COLOURS: Record<RunOutcome, Colour> = {
  passed: "green",
  failed: "red",
  incomplete: "yellow",
  interrupted: "yellow",
};

/** The lines that an event leaves on the screen for good. */
export function humanEvent(event: RunEvent, { run, counts }: Progress, style: Style): string[] {
  if (event.type === "run:start") return [describePlan(event.run, style), ""];
  if (event.type === "notice") {
    const label = { info: style.cyan("note:"), warning: style.yellow("warning:"), error: style.red("error:") }[
      event.level
    ];
    const [first, ...rest] = block(event.message, 40, 2000);
    return [`${label} ${first}`, ...indent(rest)];
  }
  if (event.type === "budget:spent") {
    return [
      `${style.yellow("budget:")} ${line(event.experimentId)} has spent ${dollars(event.spent)} of ${dollars(event.budget)}, and starts no more attempts`,
    ];
  }
  if (event.type !== "attempt:end" || event.reused || !run) return [];
  const { result } = event;
  const alike = isProblem(result) ? counts.failed + counts.errored : counts.passed + counts.skipped - run.reused;
  if (alike > MAX_LISTED) return [];
  const reason =
    result.verdict === "passed" ? "" : `  ${style[VERDICTS[result.verdict].colour](line(reasonOf(result), 80))}`;
  return [`  ${titleIn(run, result, style)} ${style.dim(duration(result.durationMs))}${reason}`];
}

export function humanLive(progress: Progress, style: Style, rows: number): string[] {
  const { run, running, done, spent, elapsedMs, remainingMs } = progress;
  if (!run) return [];
  const spinner = style.cyan(SPINNER[Math.floor(elapsedMs / 100) % SPINNER.length] ?? "");
  const shown = [...running.values()].slice(0, Math.max(1, Math.min(12, rows - 5)));
  const attempts = shown.map(({ evalId, attempt, experimentId, since, phase = "", message = "", waiting }) => {
    const context =
      (showsOf(run).attempt ? ` #${attempt + 1}` : "") +
      (showsOf(run).experiment ? ` [${line(experimentId, 30)}]` : "");
    return [
      `${spinner} ${line(evalId, 50)}${style.dim(context)}`,
      style.dim(clock(Date.now() - since)),
      waiting ? style.yellow("waiting") : style.cyan(phase),
      style.dim(line(waiting ?? message, 120)),
    ];
  });
  const filled = Math.round((BAR_WIDTH * done) / Math.max(run.total, done, 1));
  const facts = [
    countsText(progress.counts, style),
    spent === undefined ? "" : dollars(spent),
    clock(elapsedMs),
    remainingMs ? `about ${clock(remainingMs + 999)} left` : "",
  ];
  return indent([
    ...table(attempts),
    ...(running.size > shown.length ? [style.dim(`… and ${running.size - shown.length} more`)] : []),
    "",
    `${style.cyan("━".repeat(filled))}${style.dim("─".repeat(BAR_WIDTH - filled))} ${done}/${run.total}  ${facts.filter(Boolean).join(style.dim(" · "))}`,
  ]);
}

export function humanSummary(report: RunReport, comparisons: readonly Comparison[], style: Style): string[] {
  const [problems, experiments] = [problemsOf(report), experimentsOf(report)];
  const kept = keptSandboxesOf(report).map(({ result, command, state }) => [
    titleIn(report, result, style),
    style.cyan(command),
    style.dim(state),
  ]);
  const next = nextCommands(report).map(({ command, purpose }) => [
    command.startsWith("niceeval") ? style.cyan(command) : command,
    style.dim(purpose),
  ]);
  const unshown = problems.slice(MAX_PROBLEMS).flat().length;
  const sections = [
    ...problems.slice(0, MAX_PROBLEMS).map((group) => describeProblem(report, group, style)),
    unshown > 0 ? [`… and ${unshown} more. \`niceeval show\` lists them.`] : [],
    warningsOf(report).map((text) => `${style.yellow("warning:")} ${text}`),
    numbersTable(experiments, style),
    metricsTable(experiments, style),
    ...comparisons.map((comparison) => comparisonLines(comparison, style)),
    report.undone.map((undone) => style.yellow(describeUndone(undone))),
    kept.length > 0 ? ["Kept sandboxes", ...indent(table(kept))] : [],
    [outcomeLine(report, style), ...indent(report.reasons.flatMap((reason) => block(reason, 40, 2000)))],
    next.length > 0 ? [style.dim("Next"), ...indent(table(next))] : [],
  ];
  const lines = sections.filter((section) => section.length > 0).flatMap((section) => ["", ...section]);
  return report.attempts.every(({ reused }) => reused) ? lines.slice(1) : lines;
}

function describePlan({ total, reused, evalIds, experiments, maxConcurrency }: RunInfo, style: Style): string {
  const plan = `${plural(total, "attempt")} of ${plural(evalIds.length, "eval")} under ${listed(experiments.map(({ id }) => id))}`;
  const notes = [
    reused > 0 && `${reused} reused`,
    total - reused > 1 && `up to ${Math.min(maxConcurrency, total - reused)} at a time`,
  ].filter(Boolean);
  return `${style.bold("niceeval")} ${plan}${style.dim(notes.length > 0 ? ` (${notes.join(", ")})` : "")}`;
}

function describeProblem(
  run: RunInfo,
  [first, ...alike]: [FinishedAttempt, ...FinishedAttempt[]],
  style: Style,
): string[] {
  const { result, sourceLines, reused } = first;
  const others = alike.map(
    (other) =>
      `${other.result.id === result.id ? `#${other.result.attempt + 1}` : other.result.id} ${other.result.locator}`,
  );
  return [
    `${style.bold(titleIn(run, result, style))} ${style[VERDICTS[result.verdict].colour](result.verdict)}${style.dim(reused ? " (reused)" : "")}`,
    ...indent([
      ...explain(result, style, { sourceLines, maxAssertions: 3, maxLines: 8 }),
      ...(alike.length > 0 ? [style.dim(`likewise: ${listed(others, 3)}`)] : []),
      `${style.dim("→")} ${style.cyan(`niceeval show ${result.locator}`)}`,
    ]),
  ];
}

function outcomeLine(report: RunReport, style: Style): string {
  const { unstarted, reused, ...counts } = countsOf(report);
  const spent = spentIn(report);
  const facts = [
    countsText(counts, style),
    unstarted > 0 && style.yellow(`${unstarted} not run`),
    reused > 0 && `${reused} reused, the oldest ${oldestReusedAge(report)} old`,
    spent !== undefined && `${dollars(spent)} spent`,
    duration(report.durationMs),
  ];
  return `${style.bold(style[OUTCOME_COLOURS[report.outcome]](report.outcome.toUpperCase()))}  ${facts.filter(Boolean).join(style.dim(" · "))}`;
}

function countsText(counts: Progress["counts"], style: Style): string {
  const verdicts = (["passed", "failed", "errored", "skipped"] as const).filter((verdict) => counts[verdict] > 0);
  return verdicts.map((verdict) => style[VERDICTS[verdict].colour](`${counts[verdict]} ${verdict}`)).join(", ");
}

function showsOf({ experiments }: RunInfo): { attempt: boolean; experiment: boolean } {
  return { attempt: experiments.some(({ runs }) => runs > 1), experiment: experiments.length > 1 };
}

function titleIn(run: RunInfo, result: EvalResult, style: Style): string {
  return titleOf(result, style, showsOf(run));
}

function clock(ms: number): string {
  return ms < 60_000 ? `${Math.floor(ms / 1000)}s` : duration(ms);
}
