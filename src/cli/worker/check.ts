import { groupBy } from "../../core/collections.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { plural } from "../../core/text.ts";
import { explain } from "../../reporters/failure.ts";
import { indent, line } from "../../reporters/format.ts";
import { plain } from "../../reporters/style.ts";
import { findingsOf, type Finding } from "../../runner/report/check-findings.ts";
import { noteFinished, type FinishedAttempt } from "../../runner/events.ts";
import type { RunOptions } from "../../runner/options.ts";
import { planCheck, Trial } from "../../runner/plan/check.ts";
import type { RunPlan } from "../../runner/plan/plan.ts";
import type { Announcer } from "../../runner/services.ts";
import type { JobContext } from "./context.ts";
import { carryOut } from "./run.ts";

const MARKS = { broken: "✗", unknown: "?", warning: "!", sound: "✓" };

export async function checkJob(options: RunOptions, context: JobContext): Promise<ExitCode> {
  const { project, outbox } = context;
  const check = await planCheck(project, options, outbox);
  const finished = await finishedAttemptsOf(check, context);

  const byEval = groupBy(finished, ({ result }) => result.id);
  const levels = check.evals.map(({ id, definition }) => {
    const trial = (name: string): FinishedAttempt[] =>
      byEval.get(id)?.filter(({ result }) => result.experimentId === name) ?? [];
    const findings = findingsOf({
      solution: definition.solution && trial(Trial.solution),
      nothing: trial(Trial.nothing),
    });
    const level =
      (["broken", "unknown", "warning"] as const).find((each) => findings.some((finding) => finding.level === each)) ??
      "sound";
    outbox.print([`${MARKS[level]} ${line(id)}`, ...indent(findings.flatMap(linesOf), 4)]);
    return level;
  });
  const counts = groupBy(levels, (level) => level);
  const words = { sound: "sound", warning: "with a warning", broken: "broken", unknown: "not checked" };
  const parts = Object.entries(words).flatMap(([level, word]) => {
    const { length } = levels.filter((each) => each === level);
    return length > 0 ? [`${length} ${word}`] : [];
  });
  outbox.print(["", `${plural(levels.length, "eval")}: ${parts.join(", ")}.`]);
  return counts.has("broken") ? ExitCode.fails : counts.has("unknown") ? ExitCode.noAnswer : ExitCode.holds;
}

/** Carries out the plan, and resolves to its attempts. */
export async function finishedAttemptsOf(plan: RunPlan, context: JobContext): Promise<FinishedAttempt[]> {
  const { outbox } = context;
  const finished: FinishedAttempt[] = [];
  const announcer: Announcer = {
    notice: outbox.notice,
    emit(event) {
      outbox.emit(event);
      noteFinished(finished, event);
    },
  };
  await carryOut(plan, announcer, context);
  return finished;
}

function linesOf({ message, attempt }: Finding): string[] {
  const detail = { maxLines: 12, maxAssertions: 3, sourceLines: attempt?.sourceLines };
  return [line(message, 1000), ...indent(attempt ? explain(attempt.result, plain, detail) : [])];
}
