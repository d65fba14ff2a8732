import * as Effect from "effect/Effect";
import { countsInRate, type StoredResult } from "../core/result.ts";
import { sumKnown } from "../core/usage.ts";
import type { Waiter } from "../models/waiting.ts";
import { estimateCost } from "../o11y/cost.ts";
import type { JudgeTerms } from "../scoring/judge/consult.ts";
import { JudgeSession } from "../scoring/judge/session.ts";
import { runAttempt } from "./attempt/attempt.ts";
import { beginAttempt, type Attempt, type Given } from "./attempt/context.ts";
import { watchForLateAssertions } from "./attempt/late-assertions.ts";
import { recordOf, spendingOf } from "./attempt/record.ts";
import { mayRestart, setbackOf } from "./attempt/restart.ts";
import { nextLoopTurn } from "./attempt/score.ts";
import type { AttemptRef } from "./events.ts";
import type { PlannedAttempt } from "./plan/plan.ts";
import { regrade } from "./regrade.ts";
import type { Ending, Job as LaneJob } from "./schedule/lane.ts";
import { paceOf, stopIfLasting } from "./schedule/stopping.ts";
import type { RunServices } from "./services.ts";
import type { Sink } from "./store/sink.ts";

const MATERIAL_CUT = "the material was too long for the judge, which saw only part of it";

/** A planned attempt that needs a slot. */
export interface Job extends LaneJob {
  planned: PlannedAttempt;
  ref: AttemptRef;
  sink: Sink;
}

/**
 * Runs a job, stores its result and announces it. An attempt that has its verdict is stored even if the run is
 * interrupted.
 */
export const runJob = Effect.fnUntraced(function* (job: Job, services: RunServices, report: (ending: Ending) => void) {
  const { planned, ref } = job;
  const { experiment, evaluation, decision } = planned;
  const waiter = announceWaits(ref.locator, services);
  const terms: JudgeTerms = {
    config: evaluation.definition.judge ?? services.config.judge,
    timeoutMs: experiment.timeoutOf(evaluation),
    price: (model, usage) => estimateCost(model, usage, services.config.pricing),
    waiter,
    warn: (code) => services.notice("warning", code, `${ref.evalId}: ${MATERIAL_CUT}`),
  };
  services.emit({ type: "attempt:start", attempt: ref, timeoutMs: terms.timeoutMs });
  if (decision.action === "regrade") yield* regrade(job, decision, new JudgeSession(terms), services, report);
  else yield* runTries(job, { planned, ref, services, terms, waiter, pace: paceOf(job, services) }, report);
  yield* services.reportersIdle;
});

/** An attempt whose agent met a rate limit starts again from scratch, as its experiment's pace allows. */
function runTries(job: Job, given: Omit<Given, "restarted">, report: (ending: Ending) => void): Effect.Effect<void> {
  const { pace, waiter, services } = given;
  let restarted: Given["restarted"] = {};
  /** Unset while it waits to start again. */
  let current: Attempt | undefined;
  let givenUp: string | undefined;
  const tryOnce = Effect.gen(function* () {
    // Let `attempt:start` reach the supervisor before the user's code can block the event loop.
    yield* nextLoopTurn;
    const attempt = (current = yield* beginAttempt({ ...given, restarted }));
    yield* runAttempt(attempt, (grading) => {
      stopIfLasting(job, services, grading, attempt.journal.failures);
      if (!mayRestart(attempt)) job.sink.store(recordOf(attempt, grading));
    });
    return attempt;
  });
  const mayRepeat = (attempt: Attempt): boolean => {
    const costUSD = spendingOf(attempt);
    if (!mayRestart(attempt) || pace.stoppedBy !== undefined || !pace.charge(costUSD)) return false;
    const { restarts = 0, restartCostUSD } = restarted;
    [current, restarted] = [undefined, { restarts: restarts + 1, restartCostUSD: sumKnown([restartCostUSD, costUSD]) }];
    return true;
  };
  return Effect.ensuring(
    Effect.map(pace.pacer.run({ tryOnce, setbackOf, mayRepeat, waiter }), (paced) => void (givenUp = paced.givenUp)),
    Effect.sync(() => report(current ? finish(job, current, givenUp) : {})),
  );
}

function finish(job: Job, attempt: Attempt, givenUp: string | undefined): Ending {
  const { journal, services, ref, planned } = attempt;
  const { sink } = job;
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
  stopIfLasting(job, services, grading, journal.failures, givenUp);
  const fatal = declaredFatal(attempt, finished.result);
  if (fatal) services.notice("error", "experiment-stopped", `${ref.experimentId} stops here: ${fatal}`);
  if (costUSD === undefined) warnOfUnknownCost(planned, record.result, services);
  return { result: finished.result, costUSD, fatal: sink.isBroken ? "run" : fatal ? "experiment" : undefined };
}

/** The message of an error that stops the experiment. Attempts that are under way still finish. */
function declaredFatal({ journal, pace }: Attempt, { assertions }: StoredResult): string | undefined {
  if (pace.stoppedBy !== undefined) return undefined;
  const inScorer = assertions.flatMap((each) =>
    each.outcome === "unavailable" && each.code === "experiment-fatal" ? each.reason : [],
  );
  return journal.failures.find(({ fault }) => fault?.fatal)?.message ?? inScorer[0];
}

function announceWaits(locator: string, { emit, notice }: RunServices): Waiter {
  let waits = 0;
  return (reason, lostMs) => {
    waits++;
    emit({ type: "attempt:wait", locator, reason });
    if (lostMs > 0) notice("info", "waiting", `${reason}, so attempts wait for it, off their clocks`);
    return () => {
      if (--waits === 0) emit({ type: "attempt:wait", locator });
    };
  };
}

function warnOfUnknownCost(
  { experiment, decision }: PlannedAttempt,
  result: StoredResult,
  services: RunServices,
): void {
  const isSample = countsInRate(result);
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
