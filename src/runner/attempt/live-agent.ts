import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import type * as Scope from "effect/Scope";
import type { AgentContext } from "../../agents/agent.ts";
import { createSession } from "../../agents/session.ts";
import { assertTurn } from "../../agents/turn-schema.ts";
import type { TurnRequest } from "../../authoring/host.ts";
import type { PlayedTurn } from "../../authoring/recording.ts";
import { translationOf } from "../../authoring/translation.ts";
import { Fault } from "../../core/errors.ts";
import { withSignalOf } from "../../core/lazy-signal.ts";
import type { TimingNode } from "../../core/result.ts";
import type { Turn } from "../../core/turn.ts";
import { seenAs } from "../../project/formats/machine.ts";
import { noSandbox } from "../../sandbox/handle.ts";
import type { Instance } from "../../sandbox/provider.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { AttemptTelemetry } from "../telemetry.ts";
import { afterwards } from "../effects.ts";
import { after, cutShortBy } from "./cut-short.ts";
import { failure, heldUp, toFailure, type Failure } from "./failure.ts";
import { runHook, viewOf, type Teardown } from "./hooks.ts";
import type { Player } from "./player.ts";
import type { Attempt } from "./state.ts";
import type { Span } from "./timeline.ts";
import type { Workspace } from "./workspace.ts";

/** How long a `send` that was aborted has to kill its commands and hand over what it has. */
const GRACE_MS = { remote: 200, sandbox: 3000 };

/** The agent, set up for one attempt. It is torn down when the scope closes. */
export class LiveAgent implements Player {
  telemetry: AttemptTelemetry | undefined;
  /** What an aborted `send` gave as the real cause, such as an outage of the model service. */
  outage: Failure | undefined;
  readonly #attempt: Attempt;
  readonly #workspace: Workspace | undefined;
  /** The sandbox as the agent's user sees it. */
  readonly #instance: Instance | undefined;
  readonly #teardown: Teardown;

  constructor(attempt: Attempt, workspace: Workspace | undefined, teardown: Teardown) {
    this.#teardown = teardown;
    this.#attempt = attempt;
    this.#workspace = workspace;
    const { agentUser: user } = translationOf(attempt.planned.evaluation.definition);
    this.#instance = workspace && user !== undefined ? seenAs(workspace.instance, { user }) : workspace?.instance;
  }

  setUp(): Effect.Effect<void, Failure, Scope.Scope> {
    const [attempt, workspace, teardown] = [this.#attempt, this.#workspace, this.#teardown];
    const { agent } = attempt.planned.experiment;
    const isTraced = agent.tracing ?? attempt.services.config.telemetry;
    if (!agent.setup && !agent.teardown && !isTraced) return Effect.void;
    const site = { attempt, instance: this.#instance, side: "agent" } as const;
    const session = createSession();
    const context = (sandbox: Sandbox, signal = attempt.signal): AgentContext =>
      this.#context({ signal }, { sandbox, session, telemetry: this.telemetry?.telemetry, report() {} });
    return Effect.gen({ self: this }, function* () {
      if (agent.teardown)
        teardown.add("teardown", (sandbox, signal) => agent.teardown?.(sandbox, context(sandbox, signal)));
      if (isTraced) {
        this.telemetry = yield* attempt.await(
          () => attempt.services.openTelemetry(agent, site.instance),
          "telemetry.configure",
        );
        yield* Effect.addFinalizer(() => Effect.sync(() => this.telemetry?.close()));
      }
      const configure = this.telemetry && agent.tracing?.configure;
      if (!agent.setup && !configure) return;
      if (workspace) yield* attempt.timedPhase("workspace.baseline", () => workspace.beginSetup());
      if (agent.setup) {
        yield* attempt.timedPhase("agent.setup", (parent) =>
          runHook({ ...site, parent }, "setup", async (sandbox) =>
            teardown.addCleanup(await agent.setup?.(sandbox, context(sandbox))),
          ),
        );
      }
      if (configure) {
        yield* attempt.timedPhase("telemetry.configure", (parent) =>
          runHook({ ...site, parent }, "configure", (sandbox) => agent.tracing?.configure?.(sandbox, context(sandbox))),
        );
      }
      if (workspace) yield* attempt.timedPhase("workspace.baseline", () => workspace.endSetup());
    });
  }

  answer(request: TurnRequest, span: Span<TimingNode>): Effect.Effect<void, Failure> {
    const { turn, timeoutMs } = request;
    const send = this.#send(request, span);
    if (timeoutMs === undefined) return send;
    const overdue = failure({
      code: "timeout",
      phase: "agent.run",
      message: `the turn timed out after ${timeoutMs} ms`,
    });
    const expiry = after(timeoutMs, (wasHeldUp) => (wasHeldUp ? heldUp(timeoutMs, "agent.run") : overdue));
    return Effect.catch(cutShortBy(expiry, send), (problem) => {
      if (problem !== overdue) return Effect.fail(problem);
      if (this.outage) return Effect.fail(this.outage);
      const notice = { type: "error", message: overdue.message } as const;
      return Effect.sync(() => finish(turn, { ...turn, events: [...turn.events, notice], status: "failed" }));
    });
  }

  #send({ turn, session }: TurnRequest, span: Span<TimingNode>): Effect.Effect<void, Failure> {
    const attempt = this.#attempt;
    const { agent } = attempt.planned.experiment;
    return Effect.suspend(() => {
      const controller = attempt.controller();
      const traced = this.telemetry?.beginTurn(turn.label);
      const site = { attempt, instance: this.#instance, parent: span.node, side: "agent", turn } as const;
      let isOpen = true;
      const context = this.#context(controller, {
        sandbox: this.#instance ? viewOf(site, controller.signal) : noSandbox,
        session,
        telemetry: traced?.telemetry,
        report({ events = [], usage }) {
          if (!isOpen) return;
          assertTurn({ status: "failed", events, usage }, agent.name);
          for (const event of events) turn.events.push(event);
          turn.usage = usage ?? turn.usage;
        },
      });
      attempt.agentsAtWork++;
      const sending = attempt.enter("agent", async () => {
        const returned: unknown = await agent.send(turn.input, context);
        assertTurn(returned, agent.name);
        return returned;
      });
      const close = (exit: Exit.Exit<Turn, Failure>): void => {
        if (Exit.isSuccess(exit)) finish(turn, exit.value);
        isOpen = false;
        attempt.agentsAtWork--;
        turn.sessionId = session.id;
        Object.assign(span.node, traced?.end());
      };
      const answered = Effect.onExitPrimitive(
        attempt.await(() => sending, "agent.run"),
        (exit) => (Exit.hasInterrupts(exit) ? this.#cutShort(turn, sending, controller) : undefined),
      );
      return afterwards(answered, close);
    });
  }

  #cutShort(turn: PlayedTurn, sending: Promise<Turn>, controller: AbortController): Effect.Effect<void> {
    const { kind } = this.#attempt.planned.experiment.agent;
    controller.abort();
    const lastWords = Effect.tryPromise({ try: () => sending, catch: (thrown) => thrown }).pipe(
      Effect.match({
        onSuccess({ events, usage = turn.usage }) {
          if (events.length >= turn.events.length) Object.assign(turn, { events: [...events], usage });
        },
        onFailure: (thrown) => {
          if (thrown instanceof Fault && thrown.blame === "infrastructure")
            this.outage = toFailure(thrown, "agent.run");
        },
      }),
    );
    return Effect.asVoid(Effect.timeoutOption(Effect.interruptible(lastWords), GRACE_MS[kind]));
  }

  #context(
    controller: { signal: AbortSignal },
    { sandbox, session, telemetry, report }: Pick<AgentContext, "sandbox" | "session" | "telemetry" | "report">,
  ): AgentContext {
    const attempt = this.#attempt;
    const { progress, diagnostic } = attempt.feedback;
    const { id: experimentId, model, definition, flags } = attempt.planned.experiment;
    const context: Omit<AgentContext, "signal"> = {
      progress,
      diagnostic,
      experimentId,
      model,
      reasoningEffort: definition.reasoningEffort,
      flags,
      sandbox,
      session,
      telemetry,
      task: translationOf(attempt.planned.evaluation.definition).equipment,
      log: (message) => progress({ message }),
      report,
      recordSetup: (manifest) => void (attempt.agentSetup = manifest),
      defer: (cleanup) => this.#teardown.addCleanup(cleanup),
    };
    return withSignalOf(controller, context);
  }
}

export function finish(turn: PlayedTurn, { events, status, data, usage, coverage }: Turn): void {
  Object.assign(turn, { events: [...events], status, data, usage, coverage });
  turn.unfinished = undefined;
}
