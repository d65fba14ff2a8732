import { AsyncLocalStorage } from "node:async_hooks";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import type * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import type { TestContext } from "../../authoring/context-types.ts";
import { createContext, needsSandbox } from "../../authoring/context.ts";
import type { EvalHost, Machines, TurnRequest } from "../../authoring/host.ts";
import { TestEnded, type Recording } from "../../authoring/recording.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Check } from "../../scoring/assertion.ts";
import { cutGapIn } from "../../scoring/cut-output.ts";
import { createAttemptJudge } from "../../scoring/judge/index.ts";
import { Bridge } from "./bridge.ts";
import { afterwards } from "../effects.ts";
import type { Failure } from "./failure.ts";
import { viewOf } from "./hooks.ts";
import { orderFor } from "./open-workspace.ts";
import type { Player } from "./player.ts";
import { provision } from "./provision.ts";
import type { Attempt, TimingParent } from "./state.ts";
import { openCopy, protectedPaths } from "./verify.ts";
import type { Workspace } from "./workspace.ts";

interface Stage {
  attempt: Attempt;
  workspace: Workspace | undefined;
  player: Player;
  parent: TimingParent;
}

/** The `eval.run` phase. Turns and copies that are still going when it ends are interrupted. */
export function driveEval(stage: Stage): Effect.Effect<void, Failure> {
  const { attempt } = stage;
  const bridge = new Bridge(attempt);
  const t = createContext(hostFor(stage, bridge));
  const test = attempt.call("eval", () => runTest(attempt, t));
  return Effect.onExitPrimitive(test, () => bridge.close());
}

async function runTest({ planned, recording }: Attempt, t: TestContext): Promise<void> {
  try {
    await planned.evaluation.definition.test(t);
  } catch (error) {
    if (!(error instanceof TestEnded)) throw error;
  }
  if (!recording.isSettled) await recording.settled();
}

function hostFor(stage: Stage, bridge: Bridge): EvalHost {
  const { attempt, workspace, parent } = stage;
  const { recording, feedback } = attempt;
  const { model, flags, definition } = attempt.planned.experiment;
  const sandbox = workspace && viewForEval(attempt, workspace.forEval, parent);
  // Changes could not be told apart if two turns shared the workspace.
  const oneAtATime = workspace && Semaphore.makeUnsafe(1);
  const judge = (): NonNullable<Attempt["judge"]> => (attempt.judge ??= judgeFor(attempt, sandbox));
  return {
    recording,
    feedback,
    cancellation: attempt,
    model,
    flags,
    sandbox,
    reasoningEffort: definition.reasoningEffort,
    play: (request) =>
      bridge.run(oneAtATime ? oneAtATime.withPermit(playTurn(stage, request)) : playTurn(stage, request)),
    judge: (material) => judge().on(material, (check) => recording.record(unlessCut(check, recording))),
    ask: async (question) => cutGapIn(recording.turns) ?? judge().ask(question),
    remainingMs: () => remainingMs(attempt),
    machines: () => machinesFor(stage, bridge),
    verify: (grade, options) => verify(stage, bridge, grade, options?.protect ?? []),
  };
}

function viewForEval(attempt: Attempt, instance: Instance, parent: TimingParent, signal = attempt.signal): Sandbox {
  return viewOf({ attempt, instance, parent, side: "eval" }, signal);
}

/** For a judge's check. Its `on` is fixed by now, but the conversation may go on. */
function unlessCut(check: Check, recording: Recording): Check {
  const { cutGap } = recording;
  return { ...check, evaluate: () => cutGap ?? cutGapIn(recording.turns) ?? check.evaluate() };
}

/** Waiting for a sandbox, or for its snapshot, does not count. */
function remainingMs({ timeline, timeoutMs }: Attempt): number {
  const waits = timeline.phases.filter(({ name }) => name === "sandbox.queue" || name === "sandbox.prepare");
  return waits.reduce((sum, { durationMs }) => sum + durationMs, timeoutMs - timeline.elapsedMs());
}

function machinesFor(stage: Stage, bridge: Bridge): Machines | undefined {
  const { attempt, workspace, parent } = stage;
  const choice = attempt.planned.experiment.sandbox;
  if (!workspace || !choice) return undefined;
  return {
    own: workspace.instance,
    viewOf: (instance) => viewForEval(attempt, instance, parent),
    open: (environment, use) =>
      inAnother(stage, bridge, () => provision({ ...orderFor(attempt, choice), environment }), use),
  };
}

function judgeFor(attempt: Attempt, sandbox: Sandbox | undefined): NonNullable<Attempt["judge"]> {
  return createAttemptJudge({
    config: attempt.planned.evaluation.definition.judge ?? attempt.services.config.judge,
    signal: attempt.signal,
    price: (model, usage) => attempt.priceOf(usage, model),
    readFile: sandbox && (async (path) => ((await sandbox.fileExists(path)) ? sandbox.readFile(path) : undefined)),
  });
}

function playTurn(stage: Stage, request: TurnRequest): Effect.Effect<void, Failure> {
  const { workspace, player } = stage;
  if (!workspace && !player.review) return answer(stage, request);
  return Effect.gen(function* () {
    if (workspace) yield* workspace.beginTurn(request.turn);
    yield* answer(stage, request);
    if (workspace) yield* workspace.endTurn(request.turn);
    if (player.review) yield* player.review(request);
  });
}

function answer({ attempt, player, parent }: Stage, request: TurnRequest): Effect.Effect<void, Failure> {
  const { turn, sessionIndex, turnIndex } = request;
  return Effect.suspend(() => {
    const span = attempt.timeline.child(parent, { kind: "turn", label: turn.label, sessionIndex, turnIndex });
    return afterwards(player.answer(request, span), (exit) =>
      span.end(Exit.isFailure(exit) || turn.status === "failed"),
    );
  });
}

async function verify<Value>(
  stage: Stage,
  bridge: Bridge,
  grade: (sandbox: Sandbox) => Value | Promise<Value>,
  protect: unknown,
): Promise<Value> {
  const { attempt, workspace } = stage;
  const choice = attempt.planned.experiment.sandbox;
  if (!workspace || !choice) throw needsSandbox("t.verify");
  const paths = protectedPaths(protect, workspace.instance.workdir);
  return inAnother(
    stage,
    bridge,
    (parent) => openCopy({ attempt, parent }, choice, workspace, paths),
    async (instance, parent, signal) => grade(viewForEval(attempt, workspace.copyForEval(instance), parent, signal)),
  );
}

/** Runs the eval's code with a sandbox that ends with it. What `use` throws is for the eval to catch. */
async function inAnother<Value>(
  { attempt, parent }: Stage,
  bridge: Bridge,
  open: (parent: TimingParent) => Effect.Effect<Instance, Failure, Scope.Scope>,
  use: (instance: Instance, parent: TimingParent, signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const asTheEval = AsyncLocalStorage.snapshot();
  const span = attempt.timeline.child(parent, { kind: "operation", label: "verify" });
  const used = Effect.flatMap(open(span.node), (instance) =>
    Effect.promise((signal) => Promise.allSettled([asTheEval(() => use(instance, span.node, signal))])),
  );
  const [outcome] = await bridge.run(Effect.scoped(used));
  span.end(outcome.status === "rejected");
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}
