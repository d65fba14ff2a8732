import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import { TestEnded } from "../../authoring/recording.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import { asOwner, unowned } from "../../project/code-owner.ts";
import { Reads } from "../../project/reads.ts";
import type { Announcer } from "../services.ts";
import { toFailure, type Failure } from "./failure.ts";
import type { Journal } from "./journal.ts";

/** Whose code is running. A replay keeps the agent's inputs and takes the eval's anew. */
export type Side = "eval" | "agent";

/** Runs the user's code for one attempt. It notes the files that the code reads, and catches the errors that escape it. */
export class UserCode {
  readonly reads: Record<Side, Reads> = { eval: new Reads(), agent: new Reads() };
  readonly #halted = Deferred.makeUnsafe<never, Failure>();
  readonly #controllers: AbortController[] = [];
  /** Aborted when the attempt is cut short. */
  readonly signal = this.controller().signal;
  readonly #evalId: string;
  readonly #journal: Journal;
  readonly #notice: Announcer["notice"];

  constructor(evalId: string, journal: Journal, notice: Announcer["notice"]) {
    this.#evalId = evalId;
    this.#journal = journal;
    this.#notice = notice;
  }

  /** Fails when the attempt is halted, and until then waits. */
  get halted(): Effect.Effect<never, Failure> {
    return Deferred.await(this.#halted);
  }

  enter<Value>(side: Side, body: () => Value): Value {
    const onRequest = side === "agent" ? (address: string): void => this.#journal.note({ address }) : undefined;
    const onUncaught = (error: unknown): void => this.#onUncaught(side, error);
    return asOwner({ attempt: this, reads: this.reads[side], onUncaught, onRequest }, body);
  }

  /** Ends the attempt's work, whatever its eval would make of the error. */
  halt(reason: Failure): void {
    unowned(() => Deferred.doneUnsafe(this.#halted, Effect.fail(reason)));
  }

  /** A new controller, which is also aborted when the attempt is cut short. */
  controller(): AbortController {
    const controller = new AbortController();
    this.#controllers.push(controller);
    return controller;
  }

  readonly abort: Effect.Effect<void> = Effect.sync(() => this.#controllers.forEach((each) => each.abort()));

  #onUncaught(side: Side, error: unknown): void {
    if (error instanceof TestEnded || this.signal.aborted) return;
    const { phaseNow, findings } = this.#journal;
    const isInTest = phaseNow === "eval.run" || phaseNow === "agent.run";
    const phase = !isInTest ? phaseNow : side === "agent" ? "agent.run" : "eval.run";
    if (!findings.grading) return this.halt(toFailure(error, phase));
    const message = `${this.#evalId}: an error came after the attempt was graded: ${messageOf(error)}`;
    if (codeOf(error) === "process-exit") this.#notice("error", "late-fault", message);
    else this.#notice("warning", "late-error", message);
  }
}
