import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { isOpenQuestion } from "../../scoring/judge/session.ts";
import { untilCutShort, type Attempt } from "./context.ts";
import type { Failure } from "./failure.ts";
import { setUpEval, teardownPhase } from "./hooks.ts";
import type { Grading } from "./journal.ts";
import { liveAgent } from "./live-agent.ts";
import { noteOutage } from "./outage.ts";
import { recordedAgent } from "./recorded-agent.ts";
import { noteSideServices, openWorkspace } from "./sandbox.ts";
import { askJudge, conclude, score } from "./score.ts";
import { finishTurns, runTest, type Stage } from "./test.ts";

/**
 * An attempt's whole life. Whatever fails is noted in its journal, so it always ends with a verdict unless it is
 * interrupted. Sandboxes and hooks are undone when its scope closes. It is saved before it waits for a judge or for
 * that teardown, so that a crash loses no paid work. The journal's `grading` is how it came out.
 */
export const runAttempt = Effect.fnUntraced(function* (
  attempt: Attempt,
  save: (grading: Grading) => void,
): Effect.fn.Return<void, never, Scope.Scope> {
  const stage = yield* untilCutShort(attempt, setUp(attempt));
  if (stage) yield* untilCutShort(attempt, runTest(attempt, stage));
  if (stage) yield* finishTurns(attempt, stage);
  if (stage?.workspace) yield* noteSideServices(attempt, stage.workspace.instance);

  const scored = yield* score(attempt);
  const hadOutage = yield* noteOutage(attempt);
  const trace = stage && (yield* stage.player.trace);
  if (scored.some(isOpenQuestion)) save(conclude(attempt, stage, scored, trace));

  const grading = conclude(attempt, stage, hadOutage ? scored : yield* askJudge(attempt, scored), trace);
  attempt.journal.note({ grading });
  if (stage?.workspace || stage?.player.hasTeardown()) save(grading);
}, Effect.scoped);

const setUp = Effect.fnUntraced(function* (attempt: Attempt): Effect.fn.Return<Stage, Failure, Scope.Scope> {
  const { experiment, decision } = attempt.planned;
  const workspace = experiment.sandbox && (yield* openWorkspace(attempt, experiment.sandbox));
  // Scopes close in reverse, and the eval's clean-up comes before the agent's.
  const teardown = yield* teardownPhase({ attempt, instance: workspace?.instance, side: "agent" }, "agent.teardown");
  if (workspace) yield* setUpEval(attempt, workspace.instance);
  const player = yield* decision.action === "replay"
    ? recordedAgent(attempt, decision.stored, workspace)
    : liveAgent(attempt, workspace, teardown);
  return { workspace, player };
});
