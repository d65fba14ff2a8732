import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type { AgentContext } from "../../agents/agent.ts";
import { asServiceFault } from "../../agents/outcome.ts";
import { OWN_OUTPUT, type TakesOwnOutput } from "../../agents/own-output.ts";
import { createSession } from "../../agents/session.ts";
import { assertTurn } from "../../agents/turn-schema.ts";
import type { TurnRequest } from "../../authoring/host.ts";
import type { PlayedTurn } from "../../authoring/recording.ts";
import { translationOf } from "../../authoring/translation.ts";
import { copyData } from "../../core/data.ts";
import { Deadline, elapsed } from "../../core/deadline.ts";
import type { TimingNode } from "../../core/result.ts";
import { MAX_TIMEOUT_MS } from "../../core/rules.ts";
import type { TraceSpan } from "../../core/trace.ts";
import type { Turn } from "../../core/turn.ts";
import { together, WAITER, type HasWaiter, type Waiter } from "../../models/waiting.ts";
import { seenAs } from "../../project/formats/machine.ts";
import type { TrackedWorkspace } from "../../sandbox/ledger/tracked-workspace.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { blameFor } from "../../scoring/blame.ts";
import { timedPhase, type Attempt } from "./context.ts";
import { awaiting, failure, timeout, type Failure } from "./failure.ts";
import { CLEANUP_LIMIT_MS, runHook, viewOf, type Teardown } from "./hooks.ts";
import { finishTurn, type Player } from "./player.ts";
import type { AttemptTelemetry } from "./telemetry.ts";

/** How long a `send` that was aborted has to kill its commands and hand over what it has. */
const GRACE_MS = { remote: 200, sandbox: 3000 };

const MAX_OUTPUT_CHARACTERS = 16_000_000;

interface Live {
  attempt: Attempt;
  /** The sandbox as the agent's user sees it. */
  instance: Instance | undefined;
  teardown: Teardown;
  telemetry?: AttemptTelemetry;
}

/** Sets the agent up for one attempt. */
export const liveAgent = Effect.fnUntraced(function* (
  attempt: Attempt,
  workspace: TrackedWorkspace | undefined,
  teardown: Teardown,
): Effect.fn.Return<Player, Failure, Scope.Scope> {
  const { agent } = attempt.planned.experiment;
  const { agentUser: user } = translationOf(attempt.planned.evaluation.definition);
  const instance = workspace && user !== undefined ? seenAs(workspace.instance, { user }) : workspace?.instance;
  const isTraced = agent.tracing ?? attempt.services.config.telemetry;
  const telemetry = isTraced && (yield* openTelemetry(attempt, instance));
  const live: Live = { attempt, instance, teardown, telemetry };
  if (agent.setup || agent.teardown || telemetry) yield* runSetup(live, workspace);
  return {
    answer: (request, node) => answer(live, request, node),
    trace: telemetry ? collectTrace(attempt, telemetry) : Effect.undefined,
    hasTeardown: () => !teardown.isEmpty,
  };
});

const openTelemetry = Effect.fnUntraced(function* ({ planned, services }: Attempt, instance: Instance | undefined) {
  const telemetry = yield* awaiting("telemetry.configure", () =>
    services.openTelemetry(planned.experiment.agent, instance),
  );
  yield* Effect.addFinalizer(() => Effect.sync(() => telemetry?.close()));
  return telemetry;
});

const runSetup = Effect.fnUntraced(function* (live: Live, workspace: TrackedWorkspace | undefined) {
  const { attempt, instance, teardown, telemetry } = live;
  const { agent } = attempt.planned.experiment;
  const site = { attempt, instance, side: "agent" } as const;
  const session = createSession();
  const context = (sandbox: Sandbox, signal = attempt.user.signal): AgentContext =>
    contextFor(live, { signal, sandbox, session, telemetry: telemetry?.telemetry, report() {} });
  const baseline = (look: () => Promise<void>): Effect.Effect<void, Failure> =>
    timedPhase(attempt, "workspace.baseline", () => awaiting("workspace.baseline", look));

  if (agent.teardown)
    teardown.add("teardown", (sandbox, signal) => agent.teardown?.(sandbox, context(sandbox, signal)));
  const configure = telemetry && agent.tracing?.configure;
  if (!agent.setup && !configure) return;
  if (workspace) yield* baseline(() => workspace.beginSetup());
  if (agent.setup) {
    const setUp = async (sandbox: Sandbox): Promise<void> =>
      teardown.addCleanup(await agent.setup?.(sandbox, context(sandbox)));
    yield* timedPhase(attempt, "agent.setup", (parent) => runHook({ ...site, parent }, "setup", setUp));
  }
  if (configure) {
    yield* timedPhase(attempt, "telemetry.configure", (parent) =>
      runHook({ ...site, parent }, "configure", (sandbox) => agent.tracing?.configure?.(sandbox, context(sandbox))),
    );
  }
  if (workspace) yield* baseline(() => workspace.endSetup());
});

/** A turn that exceeds its own `timeoutMs` ends as a failed turn, and the eval goes on. */
const answer = Effect.fnUntraced(function* (live: Live, request: TurnRequest, node: TimingNode) {
  const { journal, pace, deadline, waiter } = live.attempt;
  const { turn, timeoutMs = MAX_TIMEOUT_MS } = request;
  const own = yield* Deadline.make(timeoutMs);
  const offTheClock = together(
    waiter,
    (_reason, lostMs) => deadline.pause(lostMs),
    (_reason, lostMs) => own.pause(lostMs),
    (_reason, lostMs) => countWait(node, lostMs),
  );
  // Only a direct agent waits out a rate limit here. An idle sandbox costs money, and coding agents retry by
  // themselves.
  if (!live.instance) yield* pace.pacer.unpaused(offTheClock);
  if (pace.stoppedBy !== undefined) {
    const message = `the experiment was stopped before this turn: ${pace.stoppedBy}`;
    return yield* failure({ code: "experiment-stopped", phase: "agent.run", message });
  }
  const sending = send(live, request, node, offTheClock);
  if (request.timeoutMs === undefined || live.attempt.services.options.debug) return yield* sending;
  const overdue = yield* own.counting(Effect.raceFirst(Effect.as(sending, undefined), own.expiry));
  if (!overdue) return;
  if (overdue.stalled) return yield* timeout(timeoutMs, "agent.run", true);
  const [outage] = journal.failures;
  if (outage) return yield* outage;
  journal.note({ turnTimedOut: true });
  const notice = { type: "error", message: `the turn timed out after ${timeoutMs} ms` } as const;
  finishTurn(turn, { ...turn, events: [...turn.events, notice], status: "failed" });
});

function countWait(node: TimingNode, lostMs: number): () => void {
  const since = performance.now() - lostMs;
  return () => (node.waitedMs = (node.waitedMs ?? 0) + Math.floor(performance.now() - since));
}

const send = Effect.fnUntraced(function* (
  live: Live,
  { turn, session }: TurnRequest,
  node: TimingNode,
  waiter: Waiter,
) {
  const { attempt, instance } = live;
  const { agent } = attempt.planned.experiment;
  const controller = attempt.user.controller();
  const traced = live.telemetry?.beginTurn(turn.label);
  let isOpen = true;
  const context = contextFor(live, {
    signal: controller.signal,
    sandbox: viewOf({ attempt, instance, parent: node, side: "agent", turn }, controller.signal),
    session,
    telemetry: traced?.telemetry,
    [WAITER]: waiter,
    [OWN_OUTPUT]: outputKeeper(attempt, turn),
    report({ events = [], usage }) {
      if (!isOpen) return;
      assertTurn({ status: "failed", events, usage }, agent.name);
      for (const event of events) turn.events.push(event);
      turn.usage = usage ?? turn.usage;
    },
  });
  const sending = attempt.user.enter("agent", async () => {
    try {
      const returned: unknown = await agent.send(turn.input, context);
      assertTurn(returned, agent.name);
      return returned;
    } catch (error) {
      throw asServiceFault(agent.name, error) ?? error;
    }
  });
  const close = Effect.sync(() => {
    isOpen = false;
    turn.sessionId = session.id;
    Object.assign(node, traced?.end());
  });
  const answered = awaiting("agent.run", () => sending);
  const stop = Effect.andThen(
    Effect.sync(() => controller.abort()),
    () => collectAfterAbort(attempt, turn, answered),
  );
  finishTurn(
    turn,
    yield* Effect.ensuring(
      Effect.onInterrupt(answered, () => stop),
      close,
    ),
  );
});

function outputKeeper({ planned }: Attempt, turn: PlayedTurn): ((chunk: string) => void) | undefined {
  if (!translationOf(planned.evaluation.definition).readsAgentOutput) return undefined;
  const output = (turn.output = { agent: planned.experiment.agent.name, text: "" });
  return (chunk) => {
    if (output.text.length < MAX_OUTPUT_CHARACTERS) output.text += chunk;
  };
}

/** An aborted `send` may still return what it has, or throw the real cause, such as an outage of the model service. */
function collectAfterAbort(
  { planned, journal }: Attempt,
  turn: PlayedTurn,
  answered: Effect.Effect<Turn, Failure>,
): Effect.Effect<unknown> {
  const heard = Effect.match(answered, {
    onSuccess({ events, usage = turn.usage }) {
      if (events.length >= turn.events.length) Object.assign(turn, { events: [...events], usage });
    },
    onFailure(thrown) {
      if (thrown.fault && blameFor(thrown.ending) === "infrastructure") journal.failures.push(thrown);
    },
  });
  return Effect.raceFirst(heard, elapsed(GRACE_MS[planned.experiment.agent.kind]));
}

function collectTrace({ journal, user }: Attempt, telemetry: AttemptTelemetry): Effect.Effect<TraceSpan[] | undefined> {
  const collect = awaiting("telemetry.collect", () => user.enter("agent", () => telemetry.collect()));
  const collecting = journal.phase("telemetry.collect", () => journal.within(CLEANUP_LIMIT_MS, collect));
  return Effect.catch(collecting, ({ message }) =>
    Effect.as(
      Effect.sync(() => journal.warn("trace-lost", message)),
      undefined,
    ),
  );
}

function contextFor(
  { attempt: { planned, journal, flags, ref }, teardown }: Live,
  own: Pick<AgentContext, "signal" | "sandbox" | "session" | "telemetry" | "report"> & HasWaiter & TakesOwnOutput,
): AgentContext {
  const { progress, diagnostic } = journal.feedback;
  const { id: experimentId, model, definition } = planned.experiment;
  return {
    progress,
    diagnostic,
    experimentId,
    evalId: ref.evalId,
    locator: ref.locator,
    model,
    reasoningEffort: definition.reasoningEffort,
    flags,
    task: copyData(translationOf(planned.evaluation.definition).equipment),
    log: (message) => progress({ message }),
    recordSetup: (agentSetup) => journal.note({ agentSetup }),
    defer: (cleanup) => teardown.addCleanup(cleanup),
    ...own,
  };
}
