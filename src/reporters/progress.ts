import type { Verdict } from "../core/result.ts";
import { sumKnown } from "../core/usage.ts";
import type { AttemptRef, RunEvent, RunInfo } from "../runner/events.ts";
import { spentOn } from "./follow-up.ts";

export interface RunningAttempt extends AttemptRef {
  since: number;
  phase?: string;
  message?: string;
  /** Why it waits for a model service, while it does. */
  waiting?: string;
}

/** How far a run has come, folded from its events. */
export class Progress {
  run: RunInfo | undefined;
  readonly counts: Record<Verdict, number> = { passed: 0, failed: 0, errored: 0, skipped: 0 };
  readonly running = new Map<string, RunningAttempt>();
  /** Attempts that have ended, or will not run. */
  done = 0;
  spent: number | undefined;
  readonly #since = Date.now();
  #fresh = { count: 0, durationMs: 0 };

  apply(event: RunEvent): void {
    if (event.type === "run:start") this.run = event.run;
    else if (event.type === "attempt:start")
      this.running.set(event.attempt.locator, { ...event.attempt, since: Date.now() });
    else if (event.type === "attempt:phase") this.#update(event.locator, { phase: event.phase, message: undefined });
    else if (event.type === "attempt:progress") this.#update(event.locator, { message: event.message });
    else if (event.type === "attempt:wait") this.#update(event.locator, { waiting: event.reason });
    else if (event.type === "attempt:drop") this.#end(event.attempt.locator);
    else if (event.type === "attempt:retract") {
      this.counts.passed--;
      this.counts[event.result.verdict]++;
    } else if (event.type === "attempt:end") {
      this.#end(event.locator);
      this.counts[event.result.verdict]++;
      this.spent = sumKnown([this.spent, spentOn(event)]);
      if (event.reused) return;
      this.#fresh = { count: this.#fresh.count + 1, durationMs: this.#fresh.durationMs + event.result.durationMs };
    }
  }

  get elapsedMs(): number {
    return Date.now() - this.#since;
  }

  /** From the mean length of the attempts so far, so it is unknown until one has ended. */
  get remainingMs(): number | undefined {
    if (!this.run || this.#fresh.count === 0 || this.running.size === 0) return undefined;
    const typical = this.#fresh.durationMs / this.#fresh.count;
    const underWay = [...this.running.values()].map(({ since }) => Math.max(typical - (Date.now() - since), 0));
    const work = underWay.reduce((a, b) => a + b, (this.run.total - this.done - this.running.size) * typical);
    return Math.max(work / this.running.size, ...underWay);
  }

  #update(locator: string, change: Partial<RunningAttempt>): void {
    const attempt = this.running.get(locator);
    if (attempt) Object.assign(attempt, change);
  }

  #end(locator: string): void {
    this.running.delete(locator);
    this.done++;
  }
}
