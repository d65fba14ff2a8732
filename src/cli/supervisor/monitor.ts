import type { Phase } from "../../core/result.ts";
import { PREPARE_LIMIT_MS } from "../../core/rules.ts";
import type { AttemptRef } from "../../runner/events.ts";
import type { Message } from "../protocol.ts";

/** How long the worker must have been silent, and an attempt overdue, before the worker counts as stuck. */
const STUCK_AFTER_MS = 3000;
/** The silence that counts as stuck when no attempt is under way, and so there is no deadline. */
const IDLE_STUCK_AFTER_MS = 120_000;

export interface InFlight extends AttemptRef {
  startedAt: number;
  timeoutMs: number;
  phase: Phase;
  /** The worker gives each phase after the eval a limit of its own. */
  deadline: number;
  /** It is waiting for a model service, which does not count against its timeout. */
  isWaiting?: boolean;
}

/** Follows what the worker is doing, to tell when its own deadlines have stopped working. */
export class WorkerMonitor {
  readonly inFlight = new Map<string, InFlight>();
  loading: string | undefined;
  #heardAt = Date.now();

  readonly #isDebugged: boolean;

  /** A process that has stopped in a debugger is silent for as long as the user likes. */
  constructor(isDebugged = false) {
    this.#isDebugged = isDebugged;
  }

  hear(message: Message): void {
    const now = (this.#heardAt = Date.now());
    if (message.type === "loading") this.loading = message.file;
    if (message.type === "attempt:end") this.inFlight.delete(message.locator);
    if (message.type === "attempt:drop") this.inFlight.delete(message.attempt.locator);
    if (message.type === "attempt:start") {
      const { attempt, timeoutMs } = message;
      this.inFlight.set(attempt.locator, {
        ...attempt,
        timeoutMs,
        startedAt: now,
        phase: "eval.run",
        deadline: now + timeoutMs,
      });
    }
    if (message.type !== "attempt:phase" && message.type !== "attempt:wait") return;
    const attempt = this.inFlight.get(message.locator);
    if (!attempt) return;
    if (message.type === "attempt:wait") attempt.isWaiting = message.reason !== undefined;
    else attempt.phase = message.phase;
    if (message.type === "attempt:wait" || message.phase === "sandbox.create" || message.phase === "scoring.evaluate")
      attempt.deadline = now + attempt.timeoutMs;
  }

  /**
   * For when the supervisor was paused too, as by Ctrl+Z or a laptop's sleep. The worker is not stuck for being silent
   * then.
   */
  resetSilence(): void {
    this.#heardAt = Date.now();
  }

  get isStuck(): boolean {
    if (this.#isDebugged) return false;
    const now = Date.now();
    const timed = [...this.inFlight.values()].filter(({ isWaiting }) => !isWaiting);
    // `prepare` may block the process for as long as it may take.
    if (timed.some(({ phase }) => phase === "sandbox.prepare")) return now - this.#heardAt > PREPARE_LIMIT_MS;
    if (timed.length === 0) return now - this.#heardAt > IDLE_STUCK_AFTER_MS;
    const isOverdue = timed.some(({ deadline }) => now - deadline > STUCK_AFTER_MS);
    return isOverdue && now - this.#heardAt > STUCK_AFTER_MS;
  }
}
