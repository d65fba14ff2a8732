import { ExitCode } from "../../core/exit-codes.ts";
import { plural, printable } from "../../core/text.ts";
import { line } from "../../reporters/format.ts";
import { table } from "../../reporters/style.ts";
import type { RunOptions } from "../../runner/options.ts";
import { planRun } from "../../runner/plan/run.ts";
import type { Decision, PlannedAttempt } from "../../runner/plan/plan.ts";
import type { JobContext } from "./context.ts";
import { estimateLines } from "./estimates.ts";
import { noticesOn } from "./plan-notices.ts";

export async function dryJob(options: RunOptions, { project, outbox }: JobContext): Promise<ExitCode> {
  const whole = await planRun(project, options, outbox);
  const plan = whole.experiments.flatMap(({ attempts }) => attempts);
  outbox.print([
    ...table(plan.map(rowOf)),
    "",
    totalsOf(plan),
    ...estimateLines(whole),
    ...noticesOn(whole).map(({ message }) => printable(message)),
  ]);
  return ExitCode.holds;
}

function rowOf({ decision, experiment, evaluation, attempt }: PlannedAttempt): string[] {
  const locator = "stored" in decision ? ` (${decision.stored.locator})` : "";
  return [
    decision.action,
    line(experiment.id),
    `${line(evaluation.id)} #${attempt + 1}`,
    line(decision.reason + locator, 1000),
  ];
}

function totalsOf(plan: readonly PlannedAttempt[]): string {
  const count = (action: Decision["action"]): number =>
    plan.filter(({ decision }) => decision.action === action).length;
  const others = (["reuse", "regrade", "omit"] as const).flatMap((action) =>
    count(action) > 0 ? [`${count(action)} to ${action}`] : [],
  );
  return `${plural(plan.length, "attempt")}: ${[`${count("run")} to run`, ...others].join(", ")}. Nothing was started.`;
}
