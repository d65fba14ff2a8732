import * as Effect from "effect/Effect";
import { copyData } from "../../core/data.ts";
import { Deadline } from "../../core/deadline.ts";
import type { Phase, PhaseTiming, StoredResult } from "../../core/result.ts";
import type { Waiter } from "../../models/waiting.ts";
import type { JudgeTerms } from "../../scoring/judge/consult.ts";
import { JudgeSession } from "../../scoring/judge/session.ts";
import type { AttemptRef } from "../events.ts";
import type { Experiment } from "../experiment.ts";
import type { PlannedAttempt } from "../plan/plan.ts";
import type { Pace } from "../schedule/pace.ts";
import type { RunServices } from "../services.ts";
import type { Failure } from "./failure.ts";
import { Journal } from "./journal.ts";
import { UserCode } from "./user-code.ts";

/** What an attempt's phases are given. They report through the journal, and return what they make. */
export interface Attempt {
  readonly planned: PlannedAttempt;
  readonly ref: AttemptRef;
  readonly services: RunServices;
  /** A copy, so that an eval that changes it affects no other attempt. */
  readonly flags: Experiment["flags"];
  readonly journal: Journal;
  readonly deadline: Deadline;
  readonly user: UserCode;
  readonly judge: JudgeSession;
  /** The judge's settings, which a simulated user uses too. */
  readonly terms: JudgeTerms;
  readonly pace: Pace;
  /** Reports that the attempt is waiting for a model service. */
  readonly waiter: Waiter;
  /** How often it was restarted, and what those tries cost. */
  readonly restarted: Pick<StoredResult, "restarts" | "restartCostUSD">;
}

export type Given = Omit<Attempt, "flags" | "journal" | "deadline" | "user" | "judge">;

export function beginAttempt(given: Given): Effect.Effect<Attempt> {
  const { planned, ref, services } = given;
  const { experiment, evaluation } = planned;
  return Effect.map(Deadline.make(experiment.timeoutOf(evaluation)), (deadline) => {
    const journal = new Journal(ref.locator, experiment.agent.coverage, services.emit);
    const user = new UserCode(ref.evalId, journal, services.notice);
    const judge = new JudgeSession({
      ...given.terms,
      warn: (code, message) => (journal.warn(code, message), given.terms.warn?.(code, message)),
    });
    return { flags: copyData(experiment.flags), journal, deadline, user, judge, ...given };
  });
}

/** A phase whose time counts against the attempt's timeout. Waiting in a queue does not. */
export function timedPhase<Value, Needs>(
  { journal, deadline }: Attempt,
  name: Phase,
  body: (parent: PhaseTiming) => Effect.Effect<Value, Failure, Needs>,
): Effect.Effect<Value, Failure, Needs> {
  return deadline.counting(journal.phase(name, body));
}

/** Interrupts `body` when the attempt is halted or the deadline passes. However it is interrupted, the user's code is told. */
export function untilCutShort<Value, Needs>(
  { journal, deadline: own, user }: Attempt,
  body: Effect.Effect<Value, Failure, Needs>,
  deadline = own,
): Effect.Effect<Value | undefined, never, Needs> {
  const expiry = Effect.flatMap(deadline.expiry, ({ stalled }) => journal.timeout(deadline.limitMs, stalled));
  const work = Effect.onInterrupt(body, () => user.abort);
  // Each records its failure at once, so that the first cause is listed before any error that the interruption causes.
  return Effect.raceAllFirst([user.halted, work, expiry].map((each) => journal.noteFailure<Value, Needs>(each)));
}
