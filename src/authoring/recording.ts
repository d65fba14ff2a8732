import { AsyncLocalStorage } from "node:async_hooks";
import type { EvidenceCoverage } from "../core/coverage.ts";
import type { StreamEvent } from "../core/events.ts";
import type { TurnRecord } from "../core/evidence.ts";
import { requireThreshold } from "../scoring/arguments.ts";
import type { AssertionHandle, Check, Unavailable } from "../scoring/assertion.ts";
import { cutGapIn, cutOutput, type CutExposure } from "../scoring/cut-output.ts";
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
export class Recording implements CutExposure {
  readonly turns: PlayedTurn[] = [];
  readonly checks: RecordedCheck[] = [];
  readonly declared: EvidenceCoverage | undefined;
  skipReason: string | undefined;
  /** Hears of each further assertion or turn. */
  onStep: (() => void) | undefined;
  cutReads = 0;
  readonly #pending = new Set<Promise<unknown>>();
  #firstCutRead: Unavailable | undefined;

  constructor(declared: EvidenceCoverage | undefined) {
    this.declared = declared;
  }

  /** For a command of the eval's whose output was cut. Call what it returns when that output is read. */
  noteCutOutput(): () => void {
    const gap = cutOutput(this.turns.length > 0 ? "agent" : "eval");
    return () => {
      this.cutReads++;
      this.#firstCutRead ??= gap;
    };
  }

  get cutGap(): Unavailable | undefined {
    return this.#firstCutRead ?? cutGapIn(this.turns);
  }

  scopeOf(turns: readonly PlayedTurn[]): Scope {
    return { turns, events: eventsOf(turns), declared: this.declared };
  }

  add(check: Check, loc = callerLocation()): RecordedCheck {
    const recorded = { ...check, loc, groupPath: groups.getStore() };
    this.checks.push(recorded);
    this.onStep?.();
    return recorded;
  }

  addTurn(turn: PlayedTurn): void {
    this.turns.push(turn);
    this.onStep?.();
  }

  record(check: Check, loc = callerLocation()): AssertionHandle {
    const recorded = this.add(check, loc);
    const change = (fields: Partial<Check>): AssertionHandle => {
      Object.assign(recorded, fields);
      return handle;
    };
    const handle: AssertionHandle = {
      gate(threshold = recorded.threshold) {
        requireThreshold("gate", threshold, check.hasOwnScale);
        return change({ severity: "gate", threshold });
      },
      atLeast(threshold) {
        requireThreshold("atLeast", threshold, check.hasOwnScale);
        return change({ severity: "soft", threshold });
      },
      optional: () => change({ optional: true }),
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
