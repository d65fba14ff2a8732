import { AsyncLocalStorage } from "node:async_hooks";
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as FiberSet from "effect/FiberSet";
import type * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import { createContext } from "../../authoring/context.ts";
import { needsSandbox, type EvalHost, type TurnRequest } from "../../authoring/host.ts";
import { TestEnded } from "../../authoring/recording.ts";
import { agentMsIn, turnTimesOf } from "../../core/agent-time.ts";
import { userStack } from "../../core/location.ts";
import { priceTurns } from "../../o11y/cost.ts";
import { unowned } from "../../project/code-owner.ts";
import type { TrackedWorkspace } from "../../sandbox/ledger/tracked-workspace.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { failureAsserted } from "../../scoring/assertion-error.ts";
import { keepingCopy, type Provide } from "../sandboxes/keep.ts";
import { timedPhase, type Attempt } from "./context.ts";
import { takeChanges, takeChangesMidway } from "./diff.ts";
import { awaiting, Failure } from "./failure.ts";
import { CLEANUP_LIMIT_MS, viewOf } from "./hooks.ts";
import type { Player } from "./player.ts";
import { orderFor } from "./sandbox.ts";
import { userStep } from "./simulated-user.ts";
import type { Timed } from "./timeline.ts";
import { copyChosenFiles, openCopy, protectedPaths, reportTampering } from "./verify.ts";

/** What set-up has made. */
export interface Stage {
  workspace: TrackedWorkspace | undefined;
  player: Player;
}

/** Runs an effect for the eval's code, which sees promises. A failure ends the attempt, even if the eval catches it. */
type Bridge = <Value>(effect: Effect.Effect<Value, Failure>) => Promise<Value>;

interface Test extends Stage {
  attempt: Attempt;
  parent: Timed;
  bridge: Bridge;
  /** The attempt's scope, which stays open after the test has ended. */
  scope: Scope.Scope;
}

/** The `eval.run` phase. Turns and copies that are still going when it ends are interrupted. */
export function runTest(attempt: Attempt, stage: Stage): Effect.Effect<void, Failure, Scope.Scope> {
  const { planned, journal, user } = attempt;
  const test = async (host: EvalHost): Promise<void> => {
    try {
      await planned.evaluation.definition.test(createContext(host));
    } catch (error) {
      const failed = failureAsserted(error);
      if (failed)
        journal.recording.add(
          { name: "assert", severity: "gate", required: true, evaluate: () => failed },
          userStack(error)[0]?.loc,
        );
      else if (!(error instanceof TestEnded)) throw error;
      journal.recording.uncheckedFiles.clear();
    }
    if (!journal.recording.isSettled) await journal.recording.settled();
  };
  const run = (parent: Timed, bridge: Bridge, scope: Scope.Scope): Effect.Effect<void, Failure> =>
    awaiting("eval.run", () => user.enter("eval", () => test(hostFor({ attempt, parent, bridge, scope, ...stage }))));
  return timedPhase(attempt, "eval.run", (parent) =>
    Effect.flatMap(Effect.scope, (scope) =>
      Effect.scoped(Effect.flatMap(openBridge(attempt), (bridge) => run(parent, bridge, scope))),
    ),
  );
}

/** Takes the changes of turns that were cut short. */
export function finishTurns({ journal }: Attempt, { workspace }: Stage): Effect.Effect<void> {
  if (!workspace) return Effect.void;
  const open = journal.recording.turns.find((turn) => !turn.changes);
  const diff = (phase: Timed): Effect.Effect<void, Failure> =>
    open ? takeChanges(journal, phase, open, () => workspace.endOpenTurns()) : Effect.void;
  return journal.noteFailure(journal.phase("workspace.diff", (phase) => journal.within(CLEANUP_LIMIT_MS, diff(phase))));
}

function openBridge({ user }: Attempt): Effect.Effect<Bridge, never, Scope.Scope> {
  const errorFor = (cause: Cause.Cause<Failure>): unknown => {
    const error = Cause.squash(cause);
    if (!(error instanceof Failure)) return Cause.hasInterrupts(cause) ? new TestEnded("the attempt has ended") : error;
    // Halting closes this bridge, which must not happen in the middle of a fiber's end.
    queueMicrotask(() => user.halt(error));
    return new TestEnded(error.message);
  };
  return Effect.map(
    FiberSet.makeRuntime(),
    (fork): Bridge =>
      (effect) =>
        new Promise((resolve, reject) => {
          const fiber = unowned(() => fork(effect));
          fiber.addObserver((exit) => (Exit.isSuccess(exit) ? resolve(exit.value) : reject(errorFor(exit.cause))));
        }),
  );
}

function hostFor(test: Test): EvalHost {
  const { attempt, workspace, parent, bridge } = test;
  const { journal, deadline, user, judge, flags } = attempt;
  const { model, definition, sandbox: choice } = attempt.planned.experiment;
  const view = (instance: Instance, under = parent, signal = user.signal): Sandbox =>
    viewOf({ attempt, instance, parent: under, side: "eval" }, signal);
  // Changes could not be told apart if two turns shared the workspace.
  const oneAtATime = workspace && Semaphore.makeUnsafe(1);
  async function inCopy<Value>(
    fill: (own: TrackedWorkspace, copy: Instance) => Promise<void>,
    grade: (sandbox: Sandbox) => Value | Promise<Value>,
  ): Promise<Value> {
    if (!workspace || !choice) throw needsSandbox("t.verify");
    return inSecondSandbox(
      test,
      (under, provide) => openCopy({ attempt, parent: under, provide }, choice, (copy) => fill(workspace, copy)),
      async (copy, under, signal) => grade(view(workspace.copyForEval(copy), under, signal)),
    );
  }
  return {
    recording: journal.recording,
    feedback: journal.feedback,
    signal: user.signal,
    model,
    flags,
    reasoningEffort: definition.reasoningEffort,
    sandbox: workspace && view(workspace.forEval),
    play: (request) => bridge(oneAtATime?.withPermit(playTurn(test, request)) ?? playTurn(test, request)),
    ask: (question) => bridge(deadline.paused(judge.ask(question))),
    askUser: (request) => bridge(userStep(attempt, request)),
    remainingMs: () => deadline.remainingMs,
    machines: () =>
      workspace &&
      choice && {
        own: workspace.instance,
        viewOf: (instance) => view(instance),
        open: (environment, use) =>
          inSecondSandbox(test, (_under, provide) => provide({ ...orderFor(attempt, choice), environment }), use),
      },
    async verify(grade, options) {
      const paths = workspace ? protectedPaths(options?.protect ?? [], workspace.instance.workdir) : [];
      return inCopy(async (own, copy) => reportTampering(attempt, await own.copyTo(copy, paths)), grade);
    },
    verifyFiles: (request) => inCopy((own, copy) => copyChosenFiles(own, copy, request), request.grade),
    noteTests: (tests) => journal.note({ tests }),
  };
}

const playTurn = Effect.fnUntraced(function* ({ attempt, workspace, player, parent }: Test, request: TurnRequest) {
  const { turn, sessionIndex, turnIndex } = request;
  const { planned, services, journal } = attempt;
  if (workspace) yield* awaiting("workspace.baseline", () => workspace.beginTurn(turn));
  const span = journal.timeline.child(parent, { kind: "turn", label: turn.label, sessionIndex, turnIndex });
  yield* Effect.onExit(player.answer(request, span.node), (exit) => {
    span.end(Exit.isFailure(exit) || turn.status === "failed");
    const { decision } = planned;
    turn.agentMs =
      decision.action === "replay" ? turnTimesOf(decision.stored.result)?.[turn.label] : agentMsIn(span.node);
    return turn.usage
      ? Effect.promise(() => priceTurns([turn], planned.experiment.model, services.config.pricing))
      : Effect.void;
  });
  if (workspace) yield* takeChangesMidway(journal, turn, () => workspace.endTurn(turn));
  if (player.review) yield* player.review(request);
});

/** Runs the eval's code with a sandbox that ends with it. What `use` throws is for the eval to catch. */
async function inSecondSandbox<Value>(
  { attempt, parent, bridge, scope }: Test,
  open: (parent: Timed, provide: Provide) => Effect.Effect<Instance, Failure, Scope.Scope>,
  use: (instance: Instance, parent: Timed, signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const asTheEval = AsyncLocalStorage.snapshot();
  const span = attempt.journal.timeline.child(parent, { kind: "operation", label: "verify" });
  const { journal } = attempt;
  const checks: { from: number; to?: number } = { from: journal.recording.checks.length };
  // Whether this sandbox may show why the attempt failed: `use` did not finish, made no assertion, or made one that did
  // not pass.
  const mayHaveFailed = (): boolean => {
    const own = journal.findings.grading?.assertions.slice(checks.from, checks.to) ?? [];
    return checks.to === undefined || own.length === 0 || own.some(({ outcome }) => outcome !== "passed");
  };
  const provide: Provide = (order) =>
    keepingCopy(
      attempt,
      scope,
      mayHaveFailed,
    )({ ...order, isSecond: true, queueing: (wait) => attempt.deadline.paused(wait) });
  const used = Effect.flatMap(open(span.node, provide), (instance) =>
    Effect.promise((signal) => Promise.allSettled([asTheEval(() => use(instance, span.node, signal))])),
  );
  const [outcome] = await bridge(Effect.scoped(used));
  span.end(outcome.status === "rejected");
  if (outcome.status === "rejected") throw outcome.reason;
  checks.to = journal.recording.checks.length;
  return outcome.value;
}
