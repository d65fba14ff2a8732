import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Result from "effect/Result";
import type * as Scope from "effect/Scope";
import type { TraceSpan } from "../../core/trace.ts";
import type { Instance } from "../../sandbox/provider.ts";
import { gradeAll, type Graded } from "../../scoring/evaluate.ts";
import { isPending, type Soon } from "../../scoring/soon.ts";
import { decideVerdict } from "../../scoring/verdict.ts";
import { afterwards, endOfTurn } from "../effects.ts";
import type { AttemptTelemetry } from "../telemetry.ts";
import { driveEval } from "./drive-eval.ts";
import { failure, type Failure } from "./failure.ts";
import { CLEANUP_LIMIT_MS, teardownPhase, type Teardown } from "./hooks.ts";
import { keepOrStop } from "./keep.ts";
import { LiveAgent } from "./live-agent.ts";
import { openWorkspace, setUpEval } from "./open-workspace.ts";
import type { Grading } from "./record.ts";
import { RecordedAgent } from "./recorded-agent.ts";
import type { Attempt } from "./state.ts";
import type { Workspace } from "./workspace.ts";

/** For scoring what an attempt had recorded when it was cut short. */
const SALVAGE_LIMIT_MS = 5000;

/** What has been set up so far. It is still there to look at when the work fails half way. */
interface Stage {
  workspace?: Workspace;
  player?: LiveAgent | RecordedAgent;
  agentTeardown?: Teardown;
  grading?: Grading;
}

export interface Conclusion {
  /** Absent when the attempt was abandoned. */
  grading?: Grading;
  fatal?: string;
}

const JUDGE_INTERRUPTED: Omit<Grading, "durationMs"> = {
  verdict: "errored",
  assertions: [],
  error: {
    code: "interrupted",
    blame: "judge",
    phase: "scoring.evaluate",
    message: "the run was interrupted while the judge was at work",
  },
};

const UNWANTED = failure({ code: "early-exit", message: "another attempt has passed", phase: "eval.run" });

/**
 * Takes an attempt through its phases. `saveEarly` is called before a teardown that may take time, so that the verdict
 * can be stored first. Call it in an uninterruptible region: it lets interruption in only until the attempt is graded.
 */
export const runAttempt = Effect.fnUntraced(function* (
  attempt: Attempt,
  unwanted: Effect.Effect<void> | undefined,
  saveEarly: (grading: Grading) => void,
): Effect.fn.Return<Conclusion, never, Scope.Scope> {
  const stage: Stage = {};
  if (unwanted) {
    const haltThen = Effect.map(unwanted, () => attempt.halt(UNWANTED));
    yield* Effect.forkScoped(haltThen, { startImmediately: true });
  }

  const worked = yield* Effect.result(untilStopped(attempt, work(attempt, stage)));
  const problem = Result.isFailure(worked) ? worked.failure : undefined;
  const isCutShort = problem !== undefined && !isThrownByTest(problem, attempt);
  if (isCutShort) attempt.abort();
  yield* attempt.priceTurns();
  if (problem === UNWANTED) return {};

  const diffProblem = stage.workspace && (yield* finishDiff(attempt, stage.workspace));
  // The agent has been paid for, so the next run need only ask the judge again.
  const saveForJudge = (): void => {
    if (attempt.judge && !problem) saveEarly({ ...JUDGE_INTERRUPTED, durationMs: attempt.timeline.elapsedMs() });
  };
  const scored = yield* isCutShort ? salvage(attempt) : score(attempt, saveForJudge);
  if (Result.isFailure(scored)) attempt.abort();
  if (Result.isFailure(scored) && scored.failure === UNWANTED) return {};
  attempt.markGraded();

  const cause = rootCause(stage, problem, diffProblem) ?? (Result.isFailure(scored) ? scored.failure : undefined);
  const graded = Result.isSuccess(scored) ? scored.success : [];
  const telemetry = stage.player instanceof LiveAgent ? stage.player.telemetry : undefined;
  const trace = telemetry && (yield* collectTrace(attempt, telemetry));
  stage.grading = { ...conclude(attempt, stage, graded, cause), trace, durationMs: attempt.timeline.elapsedMs() };
  if (attempt.sandbox || stage.agentTeardown?.isEmpty === false) saveEarly(stage.grading);
  const fatal = cause?.fatal ? cause.message : graded.find(({ gap }) => gap?.fatal)?.gap?.reason;
  return { grading: stage.grading, fatal };
}, Effect.scoped);

/** Until the attempt is halted, or the run interrupted. */
function untilStopped<Value, Needs>(
  attempt: Attempt,
  body: Effect.Effect<Value, Failure, Needs>,
  onInterrupt?: () => void,
): Effect.Effect<Value, Failure, Needs> {
  return afterwards(Effect.interruptible(attempt.untilHalted(body)), (exit) => {
    if (!Exit.hasInterrupts(exit)) return;
    attempt.abort();
    onInterrupt?.();
  });
}

/** From `sandbox.queue` to the end of `eval.run`. */
const work = Effect.fnUntraced(function* (
  attempt: Attempt,
  stage: Stage,
): Effect.fn.Return<void, Failure, Scope.Scope> {
  const { experiment, decision } = attempt.planned;
  const release = (instance: Instance, destroy: Effect.Effect<void>): Effect.Effect<void> =>
    keepOrStop(attempt, instance, stage.grading?.verdict, destroy);
  const workspace = experiment.sandbox && (yield* openWorkspace(attempt, experiment.sandbox, release));
  stage.workspace = workspace;

  // Scopes close in reverse, and the eval's clean-up comes before the agent's.
  const agentTeardown = yield* teardownPhase(
    { attempt, instance: workspace?.instance, side: "agent" },
    "agent.teardown",
  );
  stage.agentTeardown = agentTeardown;
  if (workspace) yield* setUpEval(attempt, workspace.instance);
  const player =
    decision.action === "replay"
      ? new RecordedAgent(attempt, decision.stored, workspace)
      : new LiveAgent(attempt, workspace, agentTeardown);
  stage.player = player;
  yield* player.setUp();

  yield* attempt.timedPhase("eval.run", (parent) => driveEval({ attempt, workspace, player, parent }));
});

/** The test threw an error of its own. Its sandbox and its judges are still there for scoring. */
function isThrownByTest({ error }: Failure, attempt: Attempt): boolean {
  return error.phase === "eval.run" && error.code !== "timeout" && !attempt.haltedFor;
}

/** A timeout is the agent's only if its sandbox and its model service were there for it. */
function rootCause({ player }: Stage, problem?: Failure, diffProblem?: Failure): Failure | undefined {
  if (problem?.error.code !== "timeout") return problem ?? diffProblem;
  const outage = player instanceof LiveAgent ? player.outage : undefined;
  return outage ?? (diffProblem?.error.code === "sandbox-lost" ? diffProblem : problem);
}

function finishDiff(attempt: Attempt, workspace: Workspace): Effect.Effect<Failure | undefined> {
  const diff = attempt.phase("workspace.diff", () => attempt.within(CLEANUP_LIMIT_MS, workspace.endOpenTurns()));
  return Effect.match(Effect.interruptible(diff), { onSuccess: () => undefined, onFailure: (problem) => problem });
}

/** Scoring has the whole timeout once more. It needs neither a timer nor a fiber unless some check takes time. */
function score(attempt: Attempt, onInterrupt: () => void): Effect.Effect<Result.Result<Graded[], Failure>> {
  if (attempt.haltedFor) return Effect.succeed(Result.fail(attempt.haltedFor));
  const scoring = attempt.phase("scoring.evaluate", () => {
    const graded = startGrading(attempt);
    const unlessHalted = (all: Graded[]): Effect.Effect<Graded[], Failure> =>
      // Node reports a stray rejection only once the microtasks have run out.
      Effect.flatMap(endOfTurn, () => (attempt.haltedFor ? Effect.fail(attempt.haltedFor) : Effect.succeed(all)));
    if (!isPending(graded)) return unlessHalted(graded);
    const waiting = attempt.within(
      attempt.timeoutMs,
      attempt.await(async () => graded),
    );
    return Effect.flatMap(untilStopped(attempt, waiting, onInterrupt), unlessHalted);
  });
  return Effect.result(scoring);
}

function salvage(attempt: Attempt): Effect.Effect<Result.Result<Graded[], Failure>> {
  const grading = attempt.await(async () => startGrading(attempt));
  const scoring = attempt.phase("scoring.evaluate", () => attempt.within(SALVAGE_LIMIT_MS, grading));
  return Effect.result(Effect.interruptible(scoring));
}

function startGrading(attempt: Attempt): Soon<Graded[]> {
  return attempt.enter("eval", () => gradeAll(attempt.services.options.restore ? [] : attempt.recording.checks));
}

function collectTrace(attempt: Attempt, telemetry: AttemptTelemetry): Effect.Effect<TraceSpan[] | undefined> {
  const collect = Effect.interruptible(attempt.call("agent", () => telemetry.collect()));
  return attempt
    .phase("telemetry.collect", () => attempt.within(CLEANUP_LIMIT_MS, collect))
    .pipe(
      Effect.catch(({ message }) =>
        Effect.as(
          Effect.sync(() => attempt.warn("trace-lost", message)),
          undefined,
        ),
      ),
    );
}

function conclude(attempt: Attempt, { player }: Stage, graded: Graded[], cause?: Failure): Omit<Grading, "durationMs"> {
  const skipped = attempt.recording.skipReason !== undefined;
  const strict = attempt.services.options.strict ?? false;
  const decided = decideVerdict({ error: cause?.error, graded, skipped, strict });
  const assertions = graded.map(({ result }) => result);
  if (decided.verdict === "passed" && assertions.length === 0) {
    attempt.warn("no-assertions", "the eval recorded no assertion, so it cannot fail");
  }
  const doubt =
    player instanceof RecordedAgent && !attempt.services.options.restore ? player.doubt(decided.verdict) : undefined;
  const { verdict, error } = doubt ? ({ verdict: "errored", error: doubt } as const) : decided;
  return { verdict, error, assertions };
}
