import * as Effect from "effect/Effect";
import type { StoredResult } from "../core/result.ts";
import { isOpenQuestion, type JudgeSession } from "../scoring/judge/session.ts";
import { decideVerdict, factsOf } from "../scoring/verdict.ts";
import { replayFields } from "./attempt/record.ts";
import type { AttemptRef } from "./events.ts";
import type { Decision, PlannedAttempt } from "./plan/plan.ts";
import type { Ending } from "./schedule/lane.ts";
import { stopIfLasting } from "./schedule/stopping.ts";
import type { RunServices } from "./services.ts";
import type { Sink } from "./store/sink.ts";

/** Sends the stored questions to the judge. Neither the agent nor the eval's code runs. */
export const regrade = Effect.fnUntraced(function* (
  { planned, ref, sink }: { planned: PlannedAttempt; ref: AttemptRef; sink: Sink },
  { stored, result: before }: Extract<Decision, { action: "regrade" }>,
  judge: JudgeSession,
  services: RunServices,
  report: (ending: Ending) => void,
) {
  const startedAt = new Date().toISOString();
  services.emit({ type: "attempt:phase", locator: ref.locator, phase: "scoring.evaluate" });
  const isSameJudge = before.inputs?.judge === planned.inputs.judge;
  const assertions = yield* judge.answer(before.assertions, isSameJudge ? isOpenQuestion : () => true);
  stopIfLasting({ planned }, services, { assertions });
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
