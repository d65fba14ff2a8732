import { plural } from "../core/text.ts";
import { tokensOf } from "../core/usage.ts";
import type { OfGroup } from "../results/groups.ts";
import { type MetricSummary, summarizeMetrics } from "../results/metrics.ts";
import { type Tally, tally } from "../results/tally.ts";
import type { RunReport } from "../runner/report/report.ts";
import { dollars, line, listed, percent, quantity } from "./format.ts";
import { type Style, table } from "./style.ts";

export interface ExperimentNumbers extends Tally {
  id: string;
  agent: string;
  model?: string;
  metrics: Record<string, MetricSummary>;
}

export function experimentsOf({ experiments, sides }: RunReport): ExperimentNumbers[] {
  return experiments.map(({ id, agent, model }, at) => ({
    id,
    agent,
    model,
    ...tally(sides[at]?.results ?? [], sides[at]),
    metrics: summarizeMetrics(sides[at] ?? { results: [] }),
  }));
}

export function rateText({ passRate, interval, ungraded, restarts }: OfGroup<Tally>): string {
  if (passRate === undefined || !interval) return `no rate${ungradedText({ ungraded: 0, restarts })}`;
  return `${percent(passRate)} (${interval.map(percent).join(" to ")})${ungradedText({ ungraded, restarts })}`;
}

/** It goes beside every rate. */
export function ungradedText({ ungraded, restarts }: Pick<Tally, "ungraded" | "restarts">): string {
  return (ungraded > 0 ? `, ${ungraded} ungraded` : "") + (restarts ? `, ${plural(restarts, "restart")}` : "");
}

/** What a gate rests on. */
export function basisText({ attempts, reused, missing, outOfDate }: Tally): string {
  return `${attempts - reused} new, ${reused} reused, ${missing} missing, ${outOfDate} out of date`;
}

export function savingsText({ attempts, missing, notNeeded = 0, savedUSD }: Tally): string {
  const money = savedUSD === undefined ? ", whose cost is unknown" : ` and about ${dollars(savedUSD)}`;
  return `stopped when sure, which saved ${notNeeded} of ${plural(attempts + missing + notNeeded, "attempt")}${money}`;
}

export function errorsText({ errored, errors }: OfGroup<Tally>): string {
  const blames = Object.entries(errors);
  const parts = blames.map(([blame, count]) => line(blames.length > 1 ? `${count} ${blame}` : blame));
  return errored === 0 ? "0" : `${errored} (${parts.join(", ")})`;
}

/** `~` marks an estimate, and `≥` a sum that lacks some attempts. */
export function costText({ costUSD, costIsEstimate, unpriced }: OfGroup<Tally>): string {
  return costUSD === undefined ? "" : `${unpriced ? "≥" : ""}${costIsEstimate ? "~" : ""}${dollars(costUSD)}`;
}

export const NUMBER_HEADINGS = [
  "Experiment",
  "Pass rate (95% interval)",
  "Passed",
  "Failed",
  "Errored",
  "Skipped",
  "Missing",
  "Cost",
  "Per pass",
  "Tokens",
];

/** The cells after the experiment's name. Those that say nothing are empty. */
export function numberCells(numbers: OfGroup<Tally>): string[] {
  const { passed, failed, skipped, missing, costPerPassUSD, costIsEstimate } = numbers;
  const perPass = costPerPassUSD === undefined ? "" : `${costIsEstimate ? "~" : ""}${dollars(costPerPassUSD)}`;
  const tokens = tokensOf(numbers);
  const counts = [String(passed), String(failed), errorsText(numbers), String(skipped || ""), String(missing || "")];
  return [rateText(numbers), ...counts, costText(numbers), perPass, tokens ? quantity(tokens) : ""];
}

/** What the table has no room for, as sentences. */
export function numberNotes(numbers: Tally): string[] {
  const { repeats, flaky, noRate, evals, unpriced } = numbers;
  const notes: string[] = [];
  if (noRate === "retry")
    notes.push("these are retries: they are stored, but no rate counts them and no run reuses them");
  if (noRate === "early-exit") {
    notes.push(
      `${numbers.evalsWithPass} of ${plural(evals, "eval")} passed at least once; no rate, since early exit stops at the first pass and would inflate it`,
    );
  }
  if (repeats) {
    const over =
      repeats.evals < evals ? ` over the ${plural(repeats.evals, "eval")} with ${repeats.k} graded attempts` : "";
    notes.push(
      `pass@${repeats.k} ${percent(repeats.passAtK)}, pass^${repeats.k} ${percent(repeats.passPowerK)}${over}`,
    );
  }
  if (flaky.length > 0) notes.push(`flaky: ${listed(flaky)}`);
  if (numbers.softFailures > 0) notes.push(`${plural(numbers.softFailures, "soft assertion")} fell short`);
  const uncounted = numbers.errored - (numbers.errors.agent ?? 0);
  if (uncounted > 0 && !noRate)
    notes.push(`the rate leaves out ${plural(uncounted, "error")} that the agent did not cause`);
  if (numbers.reused + numbers.missing > 0) notes.push(`attempts: ${basisText(numbers)}`);
  if (numbers.notNeeded) notes.push(savingsText(numbers));
  if (numbers.evalsNotRun > 0) {
    const verb = numbers.evalsNotRun === 1 ? "has" : "have";
    notes.push(
      `${numbers.evalsNotRun} of ${plural(evals + numbers.evalsNotRun, "eval")} ${verb} no result, since no run has selected them`,
    );
  }
  if (numbers.userCostUSD) notes.push(`of the cost, ${dollars(numbers.userCostUSD)} is the simulated user's`);
  if (unpriced) notes.push(`the cost leaves out ${plural(unpriced, "attempt")} with no known price`);
  return notes;
}

export function numbersTable(experiments: readonly (Tally & { id: string })[], style: Style): string[] {
  const rows = experiments.map((numbers) => [style.bold(line(numbers.id)), ...numberCells(numbers)]);
  const [heading = "", ...lines] = table(rows, NUMBER_HEADINGS);
  const withNotes = experiments.flatMap((numbers, at) => [
    lines[at] ?? "",
    ...numberNotes(numbers).map((note) => style.dim(`  ${note}`)),
  ]);
  return rows.length > 0 ? [style.dim(heading), ...withNotes] : [];
}
