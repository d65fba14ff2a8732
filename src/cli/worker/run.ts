import * as Effect from "effect/Effect";
import { standingOf } from "../../core/result.ts";
import { plural } from "../../core/text.ts";
import { execute, type Execution } from "../../runner/execute.ts";
import type { RunOptions } from "../../runner/options.ts";
import { mentionOrphans } from "../../runner/orphans.ts";
import { planRun } from "../../runner/plan-run.ts";
import { preflightPlan } from "../../runner/preflight.ts";
import type { Announcer } from "../../runner/services.ts";
import type { JobContext } from "./context.ts";
import { tuneEngineSoon } from "./engine.ts";

export async function runJob(options: RunOptions, context: JobContext): Promise<undefined> {
  const execution = await planRun(context.project, options, context.outbox);
  for (const hint of replayHints(execution)) context.outbox.notice("info", "replay-hint", hint);
  if (options.keep) mentionReusedFailures(execution, context.outbox);
  await carryOut(execution, context.outbox, context.signal);
}

export async function carryOut(execution: Execution, announcer: Announcer, signal: AbortSignal): Promise<void> {
  const { plan, config, options } = execution;
  await preflightPlan(plan, { config, keep: options.keep !== undefined }, announcer);
  signal.throwIfAborted();
  void mentionOrphans(plan, announcer);
  tuneEngineSoon(plan.length);
  await Effect.runPromise(execute(execution, announcer), { signal });
}

export function replayHints({ experiments, plan }: Execution): string[] {
  const replayable = plan.filter(({ decision }) => decision.action === "run" && decision.replayable);
  return experiments.flatMap((experiment) => {
    const { length } = replayable.filter((planned) => planned.experiment === experiment);
    const hint = `only the eval changed for ${plural(length, "attempt")}. \`niceeval replay ${experiment.id}\` grades the recorded turns again, without paying for the agent`;
    return length > 0 ? [hint] : [];
  });
}

function mentionReusedFailures({ plan }: Execution, { notice }: Announcer): void {
  const { length } = plan.filter(
    ({ decision }) => decision.action === "reuse" && standingOf(decision.stored.result) === "fail",
  );
  const remedy = "`niceeval sandbox restore @locator` rebuilds one for free, and --force runs the agent again";
  if (length > 0) notice("info", "keep-hint", `no sandbox is kept for ${plural(length, "reused failure")}. ${remedy}`);
}
