import { translationOf } from "../../authoring/translation.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { plural, printable } from "../../core/text.ts";
import { line } from "../../reporters/format.ts";
import { table } from "../../reporters/style.ts";
import type { RunOptions } from "../../runner/options.ts";
import { planRun } from "../../runner/plan/run.ts";
import type { Decision, PlannedAttempt } from "../../runner/plan/plan.ts";
import { refusalOf } from "../../runner/plan/unsupported.ts";
import type { JobContext } from "./context.ts";
import { estimateLines } from "./estimates.ts";
import { noticesOn } from "./plan-notices.ts";

export async function dryJob(options: RunOptions, { project, outbox }: JobContext): Promise<ExitCode> {
  const whole = await planRun(project, options, outbox);
  const plan = whole.experiments.flatMap(({ attempts }) => attempts);
  const rows: Row[] = [];
  for (const planned of plan) rows.push(await rowOf(planned));
  outbox.print([
    ...table(rows),
    "",
    totalsOf(rows.map(([action]) => action)),
    ...estimateLines(whole),
    ...noticesOn(whole).map(({ message }) => printable(message)),
  ]);
  return ExitCode.holds;
}

type Action = Decision["action"] | "refuse" | "skip";

type Row = [action: Action, experiment: string, attempt: string, reason: string];

async function rowOf({ decision, experiment, evaluation, attempt }: PlannedAttempt): Promise<Row> {
  const names = [line(experiment.id), `${line(evaluation.id)} #${attempt + 1}`] as const;
  const refusal = decision.action === "run" ? await refusalOf(experiment, evaluation) : undefined;
  if (refusal) return [translationOf(evaluation.definition).skips ? "skip" : "refuse", ...names, line(refusal, 1000)];
  const locator = "stored" in decision ? ` (${decision.stored.locator})` : "";
  return [decision.action, ...names, line(decision.reason + locator, 1000)];
}

function totalsOf(actions: readonly Action[]): string {
  const count = (action: Action): number => actions.filter((each) => each === action).length;
  const others = (["reuse", "regrade", "omit", "skip", "refuse"] as const).flatMap((action) =>
    count(action) > 0 ? [`${count(action)} to ${action}`] : [],
  );
  const totals = `${plural(actions.length, "attempt")}: ${[`${count("run")} to run`, ...others].join(", ")}`;
  const refused = count("refuse") > 0 ? " A run that selects a refused eval does not start." : "";
  return `${totals}. Nothing was started.${refused}`;
}
