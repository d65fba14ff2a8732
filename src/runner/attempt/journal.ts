import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import { Recording } from "../../authoring/recording.ts";
import type { EvidenceCoverage } from "../../core/coverage.ts";
import { elapsed } from "../../core/deadline.ts";
import type { Feedback } from "../../core/feedback.ts";
import type { JsonValue } from "../../core/json.ts";
import type { AssertionResult, Phase, PhaseTiming, RefusedRequest, StoredResult, UserStep } from "../../core/result.ts";
import type { TraceSpan } from "../../core/trace.ts";
import type { Decision } from "../../scoring/verdict.ts";
import type { RunEvent } from "../events.ts";
import { timeout, type Failure } from "./failure.ts";
import { Notes } from "./notes.ts";
import { Timeline } from "./timeline.ts";

const MAX_REFUSED_HOSTS = 200;

/** How an attempt came out, before its teardown. */
export interface Grading extends Decision {
  assertions: AssertionResult[];
  durationMs: number;
  trace?: TraceSpan[];
}

/** Facts that are each set once, by the phase that finds them out. */
interface Findings {
  sandbox?: StoredResult["sandbox"];
  keptCopies?: StoredResult["keptCopies"];
  tests?: StoredResult["tests"];
  serviceLogs?: StoredResult["serviceLogs"];
  agentSetup?: JsonValue;
  /** The origin of a service that the agent called. */
  address?: string;
  /** The digest of the sandbox's image, which may have been pulled only now. */
  image?: string;
  turnTimedOut?: boolean;
  evalReadCutOutput?: boolean;
  grading?: Grading;
}

/** All that has happened in an attempt. It is only added to, and whole at any moment, so a timeout loses nothing. */
export class Journal {
  readonly startedAt = new Date().toISOString();
  readonly recording: Recording;
  readonly timeline = new Timeline();
  readonly notes: Notes;
  readonly feedback: Feedback;
  /** In the order in which they happened. */
  readonly failures: Failure[] = [];
  readonly userSteps: UserStep[] = [];
  /** By host and port. */
  readonly refusedRequests = new Map<string, RefusedRequest>();
  readonly #findings: Findings = {};
  readonly #announce: (phase: Phase) => void;
  #phase: Phase = "eval.run";

  constructor(locator: string, coverage: EvidenceCoverage | undefined, emit: (event: RunEvent) => void) {
    this.recording = new Recording(coverage);
    this.notes = new Notes((message) => emit({ type: "attempt:progress", locator, message }));
    this.feedback = this.notes.feedback(() => this.phaseNow);
    this.#announce = (phase) => emit({ type: "attempt:phase", locator, phase });
  }

  get findings(): Readonly<Findings> {
    return this.#findings;
  }

  /** What the attempt is waiting for. */
  get phaseNow(): Phase {
    return this.#phase === "eval.run" && this.timeline.isInTurn ? "agent.run" : this.#phase;
  }

  note(findings: Findings): void {
    Object.assign(this.#findings, findings);
  }

  noteRefusal(host: string, port: number): void {
    const key = `${host}:${port}`;
    const count = (this.refusedRequests.get(key)?.count ?? 0) + 1;
    if (count > 1 || this.refusedRequests.size < MAX_REFUSED_HOSTS)
      this.refusedRequests.set(key, { host, port, count });
  }

  warn(code: string, message: string, data?: Record<string, JsonValue>): void {
    this.notes.add({ code, level: "warning", message, data, dedupeKey: `${code}:${message}` }, this.phaseNow);
  }

  /** Times a phase, and announces it. */
  phase<Value, Error, Needs>(
    name: Phase,
    body: (parent: PhaseTiming) => Effect.Effect<Value, Error, Needs>,
  ): Effect.Effect<Value, Error, Needs> {
    return Effect.suspend(() => {
      this.#phase = name;
      this.#announce(name);
      const span = this.timeline.phase(name);
      return Effect.onExit(body(span.node), (exit) => Effect.sync(() => span.end(Exit.isFailure(exit))));
    });
  }

  /** Notes a failure of `body`, and goes on without its value. */
  noteFailure<Value, Needs>(
    body: Effect.Effect<Value, Failure, Needs>,
  ): Effect.Effect<Value | undefined, never, Needs> {
    return Effect.catch(body, (failure) => Effect.sync(() => void this.failures.push(failure)));
  }

  /** Fails with a timeout if `body` takes longer than `limitMs`, whatever the attempt's own deadline. */
  within<Value, Needs>(
    limitMs: number,
    body: Effect.Effect<Value, Failure, Needs>,
  ): Effect.Effect<Value, Failure, Needs> {
    return Effect.raceFirst(
      body,
      Effect.flatMap(elapsed(limitMs), ({ stalled }) => this.timeout(limitMs, stalled)),
    );
  }

  timeout(limitMs: number, stalled: boolean): Failure {
    const progress = this.notes.recentProgress.map((line) => `  ${line}`);
    const stack = progress.length > 0 ? ["last progress messages:", ...progress].join("\n") : undefined;
    return timeout(limitMs, this.phaseNow, stalled, stack);
  }
}
