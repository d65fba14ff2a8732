import * as Effect from "effect/Effect";
import { Deadline } from "../../core/deadline.ts";
import type { AssertionResult } from "../../core/result.ts";
import type { TraceSpan } from "../../core/trace.ts";
import type { Unavailable } from "../../scoring/assertion.ts";
import { grade, resultOf } from "../../scoring/evaluate.ts";
import { isOpenQuestion } from "../../scoring/judge/session.ts";
import { decideVerdict, type Facts } from "../../scoring/verdict.ts";
import { untilCutShort, type Attempt } from "./context.ts";
import type { Grading, Journal } from "./journal.ts";
import { setbackOf } from "./restart.ts";
import type { Stage } from "./test.ts";

/** The time limit for scoring an attempt that was cut short. Otherwise scoring gets the whole timeout again. */
const LIMIT_AFTER_CUT_MS = 5000;

const UNFINISHED: Unavailable = { code: "test-unfinished", reason: "the test did not finish" };
const UNSCORED: Unavailable = { code: "scoring-unfinished", reason: "scoring did not finish" };

/** Lets the event loop run its microtasks, and all that was set for the end of this turn. */
export const nextLoopTurn: Effect.Effect<void> = Effect.callback((resume) => void setImmediate(resume, Effect.void));

/** Grades each check. A judged check gets only its question here, and `askJudge` gets the answer. */
export const score = Effect.fnUntraced(function* (attempt: Attempt) {
  const { journal, user, services } = attempt;
  const hasFinished = journal.failures.length === 0;
  const { recording } = journal;
  const checks = services.options.restore ? [] : [...recording.checks, ...recording.uncheckedFiles.values()];
  const results: (AssertionResult | undefined)[] = [];
  const gradeAll = (): Promise<unknown> =>
    Promise.all(
      checks.map((check, at) =>
        grade(check.isOverWholeAttempt && !hasFinished ? { ...check, evaluate: () => UNFINISHED } : check).then(
          (result) => (results[at] = result),
        ),
      ),
    );
  // Node reports an unhandled rejection only once the microtasks have run out.
  const grading = Effect.andThen(
    Effect.promise(() => user.enter("eval", gradeAll)),
    nextLoopTurn,
  );
  const deadline = yield* Deadline.make(attempt.deadline.limitMs);
  yield* journal.phase("scoring.evaluate", () =>
    user.signal.aborted
      ? journal.noteFailure(journal.within(LIMIT_AFTER_CUT_MS, grading))
      : deadline.counting(untilCutShort(attempt, grading, deadline)),
  );
  return checks.map((check, at) => results[at] ?? resultOf(check, UNSCORED));
});

/** Nothing more is spent on an attempt that was cut short, or that cannot pass since it read cut output. */
export function askJudge(attempt: Attempt, scored: AssertionResult[]): Effect.Effect<AssertionResult[]> {
  const { journal, judge, user } = attempt;
  // Before a restart, the gates of finished turns are still asked: a failed one must not get another chance.
  const isAsked = (each: AssertionResult): boolean =>
    isOpenQuestion(each) && (!user.signal.aborted || (each.severity === "gate" && setbackOf(attempt) !== undefined));
  if (cutOutputOf(journal) || !scored.some(isAsked)) return Effect.succeed(scored);
  return journal.phase("scoring.evaluate", () => judge.answer(scored, isAsked));
}

export function conclude(
  { journal, services }: Attempt,
  stage: Stage | undefined,
  assertions: AssertionResult[],
  trace: TraceSpan[] | undefined,
): Grading {
  const { recording, failures } = journal;
  const facts: Facts = {
    endings: failures.map(({ ending }) => ending),
    assertions,
    cutOutputOf: cutOutputOf(journal),
    lastTurnFailed: recording.turns.at(-1)?.status === "failed" && !recording.turns.at(-1)?.unfinished,
    skipped: recording.skipReason !== undefined,
    strict: services.options.strict,
  };
  const decided = decideVerdict(facts);
  if (decided.verdict === "passed" && assertions.length === 0)
    journal.warn("no-assertions", "the eval recorded no assertion, so it cannot fail");
  const doubt = stage?.player.doubt?.(decided.verdict);
  const decision = doubt ? decideVerdict({ endings: [doubt], assertions: [] }) : decided;
  return { assertions, trace, durationMs: journal.timeline.elapsedMs(), ...decision };
}

function cutOutputOf({ recording, findings }: Journal): Facts["cutOutputOf"] {
  if (recording.turns.some((turn) => turn.madeFromCutOutput)) return "agent";
  return findings.evalReadCutOutput ? "eval" : undefined;
}
