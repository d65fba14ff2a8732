import { AsyncLocalStorage } from "node:async_hooks";
import type { EvidenceCoverage } from "../core/coverage.ts";
import type { StreamEvent } from "../core/events.ts";
import type { TurnRecord } from "../core/evidence.ts";
import type { RecordedMetric, Severity } from "../core/result.ts";
import { text } from "../core/rules.ts";
import { requireArgument, requireThreshold } from "../scoring/arguments.ts";
import type { AssertionHandle, Check } from "../scoring/assertion.ts";
import type { RecordedCheck } from "../scoring/evaluate.ts";
import type { PricedTurn, Scope } from "../scoring/scope.ts";
import { callerLocation } from "../core/location.ts";

export interface PlayedTurn extends TurnRecord, PricedTurn {
  /** The user's message. It is among the conversation's events, but not the turn's. */
  prompt: StreamEvent;
}

/** Thrown to end a test early, by `skip` and `require`. What it means is already in the recording. */
export class TestEnded extends Error {
  override readonly name = "TestEnded";
}

const groups = new AsyncLocalStorage<string[]>();

export function inGroup<Value>(title: string, body: () => Value): Value {
  return groups.run([...(groups.getStore() ?? []), String(title)], body);
}

export function eventsOf(turns: readonly PlayedTurn[]): StreamEvent[] {
  const events: StreamEvent[] = [];
  for (const turn of turns) {
    events.push(turn.prompt);
    for (const event of turn.events) events.push(event);
  }
  return events;
}

/** What an eval has done so far. It is complete at any moment, so a timeout loses nothing. */
export class Recording {
  readonly turns: PlayedTurn[] = [];
  readonly checks: RecordedCheck[] = [];
  readonly metrics: RecordedMetric[] = [];
  readonly declared: EvidenceCoverage | undefined;
  skipReason: string | undefined;
  /** Called after each new assertion, metric or turn. */
  onStep: (() => void) | undefined;
  /** How many checks there were when the eval last read a count of `usage` that the agent did not report. */
  lastUnknownCountAt: number | undefined;
  /** What `t.sandbox.file()` has returned and no check has been given, each with the assertion that says so. */
  readonly uncheckedFiles = new Map<object, RecordedCheck>();
  readonly #pending = new Set<Promise<unknown>>();

  constructor(declared: EvidenceCoverage | undefined) {
    this.declared = declared;
  }

  scopeOf(turns: readonly PlayedTurn[]): Scope {
    return { turns, events: eventsOf(turns), declared: this.declared };
  }

  add(check: Check, loc = callerLocation()): RecordedCheck {
    const recorded = { loc, groupPath: groups.getStore(), ...check };
    this.checks.push(recorded);
    this.onStep?.();
    return recorded;
  }

  addMetric(metric: RecordedMetric): void {
    this.metrics.push(metric);
    this.onStep?.();
  }

  addTurn(turn: PlayedTurn): void {
    this.turns.push(turn);
    this.onStep?.();
  }

  record(check: Check, loc = callerLocation()): AssertionHandle {
    const recorded = this.add(check, loc);
    const change = (method: "gate" | "atLeast", severity: Severity, threshold: number | undefined): AssertionHandle => {
      try {
        requireThreshold(method, threshold, check.hasOwnScale);
      } catch (error) {
        // What the author meant is not known, so it must not stand as a gate that failed.
        recorded.evaluate = () => Promise.reject(error);
        throw error;
      }
      Object.assign(recorded, { severity, threshold });
      return handle;
    };
    const handle: AssertionHandle = {
      gate(threshold = recorded.threshold) {
        return change("gate", "gate", threshold);
      },
      atLeast(threshold) {
        return change("atLeast", "soft", threshold);
      },
      optional() {
        recorded.optional = true;
        return handle;
      },
      named(name) {
        requireArgument("named", name, text);
        Object.assign(recorded, { name, named: true });
        return handle;
      },
    };
    return handle;
  }

  /** Notes work that the eval may forget to await, so that scoring does not start in the middle of it. */
  track<Value>(work: Promise<Value>): Promise<Value> {
    this.#pending.add(work);
    // The caller gets a promise of its own, so that a rejection which it ignores is still an unhandled one.
    return work.then(
      (value) => {
        this.#pending.delete(work);
        return value;
      },
      (error: unknown) => {
        this.#pending.delete(work);
        throw error;
      },
    );
  }

  get isSettled(): boolean {
    return this.#pending.size === 0;
  }

  async settled(): Promise<void> {
    while (!this.isSettled) {
      await Promise.allSettled(this.#pending);
      // Whatever was waiting for that work may start more.
      await new Promise(setImmediate);
    }
  }
}
