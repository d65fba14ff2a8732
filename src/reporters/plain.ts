import { blameOf, type EvalResult } from "../core/result.ts";
import type { MetricSummary } from "../results/metrics.ts";
import type { RunEvent } from "../runner/events.ts";
import type { RunReport } from "../runner/report/report.ts";
import { decidingAssertionsOf, explain, isProblem, placeOf, titleOf } from "./failure.ts";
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
import { block, duration, indent, line, listed } from "./format.ts";
import { metricRows, metricsTable } from "./metrics.ts";
import { type ExperimentNumbers, experimentsOf, numbersTable } from "./numbers.ts";
import type { Progress } from "./progress.ts";
import { plain } from "./style.ts";

export type PlainProfile = "ci" | "agent";

const MAX_PROBLEMS: Record<PlainProfile, number> = { ci: 50, agent: 5 };

type Fields = Record<string, string | number | boolean | undefined>;

export function plainEvent(profile: PlainProfile, event: RunEvent, { counts }: Progress): string[] {
  if (event.type === "run:start") {
    const { total, experiments, maxConcurrency, reused } = event.run;
    return [
      record(profile, "progress", "start", { total, configs: experiments.length, concurrency: maxConcurrency, reused }),
    ];
  }
  if (event.type === "notice") {
    const kind = event.level === "info" ? "progress" : "warning";
    return [record(profile, kind, event.level, { code: event.code, message: event.message })];
  }
  if (event.type === "budget:spent") {
    const { experimentId: experiment, spent, budget } = event;
    return [record(profile, "warning", "budget_exhausted", { experiment, spent: money(spent), budget: money(budget) })];
  }
  if (
    event.type !== "attempt:end" ||
    !isProblem(event.result) ||
    counts.failed + counts.errored > MAX_PROBLEMS[profile]
  )
    return [];
  return [
    record(profile, "failure", event.result.verdict, {
      ...problemFields(event.result),
      reused: event.reused || undefined,
    }),
  ];
}

/** Shows that a quiet run is alive. */
export function heartbeat(profile: PlainProfile, { run, done, counts, running, spent, elapsedMs }: Progress): string {
  const active = listed(
    [...running.values()].map(
      ({ evalId, phase, waiting }) => `${evalId} (${waiting ? `waiting: ${waiting}` : (phase ?? "starting")})`,
    ),
    3,
  );
  const fields = {
    done,
    total: run?.total,
    ...counts,
    cost: money(spent),
    elapsed: duration(elapsedMs),
    running: active,
  };
  return record(profile, "progress", "progress", fields);
}

export function ciSummary(report: RunReport, compared: string[]): string[] {
  const say = (word: string, fields: Fields): string => record("ci", word, word, fields);
  const experiments = experimentsOf(report);
  return [
    ...[...problemLines(report, MAX_PROBLEMS.ci), ...compared].map((each) => `  | ${each}`),
    ...warningsOf(report).map((message) => say("warning", { message })),
    ...experiments.map((numbers) => say("rate", rateFields(numbers))),
    ...metricRows(experiments).rows.map(([name, { id }, summary]) =>
      say("metric", { experiment: id, name, ...metricFields(summary) }),
    ),
    ...report.undone.map(({ experimentId, reason, count, evalIds }) =>
      say("undone", { experiment: experimentId, reason, unstarted: count, evals: listed(evalIds) }),
    ),
    ...keptSandboxesOf(report).map(({ result, state, command }) =>
      say("kept", { eval: result.id, state, enter: command }),
    ),
    ...report.reasons.map((message) => say("reason", { message })),
    `niceeval: ${pairs({ result: report.outcome, ...totalFields(report) })}`,
    ...report.snapshots.map(({ dir }) => `niceeval: ${pairs({ snapshots: dir })}`),
  ];
}

export function agentSummary(report: RunReport, compared: string[]): string[] {
  const section = (name: string, lines: string[]): string[] => (lines.length > 0 ? [`${name}:`, ...indent(lines)] : []);
  const experiments = experimentsOf(report);
  return [
    `NICEEVAL RESULT ${report.outcome}`,
    `summary: ${pairs(totalFields(report))}`,
    ...section(
      "reasons",
      report.reasons.flatMap((reason) => block(reason, 40, 2000)),
    ),
    ...section("experiments", numbersTable(experiments, plain)),
    ...section("metrics", metricsTable(experiments, plain)),
    ...section("comparison", compared),
    ...section("undone", report.undone.map(describeUndone)),
    ...section(
      "snapshots",
      report.snapshots.map(({ dir }) => line(dir, 1000)),
    ),
    ...section("failures", problemLines(report, MAX_PROBLEMS.agent)),
    ...section("warnings", warningsOf(report)),
    ...section(
      "kept",
      keptSandboxesOf(report).map(({ result, state, command }) => `${command}  # ${line(result.id)}: ${state}`),
    ),
    ...section(
      "next",
      nextCommands(report).flatMap(({ command, purpose }) =>
        command === "niceeval view" ? "niceeval show  # all results" : `${command}  # ${purpose}`,
      ),
    ),
  ];
}

function problemLines(report: RunReport, limit: number): string[] {
  const problems = problemsOf(report);
  const unshown = problems.slice(limit).flat().length;
  const lines = problems
    .slice(0, limit)
    .flatMap(([{ result, sourceLines }, ...alike]) => [
      `${titleOf(result, plain)} ${result.verdict}${alike.length > 0 ? `, and ${alike.length} more likewise` : ""}`,
      ...indent([
        ...explain(result, plain, { sourceLines, maxAssertions: 3, maxLines: 8 }),
        `niceeval show ${result.locator}`,
      ]),
    ]);
  return unshown > 0 ? [...lines, `… and ${unshown} more: niceeval show`] : lines;
}

function problemFields(result: EvalResult): Fields {
  const { locator, id, experimentId, attempt, error } = result;
  const place = { locator, eval: id, experiment: experimentId, attempt: attempt + 1, blame: blameOf(result) };
  if (error) return { ...place, code: error.code, phase: error.phase, message: error.message };
  const [first] = decidingAssertionsOf(result);
  if (!first) return place;
  const values =
    first.outcome === "unavailable" ? { reason: first.reason } : { expected: first.expected, received: first.received };
  return { ...place, severity: first.severity, assertion: first.name, ...values, at: first.loc && placeOf(first.loc) };
}

function rateFields(numbers: ExperimentNumbers): Fields {
  const { id, passRate, interval, noRate, passed, failed, errored, errors, repeats, flaky } = numbers;
  const fixed = (value: number | undefined): string | undefined => value?.toFixed(3);
  return {
    experiment: id,
    pass_rate: fixed(passRate),
    interval: interval?.map(fixed).join(".."),
    no_rate: noRate,
    passed,
    failed,
    errored,
    ...Object.fromEntries(Object.entries(errors).map(([blame, count]) => [`errors_${blame}`, count])),
    ...(repeats && { [`pass@${repeats.k}`]: fixed(repeats.passAtK), [`pass^${repeats.k}`]: fixed(repeats.passPowerK) }),
    cost: money(numbers.costUSD),
    cost_per_pass: money(numbers.costPerPassUSD),
    cost_estimated: numbers.costIsEstimate,
    unpriced: numbers.unpriced,
    flaky: listed(flaky) || undefined,
    ungraded: numbers.ungraded,
    new: numbers.attempts - numbers.reused,
    reused: numbers.reused,
    missing: numbers.missing,
    out_of_date: numbers.outOfDate,
    soft_failures: numbers.softFailures || undefined,
  };
}

function metricFields({ mean, interval, n, unavailable }: MetricSummary): Fields {
  const rounded = (value: number | undefined): number | undefined => value && Number(value.toPrecision(6));
  return { mean: rounded(mean), interval: interval?.map(rounded).join(".."), n, unavailable };
}

function totalFields(report: RunReport): Fields {
  const { passed, failed, errored, skipped, unstarted, reused } = countsOf(report);
  const rare = { skipped: skipped || undefined, unstarted: unstarted || undefined, reused: reused || undefined };
  return {
    passed,
    failed,
    errored,
    ...rare,
    oldest_reused: oldestReusedAge(report),
    spent: money(spentIn(report)),
    duration: `${Math.round(report.durationMs / 1000)}s`,
  };
}

function money(amount: number | undefined): string | undefined {
  return amount?.toFixed(6).replace(/(\.\d\d\d*?)0*$/, "$1");
}

function record(profile: PlainProfile, kind: string, word: string, fields: Fields): string {
  if (profile === "ci") return `niceeval: ${word} ${pairs(fields)}`;
  return `NICEEVAL ${kind} ${word === kind ? "" : `${word} `}${pairs(fields)}`;
}

/** A value with a space or a quote is a JSON string, so no text can forge a field or a line. */
function pairs(fields: Fields): string {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      const text = line(String(value), key === "message" ? 2000 : 300);
      return `${key}=${/^[^\s"=\\]+$/.test(text) ? text : JSON.stringify(text)}`;
    })
    .join(" ");
}
