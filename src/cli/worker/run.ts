import * as Effect from "effect/Effect";
import { unowned } from "../../project/code-owner.ts";
import type { RunOptions } from "../../runner/options.ts";
import type { RunPlan } from "../../runner/plan/plan.ts";
import { preflightPlan } from "../../runner/plan/preflight.ts";
import { planRun } from "../../runner/plan/run.ts";
import { run } from "../../runner/run.ts";
import { mentionOrphans } from "../../runner/sandboxes/orphans.ts";
import type { Announcer } from "../../runner/services.ts";
import type { JobContext } from "./context.ts";
import { noticesOn } from "./plan-notices.ts";

export async function runJob(options: RunOptions, { project, outbox, signal }: JobContext): Promise<undefined> {
  const plan = await planRun(project, options, outbox);
  for (const { level, code, message } of noticesOn(plan)) outbox.notice(level, code, message);
  await carryOut(plan, outbox, signal);
}

export async function carryOut(plan: RunPlan, announcer: Announcer, signal: AbortSignal): Promise<void> {
  await preflightPlan(plan, announcer);
  signal.throwIfAborted();
  void mentionOrphans(
    plan.experiments.flatMap(({ attempts }) => attempts),
    announcer,
  );
  await unowned(() => Effect.runPromise(run(plan, announcer), { signal }));
}
