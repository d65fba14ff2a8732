import * as Effect from "effect/Effect";
import { sumKnown } from "../../core/usage.ts";
import { unowned } from "../../project/code-owner.ts";
import { dollars } from "../../reporters/format.ts";
import type { RunOptions } from "../../runner/options.ts";
import type { RunPlan } from "../../runner/plan/plan.ts";
import { estimate } from "../../runner/plan/estimate.ts";
import { preflightPlan } from "../../runner/plan/preflight.ts";
import { planRun } from "../../runner/plan/run.ts";
import { run } from "../../runner/run.ts";
import { mentionOrphans } from "../../runner/sandboxes/orphans.ts";
import type { Announcer } from "../../runner/services.ts";
import { withApp } from "./app.ts";
import { claimExperiments } from "./claim.ts";
import { Decline, type JobContext } from "./context.ts";
import { DependencyList } from "./dependencies.ts";
import { noticesOn, remarksOn, skippedSetups } from "./plan-notices.ts";

export async function runJob(options: RunOptions, context: JobContext): Promise<undefined> {
  const { project, outbox } = context;
  const release = await claimExperiments(options, context);
  try {
    const plan = await planRun(project, options, outbox);
    await withWatchReports(plan, context, outbox, async (announcer) => {
      for (const { level, code, message } of noticesOn(plan)) outbox.notice(level, code, message);
      outbox.emit({ type: "remarks", lines: remarksOn(plan) });
      await carryOut(plan, announcer, context);
    });
  } finally {
    release();
  }
}

/**
 * Does the work. In watch mode it also reports the files that the plan depends on, and declines a plan that is empty or
 * over `--watch-budget`.
 */
export async function withWatchReports(
  plan: RunPlan,
  { project, outbox, isWatched }: JobContext,
  announcer: Announcer,
  work: (announcer: Announcer) => Promise<void>,
): Promise<void> {
  if (!isWatched) return work(announcer);
  const dependencies = new DependencyList(project, plan);
  const report = (): void => outbox.emit({ type: "dependencies", dependencies: dependencies.list() });
  report();
  const { affected, askAboveUSD = Infinity } = plan.options;
  if (affected && plan.experiments.length === 0) throw new Decline("not-affected", "no selected eval is affected");
  const costUSD = sumKnown(plan.experiments.map((own) => estimate(own).costUSD)) ?? 0;
  if (costUSD > askAboveUSD)
    throw new Decline(
      "over-budget",
      `this is expected to cost ${dollars(costUSD)}, and --watch-budget is ${dollars(askAboveUSD)}`,
    );
  await work({ notice: announcer.notice, emit: (event) => (dependencies.hear(event), announcer.emit(event)) });
  report();
}

export async function carryOut(plan: RunPlan, announcer: Announcer, context: JobContext): Promise<void> {
  const { signal } = context;
  await preflightPlan(plan, announcer);
  signal.throwIfAborted();
  for (const { level, code, message } of skippedSetups(plan)) announcer.notice(level, code, message);
  void mentionOrphans(
    plan.experiments.flatMap(({ attempts }) => attempts),
    announcer,
  );
  await unowned(() =>
    withApp(plan, announcer, context, (app) => Effect.runPromise(run(plan, announcer, app), { signal })),
  );
}
