import * as Effect from "effect/Effect";
import { standingOf, type StoredResult } from "../core/result.ts";
import { estimateCost } from "../o11y/cost.ts";
import { isOpenQuestion, JudgeSession } from "../scoring/judge/session.ts";
import { decideVerdict, factsOf } from "../scoring/verdict.ts";
import { runAttempt } from "./attempt/attempt.ts";
import { beginAttempt, type Attempt } from "./attempt/context.ts";
import { watchForLateAssertions } from "./attempt/late-assertions.ts";
import { recordOf, replayFields, spendingOf } from "./attempt/record.ts";
import { nextLoopTurn } from "./attempt/score.ts";
import type { AttemptRef } from "./events.ts";
import type { Decision, PlannedAttempt } from "./plan/plan.ts";
import type { Ending, Job as LaneJob } from "./schedule/lane.ts";
import type { RunServices } from "./services.ts";
import type { Sink } from "./store/sink.ts";

/** A planned attempt that needs a slot. */
export interface Job extends LaneJob {
  planned: PlannedAttempt;
  ref: AttemptRef;
  sink: Sink;
}

/** Carries a job out, stores its result and announces it. Once there is a verdict, no interruption keeps it from that. */
export const runJob = Effect.fnUntraced(function* (job: Job, services: RunServices, report: (ending: Ending) => void) {
  const { planned, ref, sink } = job;
  const { experiment, evaluation, decision } = planned;
  const timeoutMs = experiment.timeoutOf(evaluation);
  const judge = new JudgeSession({
    config: evaluation.definition.judge ?? services.config.judge,
    timeoutMs,
    price: (model, usage) => estimateCost(model, usage, services.config.pricing),
  });
  services.emit({ type: "attempt:start", attempt: ref, timeoutMs });
  // Events go out at the end of this turn of the event loop, and this one must before the user's code can block it.
  yield* nextLoopTurn;
  if (decision.action === "regrade") yield* regrade(job, decision, judge, services, report);
  else {
    const attempt = yield* beginAttempt({ planned, ref, services, judge });
    const life = runAttempt(attempt, (grading) => sink.store(recordOf(attempt, grading)));
    yield* Effect.ensuring(
      life,
      Effect.sync(() => report(finish(attempt, sink))),
    );
  }
  yield* services.reportersIdle;
});

function finish(attempt: Attempt, sink: Sink): Ending {
  const { journal, services, ref, planned } = attempt;
  const costUSD = spendingOf(attempt);
  const { grading } = journal.findings;
  if (!grading) return { costUSD };
  journal.timeline.endAll();
  const record = recordOf(attempt, grading);
  const finished = sink.store(record);
  services.emit({ type: "attempt:end", locator: ref.locator, ...finished }, record.evidence);
  watchForLateAssertions(attempt, record, (retracted) =>
    services.emit({ type: "attempt:retract", locator: ref.locator, ...sink.store(retracted) }),
  );
  const fatal = fatalCauseOf(attempt, finished.result);
  if (fatal) services.notice("error", "experiment-stopped", `${ref.experimentId} stops here: ${fatal}`);
  if (costUSD === undefined) warnOfUnknownCost(planned, record.result, services);
  return { result: finished.result, costUSD, fatal: sink.isBroken ? "run" : fatal ? "experiment" : undefined };
}

/** Sends the stored questions to the judge. Neither the agent nor the eval's code runs. */
const regrade = Effect.fnUntraced(function* (
  { planned, ref, sink }: Job,
  { stored, result: before }: Extract<Decision, { action: "regrade" }>,
  judge: JudgeSession,
  services: RunServices,
  report: (ending: Ending) => void,
) {
  const startedAt = new Date().toISOString();
  services.emit({ type: "attempt:phase", locator: ref.locator, phase: "scoring.evaluate" });
  const isSameJudge = before.inputs?.judge === planned.inputs.judge;
  const assertions = yield* judge.answer(before.assertions, isSameJudge ? isOpenQuestion : () => true);
  const { verdict, error, laterError } = decideVerdict({
    ...factsOf(before),
    assertions,
    strict: services.options.strict,
  });
  const result: StoredResult = {
    ...before,
    ...replayFields({ result: before, locator: stored.locator }),
    verdict,
    error,
    laterError,
    assertions,
    locator: ref.locator,
    startedAt,
    durationMs: Date.now() - Date.parse(startedAt),
    judgeCostUSD: judge.costUSD,
    inputs: before.inputs && { ...before.inputs, judge: planned.inputs.judge },
  };
  const store = async (): Promise<void> => {
    const finished = sink.storeCopy(result, await stored.files());
    services.emit({ type: "attempt:end", locator: ref.locator, ...finished }, await stored.evidence());
    report({ result: finished.result, costUSD: judge.costUSD, fatal: sink.isBroken ? "run" : undefined });
  };
  yield* Effect.uninterruptible(Effect.promise(store));
});

function fatalCauseOf({ journal }: Attempt, { assertions }: StoredResult): string | undefined {
  const inScorer = assertions.flatMap((each) =>
    each.outcome === "unavailable" && each.code === "experiment-fatal" ? each.reason : [],
  );
  return journal.failures.find(({ fault }) => fault?.fatal)?.message ?? inScorer[0];
}

function warnOfUnknownCost(
  { experiment, decision }: PlannedAttempt,
  result: StoredResult,
  services: RunServices,
): void {
  const isSample = ["pass", "fail"].includes(standingOf(result));
  if (experiment.budget === undefined || decision.action === "replay" || !isSample) return;
  const cause = result.usage
    ? `the model ${experiment.model ?? "(none is named)"} has no known price`
    : "its agent reports no usage";
  const remedy = "Have the agent report `usage.costUSD`, or name a `model` and add it to `pricing` in the config.";
  services.notice(
    "warning",
    "budget-unenforceable",
    `the budget of ${experiment.id} cannot be kept: ${cause}. ${remedy}`,
  );
}
