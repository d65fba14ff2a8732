import { AsyncLocalStorage } from "node:async_hooks";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import { Recording, TestEnded } from "../../authoring/recording.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import type { Feedback } from "../../core/feedback.ts";
import type { JsonValue } from "../../core/json.ts";
import type { Phase, PhaseTiming, StoredResult, TimingNode } from "../../core/result.ts";
import type { Usage } from "../../core/usage.ts";
import { estimateCost } from "../../o11y/cost.ts";
import type { AttemptJudge } from "../../scoring/judge/index.ts";
import { Reads, watchReads } from "../../project/reads.ts";
import type { AttemptRef } from "../events.ts";
import type { PlannedAttempt } from "../plan.ts";
import type { RunServices } from "../services.ts";
import { after, cutShortBy } from "./cut-short.ts";
import { afterwards } from "../effects.ts";
import { blameFor, failure, heldUp, toFailure, type Failure } from "./failure.ts";
import { Notes } from "./notes.ts";
import { catchingStrays } from "./strays.ts";
import { Timeline, type Span } from "./timeline.ts";

/** Runs a function apart from any attempt's context, so that one attempt's reads and errors never land on another. */
export const outsideAttempts = AsyncLocalStorage.snapshot();

/** Whose code is running. A replay keeps the agent's inputs and takes the eval's anew. */
export type Side = "eval" | "agent";

export type TimingParent = PhaseTiming | TimingNode;

/** One attempt under way: its evidence so far, and the means by which its phases run. */
export class Attempt {
  readonly planned: PlannedAttempt;
  readonly ref: AttemptRef;
  readonly services: RunServices;
  readonly startedAt = new Date().toISOString();
  readonly timeoutMs: number;
  readonly recording: Recording;
  readonly timeline = new Timeline();
  readonly notes: Notes;
  readonly feedback: Feedback;
  readonly reads: Record<Side, Reads> = { eval: new Reads(), agent: new Reads() };
  /** The turns in which the agent is at work right now. */
  agentsAtWork = 0;
  agentSetup: JsonValue | undefined;
  sandbox: StoredResult["sandbox"];
  judge: AttemptJudge | undefined;
  #phase: Phase = "eval.run";
  #spentMs = 0;
  #isGraded = false;
  #haltedFor: Failure | undefined;
  #onHalt: ((reason: Failure) => void) | undefined;
  readonly #controllers: AbortController[] = [];
  readonly #own = this.controller();
  #isAborted = false;

  constructor(planned: PlannedAttempt, ref: AttemptRef, services: RunServices) {
    this.planned = planned;
    this.ref = ref;
    this.services = services;
    this.timeoutMs = planned.experiment.timeoutOf(planned.evaluation);
    this.recording = new Recording(planned.experiment.agent.coverage);
    this.notes = new Notes((message) => services.emit({ type: "attempt:progress", locator: ref.locator, message }));
    this.feedback = this.notes.feedback(() => this.phaseNow);
  }

  /** Aborted when the attempt is cut short. */
  get signal(): AbortSignal {
    return this.#own.signal;
  }

  get isAborted(): boolean {
    return this.#isAborted;
  }

  get phaseNow(): Phase {
    return this.#phase === "eval.run" && this.agentsAtWork > 0 ? "agent.run" : this.#phase;
  }

  /** Times a phase, and announces it. */
  phase<Value, Error, Needs>(
    name: Phase,
    body: (parent: PhaseTiming) => Effect.Effect<Value, Error, Needs>,
  ): Effect.Effect<Value, Error, Needs> {
    return Effect.suspend(() => {
      const span = this.#begin(name);
      return afterwards(body(span.node), (exit) => span.end(Exit.isFailure(exit)));
    });
  }

  /**
   * A phase whose time counts against the attempt's timeout. Waiting in a queue does not. When the time is up, the
   * attempt is halted, so this belongs inside `untilHalted`.
   */
  timedPhase<Value, Needs>(
    name: Phase,
    body: (parent: PhaseTiming) => Effect.Effect<Value, Failure, Needs>,
  ): Effect.Effect<Value, Failure, Needs> {
    return Effect.suspend(() => {
      const span = this.#begin(name);
      const expiry = after(this.timeoutMs - this.#spentMs, (wasHeldUp) => this.#timeout(this.timeoutMs, wasHeldUp));
      const disarm = expiry((reason) => this.halt(reason));
      return afterwards(body(span.node), (exit) => {
        disarm();
        this.#spentMs += span.end(Exit.isFailure(exit));
      });
    });
  }

  /** Fails with a timeout that blames whoever was at work when the time ran out. */
  within<Value, Needs>(
    limitMs: number,
    body: Effect.Effect<Value, Failure, Needs>,
  ): Effect.Effect<Value, Failure, Needs> {
    const expiry = after(limitMs, (wasHeldUp) => this.#timeout(limitMs, wasHeldUp));
    return cutShortBy(expiry, body);
  }

  /** Awaits our own promise. */
  await<Value>(work: (signal: AbortSignal) => Promise<Value>, phase?: Phase): Effect.Effect<Value, Failure> {
    return Effect.tryPromise({ try: work, catch: (thrown) => toFailure(thrown, phase ?? this.#phase) });
  }

  /** Awaits the user's code. */
  call<Value>(side: Side, body: () => Promise<Value>): Effect.Effect<Value, Failure> {
    return this.await(() => this.enter(side, body));
  }

  /** Runs the user's code, noting the files that it reads and catching the errors that escape from it. */
  enter<Value>(side: Side, body: () => Value): Value {
    const onStray = (error: unknown): void => this.#onStray(side, error);
    return watchReads(
      () => this.reads[side],
      () => catchingStrays(onStray, body),
    );
  }

  /** Ends the attempt's work at once, whatever its eval would make of the error. */
  halt(reason: Failure): void {
    const first = (this.#haltedFor ??= reason);
    outsideAttempts(() => this.#onHalt?.(first));
  }

  /** Fails as soon as the attempt is halted. For one piece of work at a time. */
  untilHalted<Value, Needs>(body: Effect.Effect<Value, Failure, Needs>): Effect.Effect<Value, Failure, Needs> {
    return cutShortBy((stop) => {
      if (this.#haltedFor) stop(this.#haltedFor);
      this.#onHalt = stop;
      return () => (this.#onHalt = undefined);
    }, body);
  }

  get haltedFor(): Failure | undefined {
    return this.#haltedFor;
  }

  priceOf(usage: Usage, model = this.planned.experiment.model): Promise<number | undefined> {
    return estimateCost(model, usage, this.services.config.pricing);
  }

  /** Gives each turn its cost: as reported, or else estimated. */
  priceTurns(): Effect.Effect<void> {
    const { turns } = this.recording;
    if (!turns.some(({ usage }) => usage)) return Effect.void;
    return Effect.promise(async () => {
      for (const turn of turns) turn.costUSD = turn.usage && (turn.usage.costUSD ?? (await this.priceOf(turn.usage)));
    });
  }

  /** A controller that is also aborted when the attempt is cut short. */
  controller(): AbortController {
    const controller = new AbortController();
    this.#controllers.push(controller);
    return controller;
  }

  abort(): void {
    this.#isAborted = true;
    for (const controller of this.#controllers) controller.abort();
  }

  markGraded(): void {
    this.#isGraded = true;
  }

  warn(code: string, message: string, data?: Record<string, JsonValue>): void {
    this.notes.add({ code, level: "warning", message, data, dedupeKey: `${code}:${message}` }, this.phaseNow);
  }

  #begin(name: Phase): Span<PhaseTiming> {
    this.#phase = name;
    this.services.emit({ type: "attempt:phase", locator: this.ref.locator, phase: name });
    return this.timeline.phase(name);
  }

  #onStray(side: Side, error: unknown): void {
    if (error instanceof TestEnded || this.#isAborted) return;
    if (!this.#isGraded) {
      const isTurn = side === "agent" && this.#phase === "eval.run";
      return this.halt(toFailure(error, isTurn ? "agent.run" : this.#phase));
    }
    const message = `${this.ref.evalId}: an error came after the attempt was graded: ${messageOf(error)}`;
    if (codeOf(error) === "process-exit") this.services.notice("error", "late-fault", message);
    else this.services.notice("warning", "late-error", message);
  }

  #timeout(limitMs: number, wasHeldUp: boolean): Failure {
    const phase = this.phaseNow;
    if (wasHeldUp) return heldUp(limitMs, phase);
    const message = `timed out after ${limitMs} ms in ${phase}`;
    const progress = this.notes.recentProgress;
    return failure({
      code: "timeout",
      blame: phase === "agent.run" ? "agent" : blameFor(phase),
      phase,
      message,
      stack:
        progress.length > 0
          ? ["last progress messages:", ...progress.map((line) => `  ${line}`)].join("\n")
          : undefined,
    });
  }
}
